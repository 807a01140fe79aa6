//! Splits assembly text into statements and operands, and reads its words and numbers.

use super::syntax::{PREFIXES, SYSTEM_REGISTERS};
use crate::isa::{PT, RZ};

/// The statements of a text in upper case, without comments, each with its line number.
pub(super) fn statements(text: &str) -> Result<Vec<(usize, String)>, (usize, String)> {
    let mut statements = Vec::new();
    let mut open_comment = None;
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (number, mut rest) in (1..).zip(lines) {
        let mut code = String::new();
        loop {
            if open_comment.is_some() {
                let Some((_, after)) = rest.split_once("*/") else { break };
                (rest, open_comment) = (after, None);
            }
            let starts_comment = |at: usize| ["#", "//", "/*"].iter().any(|mark| rest[at..].starts_with(mark));
            let end = rest.match_indices(['#', '/']).map(|found| found.0).find(|&at| starts_comment(at));
            let (before, comment) = rest.split_at(end.unwrap_or(rest.len()));
            code.extend([before, " "]);
            let Some(inside) = comment.strip_prefix("/*") else { break };
            (rest, open_comment) = (inside, Some(number));
        }
        let written = code.split(';').map(str::trim).filter(|statement| !statement.is_empty());
        statements.extend(written.map(|statement| (number, statement.to_ascii_uppercase())));
    }
    open_comment.map_or(Ok(statements), |line| Err((line, "this comment has no `*/`".into())))
}

/// The first word of a text, and the rest.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The items of a list with commas.
pub(super) fn list(text: &str) -> Vec<&str> {
    if text.trim().is_empty() { Vec::new() } else { text.split(',').map(str::trim).collect() }
}

pub(super) fn is_label(text: &str) -> bool {
    let allowed = |letter: char| letter.is_alphanumeric() || "_.$".contains(letter);
    !text.is_empty() && text.chars().all(allowed) && !text.starts_with(|letter: char| letter.is_ascii_digit())
}

/// An operand as it was written, taken apart.
pub(super) struct Written<'a> {
    pub whole: &'a str,
    /// What is left without the modifiers.
    pub core: &'a str,
    pub modifiers: Vec<&'a str>,
}

impl<'a> Written<'a> {
    pub fn new(whole: &'a str) -> Self {
        let mut written = Self { whole, core: whole, modifiers: Vec::new() };
        // No instruction has more layers than this, and each one costs a pass over the text.
        for _ in 0..=PREFIXES.len() {
            written.core = written.peel().unwrap_or(written.core).trim();
        }
        written
    }

    /// Takes off the outermost modifier or brackets.
    fn peel(&mut self) -> Option<&'a str> {
        let text = self.core;
        if float(text).is_some() || integer(text).is_some() {
            return None;
        }
        let (first, rest) = text.split_at_checked(1)?;
        let (inner, suffixes) = match first {
            "|" => rest.rsplit_once('|')?,
            "(" => rest.rsplit_once(')')?,
            _ if PREFIXES.contains(&first) => (rest, ""),
            _ => text.split_at(text.find('.')?),
        };
        if !suffixes.is_empty() {
            self.modifiers.extend(suffixes.strip_prefix('.')?.split('.'));
        }
        self.modifiers.extend(PREFIXES.contains(&first).then_some(first));
        Some(inner)
    }
}

fn numbered(text: &str, letter: &str, last: (&str, u32)) -> Option<u32> {
    let digits = text.strip_prefix(letter)?;
    let number = digits.parse().ok().filter(|&number| number <= last.1 && !digits.starts_with('+'));
    number.or((digits == last.0).then_some(last.1))
}

pub(super) fn register(text: &str) -> Option<u32> {
    numbered(text, "R", ("Z", RZ))
}

pub(super) fn predicate(text: &str) -> Option<u32> {
    numbered(text, "P", ("T", PT))
}

pub(super) fn system_register(text: &str) -> Option<u32> {
    let named = |name| SYSTEM_REGISTERS.iter().find(|entry| entry.1 == name).map(|entry| entry.0);
    text.strip_prefix("SR_").and_then(named).or_else(|| numbered(text, "SR", ("Z", 255)))
}

/// A decimal, hexadecimal or binary integer with an optional sign.
pub(super) fn integer(text: &str) -> Option<i128> {
    let (negative, text) = text.strip_prefix('-').map_or((false, text.trim_start_matches('+')), |rest| (true, rest));
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0X", digits)) => (16, digits),
        Some(("0B", digits)) => (2, digits),
        _ => (10, text),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if negative { -magnitude } else { magnitude })
}

/// A decimal number, `INF` or `NAN`.
pub(super) fn float(text: &str) -> Option<f64> {
    text.parse().ok()
}

/// The register and the offset in `space[R1+0x10]`. Either may be left out.
pub(super) fn memory(text: &str, space: &str) -> Option<(u32, i128)> {
    let (name, inside) = text.strip_suffix(']')?.split_once('[')?;
    let inside: String = inside.split_whitespace().collect();
    if !name.trim().eq_ignore_ascii_case(space) {
        return None;
    }
    let (base, offset) = inside.split_at(inside.find(['+', '-']).unwrap_or(inside.len()));
    match register(base) {
        Some(base) if offset.is_empty() => Some((base, 0)),
        Some(base) => Some((base, integer(offset.trim_start_matches('+'))?)),
        None => Some((RZ, integer(&inside)?)),
    }
}

/// The slot, the register and the offset in `c[0x2][R1+0x10]`.
pub(super) fn constant(text: &str) -> Option<(i128, u32, i128)> {
    let (buffer, rest) = text.split_at(text.find(']')? + 1);
    let (RZ, slot) = memory(buffer, "c")? else { return None };
    let (base, offset) = memory(rest, "")?;
    Some((slot, base, offset))
}
