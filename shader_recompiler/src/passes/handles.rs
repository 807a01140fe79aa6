//! Traces each texture handle to the constant buffer words that it is made of.

use crate::ir::{Builder, Element, Op, Source, Value};
use crate::{Conventions, ErrorKind, Handle, HandleTerm, TextureUse, limits};

/// How many operations deep a handle is followed.
const DEPTH: u32 = 6;
/// How many operations may lie between a choice and the handle.
const CHOICE_DEPTH: u32 = 2;
/// The most handles that a choice between them may have.
const CANDIDATES: usize = 8;
/// An index with no smaller bound than this counts as unbounded.
const LONGEST_ARRAY: u32 = 1024;
/// The length that is taken for an unbounded array, for an emulator without pools.
const GUESSED_LENGTH: u32 = 32;

/// A handle, and for an array the byte offset into it.
#[derive(Clone, Copy, PartialEq)]
struct Recipe {
    handle: Handle,
    offset: Option<Value>,
}

/// Gives each texture operation its [`Source`], and lists the handles.
pub(crate) fn track_handles(ir: &mut Builder, conventions: &Conventions) -> Result<(), ErrorKind> {
    for index in 0..ir.body.texture_ops.len() {
        let op = &ir.body.texture_ops[index];
        let (value, storage) = (op.handle, op.is_storage());
        let source = match recipe(ir, value, DEPTH) {
            Some(Recipe { handle, offset: None }) => Source::Bound(list(ir, handle, storage)?),
            Some(Recipe { handle, offset: Some(offset) }) => {
                Source::Element(element(ir, conventions, TextureUse { handle, storage }, offset)?)
            }
            None => match candidates(ir, value, CHOICE_DEPTH) {
                Some(handles) => {
                    let start = ir.body.lists.len() as u32;
                    for recipe in &handles {
                        let index = list(ir, recipe.handle, storage)?;
                        ir.body.lists.push(index.into());
                    }
                    Source::Choice(start, handles.len() as u32)
                }
                None => Source::Pool,
            },
        };
        ir.body.texture_ops[index].source = source;
    }
    Ok(())
}

/// Finds the extent of the array that `offset` indexes from `first`, and lists it.
fn element(
    ir: &mut Builder,
    conventions: &Conventions,
    first: TextureUse,
    offset: Value,
) -> Result<Element, ErrorKind> {
    let TextureUse { mut handle, storage } = first;
    let (stride, most) = (1 << ir.trailing_zeros(offset).clamp(2, 8), ir.upper_bound(offset));
    let base = handle.terms[0].map(|term| term.word).unwrap_or_default();
    let table = conventions.handles;
    let after = table.remaining(base).map(|bytes| u32::from(bytes).div_ceil(stride));
    let count = (most / stride + 1).min(after.unwrap_or(u32::MAX));
    let bounded = count <= LONGEST_ARRAY;
    let before = match after {
        _ if i32::try_from(most).is_ok() => 0,
        Some(_) => u32::from(base.offset - table.start.offset) / stride,
        None => (u32::from(base.offset) / stride).min(GUESSED_LENGTH),
    } as u16;
    (handle.stride, handle.count) = (stride as u16, if bounded { count } else { GUESSED_LENGTH } as u16);

    // The nearest elements get facts of their own, for they may differ in type or in format.
    let near = CANDIDATES as u16;
    if storage || before + handle.count <= near {
        for element in (1..=before.min(near)).map(u16::wrapping_neg).chain(0..handle.count.min(near)) {
            list(ir, handle.element(element), storage)?;
        }
    }
    let descends = descends(ir, offset, DEPTH);
    Ok(Element { array: list(ir, handle, storage)?, before, offset, most, descends, bounded })
}

/// Whether an offset is a multiple of a negated value, as a compiler makes of `array[last - index]`.
fn descends(ir: &Builder, offset: Value, depth: u32) -> bool {
    let inst = ir.inst(offset);
    match inst.op {
        Op::ISub => inst.a() == Value::ZERO,
        Op::IMul if ir.as_constant(inst.b()).is_some_and(|factor| (factor as i32) < 0) => true,
        Op::IMul | Op::ShiftLeft | Op::Copy => depth > 0 && descends(ir, inst.a(), depth - 1),
        _ => false,
    }
}

fn list(ir: &mut Builder, handle: Handle, storage: bool) -> Result<u16, ErrorKind> {
    let (textures, wanted) = (&mut ir.body.textures, TextureUse { handle, storage });
    let index = textures.iter().position(|known| *known == wanted).unwrap_or_else(|| {
        textures.push(wanted);
        textures.len() - 1
    });
    limits::RESOURCES.check(textures.len())?;
    Ok(index as u16)
}

