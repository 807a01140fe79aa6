//! From the text of one instruction to its word: each row with the mnemonic is tried in turn.

use std::collections::HashMap;

use super::lexer::{self, Written};
use super::syntax::{self, Immediate, Operand, RESERVED};
use crate::isa::encoding::{Bits, Encoding, Form, Part};
use crate::isa::table::ENCODINGS;
use crate::isa::{Field, PT, RZ};

/// Where an instruction stands. Addresses count from the start of the program, header included.
pub(super) struct Place<'a> {
    pub address: u32,
    pub labels: &'a HashMap<String, u32>,
    pub header_bytes: u32,
    pub start_offset: u32,
    /// Whether a branch to the first instruction of a group aims at the scheduling word before it.
    pub aims_at_group: bool,
}

/// Why a row does not fit.
enum Misfit {
    /// The operand is of another kind, which another row may take.
    Expected(&'static str),
    Wrong(String),
}

use Misfit::*;

struct Encoder<'a> {
    encoding: &'static Encoding,
    place: &'a Place<'a>,
    word: u64,
    /// The bits that have been given a value.
    placed: u64,
    /// How far the text matched. The row that got furthest explains the error.
    progress: usize,
}

pub(super) fn encode(statement: &str, place: &Place) -> Result<u64, String> {
    let (guard, statement) = match statement.strip_prefix('@').map(|rest| lexer::first_word(rest.trim_start())) {
        Some((guard, rest)) => (Some(self::guard(guard)?), rest),
        None => (None, statement),
    };
    let (head, operands) = lexer::first_word(statement);
    let names: Vec<&str> = head.split('.').collect();
    let operands: Vec<Written> = lexer::list(operands).into_iter().map(Written::new).collect();

    let mut best = (0, format!("unknown instruction `{}`", names[0]));
    for encoding in ENCODINGS.iter().filter(|encoding| encoding.definition.name == names[0]) {
        let mut encoder = Encoder { encoding, place, word: encoding.pattern, placed: 0, progress: 1 };
        match encoder.instruction(guard, &names[1..], &operands) {
            Ok(()) => return Ok(encoder.word),
            Err(cause) if encoder.progress > best.0 => best = (encoder.progress, format!("{}: {cause}", names[0])),
            Err(_) => {}
        }
    }
    Err(best.1)
}

fn guard(text: &str) -> Result<u32, String> {
    let (negation, name) = text.strip_prefix('!').map_or((0, text), |name| (8, name));
    Ok(negation | lexer::predicate(name).ok_or_else(|| format!("`@{text}` is no guard: expected P0 to P6 or PT"))?)
}

/// The values and names that a modifier can have.
fn choices(part: &Part) -> impl Iterator<Item = (u64, &str)> {
    let names = match part {
        Part::Modifier { names, .. } => names,
        Part::Implied { name, .. } => std::slice::from_ref(name),
        _ => &[""][..],
    };
    (0..).zip(names.iter().copied()).filter(|choice| choice.1 != RESERVED)
}

/// The value of a modifier that has no unwritten one, for a text that leaves it out.
fn customary(part: &Part) -> Option<u64> {
    let name = match part {
        Part::Modifier { field: Field::Combine | Field::Combine2, .. } => "AND",
        Part::Modifier { field: Field::Wrap, .. } => "IGN",
        Part::Implied { name: "LUT" | "DIVIDE", .. } => return Some(0),
        _ => return syntax::usual_sign(part).map(u64::from),
    };
    choices(part).find(|choice| choice.1 == name).map(|choice| choice.0)
}

