//! From one instruction to its text.

use super::syntax::{self, Immediate, Operand, PREFIXES, RESERVED, SYSTEM_REGISTERS};
use crate::isa::encoding::{Bits, Encoding, Form, Part};
use crate::isa::{Field, Instruction, Opcode, PT, RZ, Source};

/// How a branch target is written.
pub(super) enum Target {
    /// By the label of the instruction at it.
    Label(String),
    /// By the label of the instruction after it, as it is a scheduling word.
    Group(String),
    Number(i64),
}

struct Printer {
    instruction: Instruction,
    /// The bits that the text accounts for.
    shown: u64,
    target: Option<Target>,
}

impl Instruction {
    /// Its text, or `None` if a modifier has a reserved value. `target` is given for a direct branch.
    pub(super) fn print(self, target: Option<Target>) -> Option<String> {
        let mut printer = Printer { instruction: self, shown: self.encoding.pattern, target };
        let mut text = printer.guard() + self.mnemonic() + &printer.mnemonic_modifiers()?;

        let mut operands = Vec::new();
        for operand in self.encoding.operands() {
            let before = std::mem::take(&mut printer.shown);
            let written = printer.operand(operand)?;
            operands.push((written, operand.default == Some(self.word & printer.shown)));
            printer.shown |= before;
        }
        let first = usize::from(operands.first().is_some_and(|operand| operand.1));
        let end = operands.iter().rposition(|operand| !operand.1).map_or(first, |last| last + 1);
        for (index, (operand, _)) in operands[first..end].iter().enumerate() {
            text.extend([if index == 0 { " " } else { ", " }, operand]);
        }

        if matches!(printer.target, Some(Target::Group(_))) {
            text += " &group";
        }
        match self.word & !printer.shown {
            0 => Some(text),
            stray => Some(format!("{text} &bits={stray:#x}")),
        }
    }

    /// The offset field of a direct branch, and whether it is absolute.
    pub(in crate::isa) fn target_field(self) -> Option<(i64, bool)> {
        match self.encoding.definition.parts.last()? {
            Part::Target { .. } if self.flag(Field::Indirect) => None,
            Part::Target { absolute: true } => Some((self.get(Field::Offset).into(), true)),
            Part::Target { absolute: false } => Some((self.get_signed(Field::Offset).into(), false)),
            _ => None,
        }
    }

    /// Whether it adds a register to its target, which is then a base rather than a place.
    pub(super) fn is_indexed_branch(self) -> bool {
        matches!(self.opcode(), Opcode::Brx | Opcode::Jmx)
    }
}

impl Printer {
    fn take(&mut self, bits: Bits) -> u32 {
        self.shown |= bits.mask();
        bits.get(self.instruction.word)
    }

    fn take_number(&mut self, bits: Bits, signed: bool) -> i64 {
        let value = self.take(bits);
        if signed { bits.get_signed(self.instruction.word).into() } else { value.into() }
    }

    fn guard(&mut self) -> String {
        match self.instruction.opcode().has_guard().then(|| self.take(Encoding::GUARD)) {
            None | Some(PT) => String::new(),
            Some(guard) => format!("@{}{} ", if guard > PT { "!" } else { "" }, predicate(guard & PT)),
        }
    }

