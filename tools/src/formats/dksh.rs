//! DKSH, the shader module of deko3d.

use anyhow::{Context, Result, ensure};
use heaviside_recompiler::{Conventions, Launch, Stage};

use super::source::{Record, Source};
use super::{Constants, GuestProgram, Pipeline, Pipelines, registers};

const HEADER_BYTES: u64 = 24;
const ENTRY_BYTES: u64 = 64;
const MAX_PROGRAMS: u64 = 1 << 16;

struct Module {
    source: Source,
    code_start: u64,
    code_bytes: u64,
    /// Where each program and literal bank starts, sorted. Code has no size, so it runs to the next of these.
    boundaries: Vec<u64>,
}

pub(super) fn read(mut source: Source) -> Result<Pipelines> {
    let header = source.read(0, HEADER_BYTES, "DKSH header")?;
    let [header_bytes, control_bytes, code_bytes, table, count] = header.words(4).map(u64::from);
    ensure!(header_bytes >= HEADER_BYTES, "header size: {header_bytes} is less than {HEADER_BYTES}");
    source.check(0, control_bytes, "control section")?;
    source.check(control_bytes, code_bytes, "code section")?;
    ensure!(header_bytes <= control_bytes, "header size: {header_bytes} is more than the control section's");
    ensure!((1..=MAX_PROGRAMS).contains(&count), "program count: {count} is not from 1 to {MAX_PROGRAMS}");
    ensure!(
        table >= header_bytes && table + count * ENTRY_BYTES <= control_bytes,
        "program table: {count} programs at offset {table:#x} do not fit the control section of {control_bytes} bytes"
    );

    let entries = (0..count).map(|index| source.read(table + index * ENTRY_BYTES, ENTRY_BYTES, "program table"));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let starts = |entry: &Record| [Some(entry.size(4)), vertex_a(entry), (entry.u32(16) != 0).then(|| entry.size(12))];
    let mut boundaries: Vec<u64> = entries.iter().flat_map(starts).flatten().collect();
    boundaries.sort_unstable();

    let mut module = Module { source, code_start: control_bytes, code_bytes, boundaries };
    Ok(Box::new(entries.into_iter().enumerate().map(move |(index, entry)| {
        let name = if count == 1 { String::new() } else { index.to_string() };
        Ok(Pipeline { name, ..module.pipeline(&entry).with_context(|| format!("program {index}"))? })
    })))
}

/// The stage numbers of DKSH, which NVN shares.
pub(super) fn stage(number: u32) -> Result<Stage> {
    use Stage::*;
    registers::pick(&[Vertex, Fragment, Geometry, TessControl, TessEval, Compute], number, "program type")
}

/// The compute fields of DKSH, which NVN shares.
pub(super) fn launch(record: &Record, offset: usize) -> Launch {
    let [shared_bytes, local_positive, local_negative] = record.words(offset + 12);
    Launch {
        local_size: record.words(offset),
        shared_bytes,
        local_bytes: local_positive.saturating_add(local_negative),
    }
}

fn vertex_a(entry: &Record) -> Option<u64> {
    (entry.u32(0) == 0 && entry.u32(28) != 0).then(|| entry.size(24))
}

impl Module {
    fn pipeline(&mut self, entry: &Record) -> Result<Pipeline> {
        let stage = stage(entry.u32(0))?;
        let literals = match entry.size(16) {
            0 => Record::default(),
            bytes => self.section(entry.size(12), bytes, "constant data")?,
        };
        let mut pipeline = Pipeline::default();
        for (stage, offset) in [(Stage::VertexA, vertex_a(entry)), (stage, Some(entry.size(4)))] {
            let Some(offset) = offset else { continue };
            let next = self.boundaries.get(self.boundaries.partition_point(|&start| start <= offset));
            let end = next.map_or(self.code_bytes, |&next| next.min(self.code_bytes));
            let code = self.section(offset, end.saturating_sub(offset).max(8), "entry offset")?;
            let mut program = GuestProgram::new(stage, code.0, Conventions::deko3d(stage));
            program.start_offset = offset as u32;
            program.constants.set_buffer(Constants::LITERAL_SLOT, &literals.0);
            pipeline.programs.push(program);
        }
        match stage {
            Stage::Fragment => pipeline.state.early_z = entry.flag(25),
            Stage::TessEval => pipeline.state.tessellation = registers::tessellation_mode(entry.u32(24))?,
            Stage::Compute => pipeline.state.launch = launch(entry, 24),
            Stage::Geometry if entry.flag(25) => pipeline.state.passthrough = registers::passthrough(entry.words(28)),
            _ => {}
        }
        Ok(pipeline)
    }

    fn section(&mut self, offset: u64, bytes: u64, field: &str) -> Result<Record> {
        ensure!(
            offset + bytes <= self.code_bytes,
            "{field}: {bytes} bytes at {offset:#x} run past the code section, which has {} bytes",
            self.code_bytes
        );
        self.source.read(self.code_start + offset, bytes, field)
    }
}