impl Encoder<'_> {
    fn instruction(&mut self, guard: Option<u32>, modifiers: &[&str], operands: &[Written]) -> Result<(), String> {
        match (self.encoding.opcode.has_guard(), guard) {
            (true, guard) => self.word |= Encoding::GUARD.place(guard.unwrap_or(PT).into()),
            (false, Some(_)) => return Err("it cannot have a guard".into()),
            (false, None) => {}
        }
        let parts = self.encoding.modifiers();
        let has_widths = parts.iter().any(syntax::is_width);
        let split = modifiers.iter().flat_map(|name| match name.split_at_checked(1) {
            Some((sign @ ("U" | "S"), width)) if has_widths && lexer::integer(width).is_some() => vec![sign, width],
            _ => vec![*name],
        });
        self.modifiers(parts, &split.collect::<Vec<_>>())?;

        let mut given = (1..).zip(operands).peekable();
        for operand in self.encoding.operands() {
            let outcome =
                given.peek().map(|(number, written)| (*number, written.whole, self.operand(operand, written)));
            match (outcome, operand.default) {
                (Some((.., Ok(()))), _) => {
                    self.progress += 100;
                    given.next();
                }
                (None | Some((.., Err(Expected(_)))), Some(default)) => self.word |= default,
                (None, None) => return Err(format!("operand {} is missing", operands.len() + 1)),
                (Some((number, text, Err(Expected(kind)))), None) => {
                    return Err(format!("operand {number}, `{text}`, should be {kind}"));
                }
                (Some((number, text, Err(Wrong(cause)))), _) => {
                    self.progress += 50;
                    return Err(format!("operand {number}, `{text}`: {cause}"));
                }
            }
        }
        given.next().map_or(Ok(()), |(number, extra)| Err(format!("operand {number}, `{}`, has no place", extra.whole)))
    }

    /// Gives each written name to the first free modifier that has it, so only those that share names have an order.
    fn modifiers(&mut self, parts: &[Part], mut written: &[&str]) -> Result<(), String> {
        let mut values = vec![None; parts.len()];
        while let Some(first) = written.first() {
            let free = parts.iter().enumerate().filter(|(index, _)| values[*index].is_none());
            let matches = free.flat_map(|(index, part)| choices(part).map(move |(value, name)| (index, value, name)));
            let longest = matches
                .map(|(index, value, name)| (index, value, name, name.split('.').count()))
                .filter(|&(.., name, words)| {
                    !name.is_empty() && name.split('.').eq(written.iter().copied().take(words))
                })
                .min_by_key(|found| std::cmp::Reverse(found.3));
            let (index, value, _, words) = longest.ok_or_else(|| format!("`{first}` is not a modifier here"))?;
            (values[index], written) = (Some(value), &written[words..]);
            self.progress += 1;
        }
        for (part, value) in parts.iter().zip(&values) {
            // Half of a pair such as `.U32.U32` is more likely a slip than a wish for the other's default.
            let twin_given =
                parts.iter().zip(&values).any(|(other, value)| value.is_some() && choices(other).eq(choices(part)));
            let unwritten = choices(part).find(|choice| choice.1.is_empty()).map(|choice| choice.0);
            let value = value.or(unwritten).or(customary(part).filter(|_| !twin_given)).ok_or_else(|| {
                let names: Vec<&str> = choices(part).map(|choice| choice.1).collect();
                format!("it needs {} of the modifiers {}", if twin_given { "another" } else { "one" }, names.join(", "))
            })?;
            if let Part::Modifier { bits, .. } = part {
                self.word |= bits.place(value);
            }
        }
        Ok(())
    }

    fn operand(&mut self, operand: Operand, written: &Written) -> Result<(), Misfit> {
        let (core, form) = (written.core, self.encoding.form);
        let mut modifiers = operand.modifiers;
        match operand.part {
            Part::Register { bits, .. } => self.register(bits, core)?,
            Part::Predicate { bits, .. } => {
                self.set(bits, lexer::predicate(core).ok_or(Expected("a predicate"))?.into())?;
            }
            Part::Number { bits, signed, .. } => {
                self.number(bits, lexer::integer(core).ok_or(Expected("an integer"))?, signed, 0)?;
            }
            Part::SourceB => match form {
                Form::Register => self.register(Form::REGISTER_B, core)?,
                Form::ConstantC => self.register(Form::REGISTER_C, core)?,
                Form::Constant => self.constant(core)?,
                _ => self.immediate(core)?,
            },
            Part::SourceC if form == Form::ConstantC => self.constant(core)?,
            Part::SourceC => self.register(Form::REGISTER_C, core)?,
            Part::RegisterOrNumber { register, number, flag, number_when } => {
                let value = lexer::integer(core);
                match value {
                    Some(value) => {
                        self.number(number.1, value, false, 0)?;
                        modifiers = &[];
                    }
                    None => self.register(register.1, core)?,
                }
                self.set(flag.1, (value.is_some() == number_when).into())?;
            }
            Part::Memory { space, offset, shift, signed } => {
                let kind =
                    if space.is_empty() { "an address such as [R2+0x10]" } else { "an attribute such as a[0x80]" };
                let (base, bytes) = lexer::memory(core, space).ok_or(Expected(kind))?;
                self.set(Part::REGISTER_A, base.into())?;
                self.number(offset, bytes, signed, shift)?;
            }
            Part::IndexedConstant => {
                let base = self.indexed_constant(core)?;
                self.set(Part::REGISTER_A, base.into())?;
            }
            Part::System => {
                let number =
                    lexer::system_register(written.whole).ok_or(Expected("a system register such as SR_TID.X"))?;
                return self.set(self.encoding.bits(Field::Number), number.into());
            }
            Part::Target { absolute } => return self.target(written.whole, absolute),
            Part::Modifier { .. } | Part::Implied { .. } | Part::Unused(_) => {}
        }
        self.modifiers(modifiers, &written.modifiers).map_err(Wrong)
    }

    fn set(&mut self, bits: Bits, value: u64) -> Result<(), Misfit> {
        if (self.word ^ bits.place(value)) & self.placed & bits.mask() != 0 {
            return Err(Wrong("it must be the same register as the destination".into()));
        }
        self.word |= bits.place(value);
        self.placed |= bits.mask();
        Ok(())
    }

    fn register(&mut self, bits: Bits, text: &str) -> Result<(), Misfit> {
        self.set(bits, lexer::register(text).ok_or(Expected("a register"))?.into())
    }

    /// A number that is stored in units of `1 << shift`.
    fn number(&mut self, bits: Bits, value: i128, signed: bool, shift: u8) -> Result<(), Misfit> {
        let (span, unit) = (1i128 << (bits.width + shift), 1 << shift);
        let lowest = if signed { -(span / 2) } else { 0 };
        let highest = lowest + span - unit;
        if !(lowest..=highest).contains(&value) {
            let [lowest, highest] = [lowest, highest].map(|bound| super::print::hex(bound as i64));
            return Err(Wrong(format!("the number must be from {lowest} to {highest}")));
        }
        if value % unit != 0 {
            return Err(Wrong(format!("the offset must be a multiple of {unit}")));
        }
        self.set(bits, (value >> shift) as u64)
    }

    fn constant(&mut self, text: &str) -> Result<(), Misfit> {
        let (slot, base, offset) = lexer::constant(text).ok_or(Expected("a constant such as c[0x2][0x10]"))?;
        if base != RZ {
            return Err(Wrong("only LDC can add a register to a constant's offset".into()));
        }
        self.number(Form::CONSTANT_SLOT, slot, false, 0)?;
        self.number(Form::CONSTANT_WORD, offset, false, 2)
    }

    /// Places the slot and the offset, and gives the register.
    fn indexed_constant(&mut self, text: &str) -> Result<u32, Misfit> {
        let (slot, base, offset) = lexer::constant(text).ok_or(Expected("a constant such as c[0x2][R1+0x10]"))?;
        self.number(Part::INDEXED_SLOT, slot, false, 0)?;
        self.number(Part::INDEXED_OFFSET, offset, offset < 0, 0)?;
        Ok(base)
    }

    fn immediate(&mut self, text: &str) -> Result<(), Misfit> {
        let bits = immediate_bits(text, self.encoding.immediate(self.word), self.encoding.form)?;
        let (fits, field) = match self.encoding.form {
            Form::Integer20 => (matches!(bits as i32 >> 19, 0 | -1), bits),
            Form::Float20 => (bits & 0xfff == 0, bits >> 12),
            Form::Halves20 => (bits & 0x003f_003f == 0, bits >> 6 & 0x3ff | bits >> 22 << 10),
            Form::Unsigned(width) => return self.number(Bits::new(20, width), (bits as i32).into(), false, 0),
            _ => return self.set(Bits::new(20, 32), bits.into()),
        };
        if !fits {
            let name = self.encoding.definition.name;
            let wide =
                ENCODINGS.iter().map(|it| it.definition.name).find(|it| it.starts_with(name) && it.ends_with("32I"));
            let advice = wide.map(|wide| format!("; {wide} has room")).unwrap_or_default();
            return Err(Wrong(format!("it does not fit a 20-bit immediate{advice}")));
        }
        self.set(Bits::new(20, 19), field.into())?;
        self.set(Form::IMMEDIATE_SIGN, (bits >> 31).into())
    }

    fn target(&mut self, text: &str, absolute: bool) -> Result<(), Misfit> {
        let (encoding, place) = (self.encoding, self.place);
        if lexer::constant(text).is_some_and(|constant| constant.1 == RZ) {
            self.indexed_constant(text)?;
            return self.set(encoding.bits(Field::Indirect), 1);
        }
        let address = match (lexer::integer(text), place.labels.get(text)) {
            (Some(address), _) => address,
            (None, Some(&address)) => {
                let to_group = place.aims_at_group && (address - place.header_bytes) % 32 == 8;
                i128::from(address) - if to_group { 8 } else { 0 }
            }
            (None, None) if lexer::is_label(text) => return Err(Wrong("there is no such label".into())),
            (None, None) => return Err(Expected("a label, an address or a constant")),
        };
        let offset =
            if absolute { address + i128::from(place.start_offset) } else { address - i128::from(place.address + 8) };
        self.number(encoding.bits(Field::Offset), offset, !absolute, 0)
    }
}