fn recipe(ir: &Builder, value: Value, depth: u32) -> Option<Recipe> {
    if let Some(read) = ir.as_constant_read(value) {
        return Some(Recipe { handle: Handle::word(read.word), offset: read.index });
    }
    let (inst, depth) = (ir.inst(value), depth.checked_sub(1)?);
    let of = |value| recipe(ir, value, depth);
    match inst.op {
        Op::Constant => {
            Some(Recipe { handle: Handle { constant: inst.args[0], count: 1, ..Handle::default() }, offset: None })
        }
        Op::Copy => of(inst.a()),
        // A fixed handle is the same in every lane.
        Op::Shuffle | Op::QuadSwap | Op::QuadBroadcast => of(inst.a()).filter(|recipe| recipe.offset.is_none()),
        Op::BitAnd => Some(of(inst.a())?.masked(ir.as_constant(inst.b())?)),
        Op::ShiftLeft => Some(of(inst.a())?.shifted(ir.as_constant(inst.b())? % 32)),
        Op::BitOr => of(inst.a())?.or(of(inst.b())?),
        Op::BitXor | Op::IAdd => {
            let (a, b) = (of(inst.a())?, of(inst.b())?);
            a.or(b).filter(|_| a.bits() & b.bits() == 0)
        }
        Op::BitInsert => {
            let (position, length) = (inst.args[2] & 0xff, inst.args[2] >> 8);
            let field = (u32::MAX >> (32 - length)) << position;
            of(inst.a())?.masked(!field).or(of(inst.b())?.shifted(position).masked(field))
        }
        _ => None,
    }
}

/// The fixed handles that selects and phis choose between, if there are few and nothing else.
fn candidates(ir: &Builder, value: Value, depth: u32) -> Option<Vec<Recipe>> {
    let (mut found, mut seen, mut next) = (Vec::new(), vec![value], 0);
    while let Some(&value) = seen.get(next) {
        next += 1;
        let inst = ir.inst(value);
        let choices = match inst.op {
            Op::Select => &inst.args[1..],
            Op::Copy => &inst.args[..1],
            Op::Phi => ir.body.list(&inst),
            _ => {
                for recipe in made_from_candidates(ir, value, depth)? {
                    if !found.contains(&recipe) {
                        found.push(recipe);
                    }
                }
                &[]
            }
        };
        for &choice in choices {
            if !seen.contains(&Value(choice)) {
                seen.push(Value(choice));
            }
            if seen.len() > 8 * CANDIDATES {
                return None;
            }
        }
        if found.len() > CANDIDATES {
            return None;
        }
    }
    Some(found)
}

/// One fixed handle, or those that come of masking a choice, or of joining two.
fn made_from_candidates(ir: &Builder, value: Value, depth: u32) -> Option<Vec<Recipe>> {
    if let Some(recipe) = recipe(ir, value, DEPTH) {
        return recipe.offset.is_none().then(|| vec![recipe]);
    }
    let (inst, depth) = (ir.inst(value), depth.checked_sub(1)?);
    let of = |value| candidates(ir, value, depth);
    match inst.op {
        Op::BitAnd => {
            let mask = ir.as_constant(inst.b())?;
            Some(of(inst.a())?.into_iter().map(|recipe| recipe.masked(mask)).collect())
        }
        Op::BitOr => {
            let (first, second) = (of(inst.a())?, of(inst.b())?);
            first.iter().flat_map(|a| second.iter().map(|&b| a.or(b))).collect()
        }
        _ => None,
    }
}

impl Recipe {
    /// The bits that may be set.
    fn bits(self) -> u32 {
        self.handle.terms.iter().flatten().fold(self.handle.constant, |bits, term| bits | term.mask << term.shift)
    }

    fn masked(mut self, mask: u32) -> Self {
        self.handle.constant &= mask;
        self.handle
            .terms
            .iter_mut()
            .flatten()
            .for_each(|term| term.mask &= mask.checked_shr(term.shift.into()).unwrap_or(0));
        self
    }

    fn shifted(mut self, count: u32) -> Self {
        self.handle.constant <<= count;
        for term in self.handle.terms.iter_mut().flatten() {
            let shift = u32::from(term.shift) + count;
            *term = HandleTerm { shift: (shift % 32) as u8, mask: if shift < 32 { term.mask } else { 0 }, ..*term };
        }
        self
    }

    /// Only the first term can be indexed.
    fn or(self, other: Self) -> Option<Self> {
        let (first, second) = if other.offset.is_some() { (other, self) } else { (self, other) };
        let mut terms = first.handle.terms.into_iter().chain(second.handle.terms).flatten();
        let handle = Handle {
            terms: [terms.next(), terms.next()],
            constant: first.handle.constant | second.handle.constant,
            ..first.handle
        };
        (terms.next().is_none() && second.offset.is_none()).then_some(Self { handle, offset: first.offset })
    }
}
