//! Finds the targets of an indirect branch, by a bounded backward slice of the code before it.

use crate::guest::Guest;
use crate::isa::{Field, Instruction, Opcode, PT, RZ, Source};
use crate::{ConstantAddress, ErrorKind, limits};

/// How far before a branch its table is looked for.
const WINDOW_BYTES: u32 = 2048;
/// How many instructions may lie on the path from the bound to the table's read.
const SLICE_LENGTH: usize = 8;

const UNBOUNDED: ErrorKind = ErrorKind::Untranslatable("an indirect branch without a bounded table of targets");

pub(super) struct Entry {
    /// What the branch's register holds.
    pub value: u32,
    /// What the table was indexed with.
    pub index: u32,
    /// The offset that the branch then takes.
    pub target: u32,
}

/// The values `first + step * n` for `n` up to and with `last`.
struct Progression {
    first: u32,
    step: u32,
    last: u32,
}

/// Lists every way that the branch at `address` can go.
pub(super) fn read(
    guest: &mut Guest,
    branch: Instruction,
    address: u32,
    table: &mut Vec<Entry>,
) -> Result<(), ErrorKind> {
    let register = branch.get(Field::A);
    let indirect = branch.flag(Field::Indirect);
    let load = match definition(guest, register, address) {
        _ if indirect => Some((branch, address)),
        Some((load, at)) if load.opcode() == Opcode::Ldc => {
            Some((load, at)).filter(|_| load.get(Field::Mode) == 0 && load.get(Field::Size) == 4)
        }
        _ => None,
    };
    let (index_register, read_at) = load.map_or((register, address), |(load, at)| (load.get(Field::A), at));
    let indices = values(guest, index_register, read_at).ok_or(UNBOUNDED)?;
    limits::JUMP_TABLE.check(indices.last as usize + 1)?;

    table.clear();
    for index in (0..=indices.last).map(|n| indices.first.wrapping_add(indices.step.wrapping_mul(n))) {
        let loaded = match load {
            Some((load, _)) => {
                let base = load.indexed_constant();
                let word = ConstantAddress::new(base.slot, base.offset.wrapping_add(index as u16) & !3);
                guest.constant(word).ok_or(ErrorKind::UnreadableConstant(word))?
            }
            None => index,
        };
        table.push(match indirect {
            true => Entry { value: index, index, target: loaded },
            false => {
                Entry { value: loaded, index, target: loaded.wrapping_add_signed(branch.get_signed(Field::Offset)) }
            }
        });
    }
    Ok(())
}

/// The values that `register` can hold just before `address`.
fn values(guest: &mut Guest, mut register: u32, mut address: u32) -> Option<Progression> {
    // The register first asked for is `first + step * register`.
    let (mut first, mut step) = (0u32, 1u32);
    for _ in 0..SLICE_LENGTH {
        if register == RZ {
            return Some(Progression { first, step, last: 0 });
        }
        let (instruction, at) = definition(guest, register, address)?;
        let flag = |field| instruction.flag(field);
        if !matches!(
            instruction.opcode(),
            Opcode::Mov | Opcode::Iadd | Opcode::Iscadd | Opcode::Shl | Opcode::Imnmx | Opcode::Lop | Opcode::Bfe
        ) || [Field::NegA, Field::NegB, Field::InvA, Field::InvB, Field::Extended, Field::SignedA]
            .into_iter()
            .any(flag)
        {
            return None;
        }
        (register, address) = (instruction.get(Field::A), at);
        let operand = match instruction.source_b() {
            Source::Register(source) if instruction.opcode() == Opcode::Mov => {
                register = source;
                continue;
            }
            Source::Register(RZ) => 0,
            Source::Register(_) => return None,
            Source::Constant(word) => guest.constant(word)?,
            Source::Immediate(value) => value,
        };
        let is_minimum = instruction.get(Field::PredC) == PT && !flag(Field::NotC);
        let last = match instruction.opcode() {
            Opcode::Mov => {
                return Some(Progression { first: first.wrapping_add(step.wrapping_mul(operand)), step, last: 0 });
            }
            Opcode::Iadd | Opcode::Iscadd => {
                first = first.wrapping_add(step.wrapping_mul(operand));
                step <<= instruction.get(Field::Shift);
                continue;
            }
            Opcode::Shl => {
                step = step.checked_shl(operand)?;
                continue;
            }
            Opcode::Imnmx if is_minimum => operand,
            Opcode::Lop if instruction.get(Field::Mode) == 0 => {
                let zeros = operand.trailing_zeros() % 32;
                step <<= zeros;
                operand >> zeros
            }
            Opcode::Bfe => 1u32.checked_shl(operand >> 8 & 0xff)? - 1,
            _ => return None,
        };
        // Indices that wrap around would repeat.
        return step.checked_mul(last).filter(|_| step != 0).map(|_| Progression { first, step, last });
    }
    None
}

/// The instruction that last wrote `register` on the straight path to `address`, if it always runs.
fn definition(guest: &Guest, register: u32, address: u32) -> Option<(Instruction, u32)> {
    let before = (address.saturating_sub(WINDOW_BYTES) / 8..address / 8).rev().map(|word| word * 8);
    for at in before.filter(|at| !at.is_multiple_of(32)) {
        let instruction = guest.fetched(at)?;
        if matches!(instruction.opcode(), Opcode::Cal | Opcode::Jcal) {
            return None;
        }
        if instruction.written_registers().iter().any(|written| written.contains(&register)) {
            return (instruction.guard() == PT).then_some((instruction, at));
        }
    }
    None
}