/// The word that a number stands for. A hexadecimal one gives the bits themselves.
fn immediate_bits(text: &str, kind: Immediate, form: Form) -> Result<u32, Misfit> {
    let too_wide = || Wrong("it does not fit 32 bits".into());
    let high_word = |bits: u64| match bits as u32 {
        0 => Ok((bits >> 32) as u32),
        _ => Err(Wrong("it does not fit a 20-bit immediate".into())),
    };
    let single = |float: f64| match text.parse::<f32>() {
        Ok(single) if single.is_finite() == float.is_finite() => Ok(single.to_bits()),
        _ => Err(too_wide()),
    };
    match (kind, lexer::float(text), lexer::integer(text)) {
        (_, None, None) => Err(Expected("a number")),
        (Immediate::Float, Some(float), _) => single(float),
        (Immediate::Double, Some(float), _) => high_word(float.to_bits()),
        (Immediate::Double, None, Some(bits)) if bits > u32::MAX.into() => high_word(bits as u64),
        (Immediate::Halves, Some(_), _) => Err(Wrong("write halves as their bits, such as 0x3c003c00".into())),
        (Immediate::Integer, _, Some(value)) if value < 0 => {
            i32::try_from(value).map(|it| it as u32).map_err(|_| too_wide())
        }
        (.., Some(value)) => u32::try_from(value).map_err(|_| too_wide()),
        (_, Some(float), None) if form == Form::Integer32 => single(float),
        (_, Some(_), None) => Err(Wrong("it should be an integer; MOV32I takes a float".into())),
    }
}
