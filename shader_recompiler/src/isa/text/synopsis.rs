//! Describes the syntax of each row of the table, for the manual.

use super::syntax::{self, Operand, PREFIXES, RESERVED};
use crate::isa::encoding::{Encoding, Form, Part};
use crate::isa::table::ENCODINGS;
use crate::isa::{Field, Opcode};

/// The syntax of each instruction, with its operation, in the order of the table.
///
/// Braces hold what may be left out, parentheses what may not, and slashes part the choices.
pub fn synopses() -> impl Iterator<Item = (Opcode, String)> {
    ENCODINGS.chunk_by(|one, next| std::ptr::eq(one.definition, next.definition)).map(|forms| {
        let encoding = &forms[0];
        let modifiers: String = encoding.modifiers().iter().map(modifier).collect();
        let operands: Vec<String> = encoding.operands().map(|it| operand(encoding, it)).collect();
        (encoding.opcode, format!("{}{modifiers} {}", encoding.definition.name, operands.join(", ")).trim_end().into())
    })
}

fn modifier(part: &Part) -> String {
    match *part {
        Part::Implied { name, .. } if !name.is_empty() => format!(".{name}"),
        Part::Modifier { names: ["", name], .. } if PREFIXES.contains(name) => format!("{{{name}}}"),
        Part::Modifier { field: Field::Condition | Field::Hint, bits, .. } if bits.width == 5 => "{.condition}".into(),
        Part::Modifier { names, .. } => {
            let written: Vec<&str> = names.iter().copied().filter(|&name| !matches!(name, "" | RESERVED)).collect();
            let dot = if syntax::is_width(part) { "" } else { "." };
            match names.contains(&"") || syntax::usual_sign(part).is_some() {
                true => format!("{{{dot}{}}}", written.join("/")),
                false => format!("{dot}({})", written.join("/")),
            }
        }
        _ => String::new(),
    }
}

fn operand(encoding: &Encoding, operand: Operand) -> String {
    let sources = |name: fn(Form) -> &'static str| {
        let mut names = Vec::new();
        for name in encoding.definition.forms.iter().map(|form| name(form.0)) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        if names.len() == 1 { names.concat() } else { format!("({})", names.join("/")) }
    };
    let core = match operand.part {
        Part::Register { field: Field::Dest | Field::Dest2, .. } => "Rd".into(),
        Part::Predicate { field: Field::PredDest | Field::PredDest2, .. } => "Pd".into(),
        Part::Register { .. } => "R".into(),
        Part::Predicate { .. } => "P".into(),
        Part::Number { field, .. } => format!("{field:?}").to_lowercase(),
        Part::SourceB => sources(|form| match form {
            Form::Register | Form::ConstantC => "R",
            Form::Constant => "c",
            _ => "number",
        }),
        Part::SourceC => sources(|form| if form == Form::ConstantC { "c" } else { "R" }),
        Part::RegisterOrNumber { .. } => "(R/number)".into(),
        Part::Memory { space, offset, .. } => format!("{space}[R{}]", if offset.width == 0 { "" } else { "+offset" }),
        Part::IndexedConstant => "c[slot][R+offset]".into(),
        Part::System => "SR".into(),
        Part::Target { .. } => "target".into(),
        Part::Modifier { .. } | Part::Implied { .. } | Part::Unused(_) => String::new(),
    };
    let modifiers = operand.modifiers.iter().map(modifier);
    let (suffixes, prefixes): (Vec<_>, Vec<_>) = modifiers.partition(|text| text.contains('.'));
    let text = prefixes.concat() + &core + &suffixes.concat();
    if operand.default.is_some() { format!("{{{text}}}") } else { text }
}
