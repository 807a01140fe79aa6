//! From the bytes of a whole program to text that assembles to them again.

use std::collections::HashSet;
use std::fmt;

use super::directives;
use super::print::Target;
use super::syntax::SCHEDULING_BITS;
use crate::isa::{Instruction, instruction_address};
use crate::{Header, Stage};

/// A disassembled program. It displays as assembly text; `{:#}` keeps each instruction's scheduling bits too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// The directives that give the stage and the header.
    pub directives: Vec<String>,
    /// The instructions, in the order of their addresses.
    pub lines: Vec<Line>,
}

/// One instruction of a [`Listing`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Its offset from the start of the program, header included.
    pub address: u32,
    /// Its word.
    pub word: u64,
    /// Its share of its group's scheduling word.
    pub scheduling: u32,
    /// Its label, if a branch names it.
    pub label: Option<String>,
    /// Its text: `.word` and a number if it is no instruction.
    pub text: String,
}

/// Disassembles every word of a program, whether or not control reaches it, up to the zeros that pad it.
///
/// `code` starts with the header unless `stage` is compute. `start_offset` is the program's place in the guest's code
/// region, which only absolute jumps depend on.
///
/// ```
/// use heaviside_recompiler::isa;
///
/// let assembly = isa::assemble("again: iadd r0.cc, r0, -1 ; bra.ne again ; exit")?;
/// let listing = isa::disassemble(assembly.stage, &assembly.code, 0);
/// assert_eq!(listing.lines[0].text, "IADD R0.CC, R0, -0x1");
/// assert_eq!(listing.lines[1].text, "BRA.NE L_0008");
/// # Ok::<(), isa::AssemblyError>(())
/// ```
pub fn disassemble(stage: Stage, code: &[u8], start_offset: u32) -> Listing {
    let header_bytes = stage.header_bytes();
    let body = code.get(header_bytes as usize..).unwrap_or_default();
    let used = body.iter().rposition(|&byte| byte != 0).map_or(0, |last| (last + 1).next_multiple_of(32));
    let (words, _) = body[..used.min(body.len())].as_chunks();

    let mut lines = Vec::with_capacity(words.len());
    for (group, address) in words.chunks(4).zip((header_bytes..=u32::MAX - 32).step_by(32)) {
        for (slot, word) in (0..).zip(&group[1..]) {
            let scheduling = u64::from_le_bytes(group[0]) >> (slot * SCHEDULING_BITS) & ((1 << SCHEDULING_BITS) - 1);
            let (address, word) = (address + 8 + slot * 8, u64::from_le_bytes(*word));
            lines.push(Line { address, word, scheduling: scheduling as u32, label: None, text: String::new() });
        }
    }

    let end = lines.last().map_or(0, |line| line.address);
    let mut labelled = HashSet::new();
    let mut has_absolute_jump = false;
    for line in &mut lines {
        let instruction = Instruction::decode(line.word);
        let target = instruction.and_then(|instruction| {
            let (offset, absolute) = instruction.target_field()?;
            has_absolute_jump |= absolute;
            let address = offset + if absolute { -i64::from(start_offset) } else { i64::from(line.address) + 8 };
            let inside = u32::try_from(address).ok().filter(|at| (header_bytes..=end).contains(at) && at % 8 == 0);
            Some(match inside.filter(|_| !instruction.is_indexed_branch()) {
                None => Target::Number(address),
                Some(address) => {
                    let place = header_bytes + instruction_address(address - header_bytes);
                    labelled.insert(place);
                    if place == address { Target::Label(label(place)) } else { Target::Group(label(place)) }
                }
            })
        });
        let text = instruction.and_then(|instruction| instruction.print(target));
        line.text = text.unwrap_or_else(|| format!(".word {:#018x}", line.word));
    }
    for line in lines.iter_mut().filter(|line| labelled.contains(&line.address)) {
        line.label = Some(label(line.address));
    }

    let mut directives = vec![format!(".stage {stage}")];
    if has_absolute_jump && start_offset != 0 {
        directives.push(format!(".start_offset {start_offset:#x}"));
    }
    if let Some(header) = Header::from_bytes(code).filter(|_| stage != Stage::Compute) {
        directives.extend(directives::describe(stage, &header, body));
    }
    Listing { directives, lines }
}

fn label(address: u32) -> String {
    format!("L_{address:04x}")
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.directives.iter().try_for_each(|directive| writeln!(f, "{directive}"))?;
        writeln!(f)?;
        for line in &self.lines {
            if let Some(label) = &line.label {
                writeln!(f, "{label}:")?;
            }
            match f.alternate() {
                true => writeln!(f, "{:<80} &sched={:#08x}", line.to_string(), line.scheduling)?,
                false => writeln!(f, "{line}")?,
            }
        }
        Ok(())
    }
}

/// The address in a comment, and the text with its guard set out to the left.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (guard, rest) =
            self.text.split_once(' ').filter(|_| self.text.starts_with('@')).unwrap_or(("", &self.text));
        write!(f, "/*{:04x}*/ {guard:>4} {rest}", self.address)
    }
}
