//! A few compute instructions, run once for each row of a table.

use std::fmt::Write;

use anyhow::{Context, Result, bail};
use heaviside_recompiler::Stage;
use heaviside_recompiler::isa::{self, Assembly};
use heaviside_tools::replay::Observation;
use heaviside_tools::suite::{Case, Step};

use super::{Host, bytes, empty_case, guest_code, words};

/// The constant buffer that holds the table's address.
pub const TABLE_SLOT: u8 = 7;
const TABLE: u64 = 0x70_0000_0000;
/// What an output holds if its thread never reached the end of the snippet.
pub const UNWRITTEN: u32 = 0xdead_beef;
/// The most threads that every device has in a workgroup.
const WORKGROUP: usize = 128;

/// Instructions that may use any register below R240. Inputs and outputs are named `R0`, `P0` or `CC`.
#[derive(Clone, Debug)]
pub struct Snippet<'a> {
    pub code: &'a str,
    pub inputs: Vec<&'a str>,
    pub outputs: Vec<&'a str>,
    pub host: Host<'a>,
    pub exact_floats: bool,
    /// Whether the inputs are immediates, so that the recompiler computes what it can. One thread then runs all rows.
    pub folded: bool,
    /// The threads of a workgroup. By default it has all rows, up to 128.
    pub workgroup: Option<usize>,
    pub shared_bytes: u32,
    pub local_bytes: u32,
}

impl<'a> Snippet<'a> {
    pub fn new(code: &'a str, inputs: &[&'a str], outputs: &[&'a str]) -> Self {
        Self {
            code,
            inputs: inputs.to_vec(),
            outputs: outputs.to_vec(),
            host: Host::DEVICE,
            exact_floats: false,
            folded: false,
            workgroup: None,
            shared_bytes: 1024,
            local_bytes: 256,
        }
    }

    /// The outputs for each row of inputs.
    pub fn run(&self, rows: &[impl AsRef<[u32]>]) -> Result<Vec<Vec<u32>>> {
        let mut case = empty_case();
        self.add_to(&mut case, &self.assemble(rows)?, rows);
        Ok(self.results(&self.host.run(&case)?, rows.len()))
    }

    fn threads(&self, rows: usize) -> usize {
        if self.folded { 1 } else { self.workgroup.unwrap_or(rows.min(WORKGROUP)) }
    }

    /// The words of a row of the table: its inputs, and then its outputs.
    fn width(&self) -> usize {
        self.inputs.len() + self.outputs.len()
    }

    /// The snippet as a function, behind the code that calls it. Its lines keep their numbers.
    pub fn assemble(&self, rows: &[impl AsRef<[u32]>]) -> Result<Assembly> {
        let mut text = format!("MOV R248, c[{TABLE_SLOT}][0]; MOV R249, c[{TABLE_SLOT}][4];");
        if self.folded {
            for (index, row) in rows.iter().enumerate() {
                self.call(&mut text, index * self.width(), |input| format!("MOV32I R250, {:#x}", row.as_ref()[input]))?;
            }
        } else {
            write!(
                text,
                "S2R R250, SR_CTAID.X; S2R R251, SR_TID.X; XMAD R250, R250, {}, R251;",
                self.threads(rows.len())
            )?;
            write!(text, "IMUL R250, R250, {}; IADD R248.CC, R248, R250; IADD.X R249, R249, RZ;", self.width() * 4)?;
            write!(text, "IADD RZ.CC, RZ, 1;")?;
            self.call(&mut text, 0, |input| format!("LDG.E R250, [R248+{}]", input * 4))?;
        }
        write!(text, "EXIT; the_snippet: {}\nRET", self.code)?;
        Ok(isa::assemble(&text)?)
    }

    fn call(&self, text: &mut String, first_word: usize, fetch: impl Fn(usize) -> String) -> Result<()> {
        for (index, name) in self.inputs.iter().enumerate() {
            write!(text, "{}; {};", fetch(index), transfers(name)?.0)?;
        }
        write!(text, "CAL the_snippet;")?;
        for (word, name) in (first_word + self.inputs.len()..).zip(&self.outputs) {
            write!(text, "{}; STG.E [R248+{}], R250;", transfers(name)?.1, word * 4)?;
        }
        Ok(())
    }

    /// Adds the program, its table and the dispatch to a case.
    pub fn add_to(&self, case: &mut Case, assembly: &Assembly, rows: &[impl AsRef<[u32]>]) {
        let threads = self.threads(rows.len());
        let mut program = guest_code(assembly);
        program.local_size = Some([threads as u32, 1, 1]);
        (program.shared_bytes, program.local_bytes) = (self.shared_bytes, self.local_bytes);
        case.programs.insert(Stage::Compute, program);
        case.state.shader.exact_floats |= self.exact_floats;

        let unwritten = vec![UNWRITTEN; self.outputs.len()];
        let padded = rows.iter().cycle().take(rows.len().next_multiple_of(threads));
        let table: Vec<u32> = padded.flat_map(|row| [row.as_ref(), &unwritten].concat()).chain([0]).collect();
        let groups = if self.folded { 1 } else { rows.len().div_ceil(threads) as u32 };
        case.steps.extend([
            Step::Cbuf { stage: Stage::Compute, index: TABLE_SLOT, data: bytes(&[TABLE as u32, (TABLE >> 32) as u32]) },
            Step::Memory { address: TABLE, data: bytes(&table) },
            Step::Dispatch { groups: [groups, 1, 1] },
        ]);
    }

    /// The outputs of each row, from a case that [`Self::add_to`] made.
    pub fn results(&self, observation: &Observation, rows: usize) -> Vec<Vec<u32>> {
        let table = words(&observation.memory[&TABLE]);
        table.chunks(self.width().max(1)).take(rows).map(|row| row[self.inputs.len()..self.width()].to_vec()).collect()
    }
}

/// The instructions that move R250 to `name`, and `name` to R250.
fn transfers(name: &str) -> Result<(String, String)> {
    Ok(match name.split_at_checked(1).context("a name is missing")? {
        ("R", _) => (format!("MOV {name}, R250"), format!("MOV R250, {name}")),
        ("P", _) => (format!("ISETP.NE.AND {name}, PT, R250, RZ, PT"), format!("SEL R250, RZ, 1, !{name}")),
        ("C", "C") => ("R2P.CC R250, 0xf".into(), "P2R.CC R250, RZ, 0xf".into()),
        _ => bail!("`{name}` is not a register, a predicate or CC"),
    })
}
