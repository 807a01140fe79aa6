//! From the text of a whole program to its bytes.

use std::collections::HashMap;
use std::fmt;

use super::directives::Directives;
use super::encode::{Place, encode};
use super::lexer;
use super::syntax::SCHEDULING_BITS;
use crate::Stage;
use crate::isa::next_address;

/// The longest stall and no barriers.
const DEFAULT_SCHEDULING: u64 = 0x7ef;
const MAX_INSTRUCTIONS: usize = 1 << 22;

/// An assembled program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assembly {
    /// The stage that `.stage` named, or else compute.
    pub stage: Stage,
    /// The header, unless the stage is compute, and then the code in whole groups.
    pub code: Vec<u8>,
    /// What `.start_offset` gave: the [`Environment::start_offset`](crate::Environment::start_offset) that absolute
    /// jumps were assembled for.
    pub start_offset: u32,
    labels: HashMap<String, u32>,
}

impl Assembly {
    /// The address of a label, from the start of [`Self::code`]: what a jump table holds for `BRX R0, 0`.
    pub fn label(&self, name: &str) -> Option<u32> {
        self.labels.get(&name.to_ascii_uppercase()).copied()
    }
}

/// A fault in assembly text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssemblyError {
    /// Its line, counted from 1.
    pub line: usize,
    /// What is wrong.
    pub cause: String,
}

impl fmt::Display for AssemblyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for AssemblyError {}

/// Assembles a program. It inserts the scheduling words, and derives from the code whatever the directives leave
/// unsaid of the header. `docs/assembly.md` describes the syntax.
///
/// ```
/// use heaviside_recompiler::{Header, Interpolation, isa};
///
/// let assembly = isa::assemble(
///     ".stage fragment
///          IPA.CONSTANT R0, a[0x80]
///          FSETP.GT.AND P0, PT, R0, 0.5, PT
///     @!P0 BRA done
///          FADD.FTZ R0, -|R0|, c[0x2][0x10]
///     done:
///          EXIT",
/// )?;
/// let header = Header::from_bytes(&assembly.code).unwrap();
/// assert_eq!(header.interpolation(0x80), Some(Interpolation::Flat));
/// # Ok::<(), isa::AssemblyError>(())
/// ```
pub fn assemble(text: &str) -> Result<Assembly, AssemblyError> {
    let at = |line| move |cause| AssemblyError { line, cause };
    let statements = lexer::statements(text).map_err(|(line, cause)| at(line)(cause))?;

    let mut directives = Directives::default();
    let mut labels = HashMap::new();
    let mut instructions = Vec::new();
    let mut address = 8;
    for (line, statement) in &statements {
        let mut rest = statement.as_str();
        while let Some((label, after)) = rest.split_once(':').filter(|split| lexer::is_label(split.0.trim_end())) {
            if labels.insert(label.trim_end().to_owned(), address).is_some() {
                return Err(at(*line)(format!("the label `{label}` is defined twice")));
            }
            rest = after.trim_start();
        }
        match rest.strip_prefix('.').map(lexer::first_word) {
            Some((name, arguments)) if name != "WORD" => directives.read(name, arguments, *line).map_err(at(*line))?,
            _ if rest.is_empty() => {}
            _ if instructions.len() == MAX_INSTRUCTIONS => {
                return Err(at(*line)(format!("more than {MAX_INSTRUCTIONS} instructions")));
            }
            _ => {
                instructions.push((*line, rest, address));
                address = next_address(address);
            }
        }
    }
    if instructions.is_empty() {
        return Err(at(statements.last().map_or(1, |last| last.0))("the text has no instructions".into()));
    }
    let (stage, start_offset) = (directives.stage(), directives.start_offset);
    let header_bytes = stage.header_bytes();
    labels.values_mut().for_each(|address| *address += header_bytes);
    instructions.resize(instructions.len().next_multiple_of(3), (0, "NOP", address));

    let mut code = Vec::new();
    for group in instructions.chunks(3) {
        let mut words = [0; 4];
        for (slot, &(line, text, address)) in (0..).zip(group) {
            let address = address + header_bytes;
            let place = Place { address, labels: &labels, header_bytes, start_offset, aims_at_group: false };
            let (word, scheduling) = instruction(text, place).map_err(at(line))?;
            words[0] |= scheduling << (slot * SCHEDULING_BITS);
            words[slot as usize + 1] = word;
        }
        code.extend(words.into_iter().flat_map(u64::to_le_bytes));
    }
    if let Some(header) = directives.header(&code).map_err(|(line, cause)| at(line)(cause))? {
        code.splice(..0, header.0.into_iter().flat_map(u32::to_le_bytes));
    }
    Ok(Assembly { stage, code, start_offset, labels })
}

/// An instruction's word, and its share of the scheduling word.
fn instruction(text: &str, mut place: Place) -> Result<(u64, u64), String> {
    let number = |text: &str, bits: u32| {
        let value = lexer::integer(text.trim()).filter(|value| (0..1 << bits).contains(value));
        value.map(|value| value as u64).ok_or_else(|| format!("`{}` is not an integer of {bits} bits", text.trim()))
    };
    let mut pieces = text.split('&').map(str::trim);
    let text = pieces.next().unwrap_or_default();
    let (mut extra_bits, mut scheduling) = (0, DEFAULT_SCHEDULING);
    for note in pieces {
        match note.split_once('=').map_or((note, None), |(name, value)| (name.trim(), Some(value))) {
            ("SCHED", Some(value)) => scheduling = number(value, SCHEDULING_BITS)?,
            ("BITS", Some(value)) => extra_bits = number(value, 64)?,
            ("GROUP", None) => place.aims_at_group = true,
            _ => return Err(format!("`&{note}` is not one of &sched=N, &bits=N and &group")),
        }
    }
    let word = match lexer::first_word(text) {
        (".WORD", value) => number(value, 64)?,
        _ => encode(text, &place)?,
    };
    Ok((word | extra_bits, scheduling))
}