    fn name(&mut self, part: &Part) -> Option<&'static str> {
        match *part {
            Part::Modifier { bits, names, .. } => {
                names.get(self.take(bits) as usize).copied().filter(|&name| name != RESERVED)
            }
            Part::Implied { name, .. } => Some(name),
            _ => Some(""),
        }
    }

    fn mnemonic_modifiers(&mut self) -> Option<String> {
        let (modifiers, word) = (self.instruction.encoding.modifiers(), self.instruction.word);
        let usual_signs = modifiers.iter().all(|part| match (part, syntax::usual_sign(part)) {
            (Part::Modifier { bits, .. }, Some(usual)) => bits.get(word) == usual,
            _ => true,
        });
        let mut text = String::new();
        for part in modifiers {
            let name = self.name(part)?;
            if !(name.is_empty() || usual_signs && syntax::usual_sign(part).is_some()) {
                text.extend([if syntax::is_width(part) { "" } else { "." }, name]);
            }
        }
        Some(text)
    }

    fn operand(&mut self, operand: Operand) -> Option<String> {
        let mut text = self.bare_operand(operand.part);
        let is_number = !text.starts_with(['R', 'P', 'c']);
        if is_number && matches!(operand.part, Part::RegisterOrNumber { .. }) {
            return Some(text);
        }
        let names = operand.modifiers.iter().map(|part| self.name(part)).collect::<Option<Vec<_>>>()?;
        if names.contains(&"|") {
            text = format!("|{text}|");
        } else if is_number && names.iter().any(|&name| !matches!(name, "" | "~")) {
            // Otherwise a negation would read as the number's sign, and a suffix as its fraction.
            text = format!("({text})");
        }
        for name in names.into_iter().filter(|&name| !matches!(name, "" | "|")) {
            text = if PREFIXES.contains(&name) { format!("{name}{text}") } else { format!("{text}.{name}") };
        }
        Some(text)
    }

    fn bare_operand(&mut self, part: Part) -> String {
        let (instruction, form) = (self.instruction, self.instruction.encoding.form);
        match part {
            Part::Register { bits, .. } => register(self.take(bits)),
            Part::Predicate { bits, .. } => predicate(self.take(bits)),
            Part::Number { bits, signed, .. } => hex(self.take_number(bits, signed)),
            Part::SourceB => self.source(instruction.source_b(), form == Form::ConstantC),
            Part::SourceC => self.source(instruction.source_c(), form != Form::ConstantC),
            Part::RegisterOrNumber { register: (_, place), number, flag, number_when } => {
                match (self.take(flag.1) != 0) == number_when {
                    true => hex(self.take(number.1).into()),
                    false => register(self.take(place)),
                }
            }
            Part::Memory { space, offset, shift, signed } => {
                let offset = self.take_number(offset, signed) << shift;
                format!("{space}[{}]", indexed(self.take(Part::REGISTER_A), offset))
            }
            Part::IndexedConstant => {
                let base = self.take(Part::REGISTER_A);
                self.indexed_constant(base)
            }
            Part::System => {
                let number = self.take(instruction.encoding.bits(Field::Number));
                let named = SYSTEM_REGISTERS.iter().find(|entry| entry.0 == number);
                named.map_or_else(|| format!("SR{number}"), |entry| format!("SR_{}", entry.1))
            }
            Part::Target { .. } => self.target(),
            Part::Modifier { .. } | Part::Implied { .. } | Part::Unused(_) => String::new(),
        }
    }

    fn source(&mut self, source: Source, in_place_of_c: bool) -> String {
        let encoding = self.instruction.encoding;
        self.shown |= if in_place_of_c { Form::REGISTER_C.mask() } else { encoding.form.mask() };
        match source {
            Source::Register(number) => register(number),
            Source::Constant(address) => address.to_string(),
            Source::Immediate(bits) => match encoding.immediate(self.instruction.word) {
                Immediate::Float if !f32::from_bits(bits).is_nan() => format!("{:?}", f32::from_bits(bits)),
                Immediate::Double if !double(bits).is_nan() => format!("{:?}", double(bits)),
                Immediate::Integer if encoding.form == Form::Integer20 => hex((bits as i32).into()),
                _ => hex(bits.into()),
            },
        }
    }

    fn indexed_constant(&mut self, base: u32) -> String {
        let offset = self.take_number(Part::INDEXED_OFFSET, base != RZ);
        format!("c[{:#x}][{}]", self.take(Part::INDEXED_SLOT), indexed(base, offset))
    }

    fn target(&mut self) -> String {
        let encoding = self.instruction.encoding;
        self.take(encoding.bits(Field::Indirect));
        let text = match &self.target {
            None => return self.indexed_constant(RZ),
            Some(Target::Label(label) | Target::Group(label)) => label.clone(),
            Some(Target::Number(address)) => hex(*address),
        };
        self.take(encoding.bits(Field::Offset));
        text
    }
}

fn double(high_word: u32) -> f64 {
    f64::from_bits(u64::from(high_word) << 32)
}

fn register(number: u32) -> String {
    if number == RZ { "RZ".into() } else { format!("R{number}") }
}

fn predicate(number: u32) -> String {
    if number == PT { "PT".into() } else { format!("P{number}") }
}

pub(super) fn hex(value: i64) -> String {
    format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

fn indexed(base: u32, offset: i64) -> String {
    match (base, offset) {
        (RZ, _) => hex(offset),
        (_, 0) => register(base),
        _ => format!("{}{}{}", register(base), if offset > 0 { "+" } else { "" }, hex(offset)),
    }
}
