//! NVN's code and control sections: as two files, or together in the containers that modders use.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heaviside_recompiler::{Conventions, Header, Stage, isa};

use super::source::{Record, Source};
use super::{Constants, GuestProgram, Hints, Pipeline, bare, dksh};

pub(super) const CODE_MAGIC: [u32; 2] = [0x1234_5678, 0x1234_5679];
pub(super) const CONTROL_MAGIC: u32 = 0x9876_1234;

const PROGRAM_OFFSET: usize = 0x30;
/// The control section up to the last field that all stages have.
const CONTROL_BYTES: u64 = 0x720;
const COMPUTE_FIELDS: usize = 0x748;
const SECTION_ALIGNMENT: usize = 256;

/// A control section.
pub(super) struct Control(Record);

impl Control {
    /// Reads the control section that lies in `range` of a file.
    pub fn read(source: &mut Source, range: Range<u64>) -> Result<Self> {
        let bytes = range.end.saturating_sub(range.start);
        source.check(range.start, bytes, "control section")?;
        let control = source.read(range.start, bytes.min(0x800), "control section")?;
        ensure!(control.u32(0) == CONTROL_MAGIC, "control section: no magic number at {:#x}", range.start);
        ensure!(bytes < 8 || control.u32(4) == 1, "control section version: {} is not the Switch's 1", control.u32(4));
        ensure!(bytes >= CONTROL_BYTES, "control section: it ends after {bytes} bytes, before its program fields");
        let (text, text_bytes) = (control.size(0x14), control.size(0x18));
        ensure!(
            text + text_bytes <= bytes,
            "control section's assembly text: {text_bytes} bytes at {text:#x} run past its {bytes} bytes"
        );
        Ok(Self(control))
    }

    fn open(path: &Path) -> Result<Self> {
        let mut source = Source::open(path)?;
        let size = source.size();
        Self::read(&mut source, 0..size).with_context(|| path.display().to_string())
    }

    fn code_bytes(&self) -> u64 {
        self.0.size(0x704)
    }

    /// The program in `code`. `local_size` is the workgroup size, if the container knows it.
    pub fn pipeline(&self, code: &[u8], local_size: Option<[u32; 3]>, hints: &Hints) -> Result<Pipeline> {
        let section = |offset: u64, bytes: u64, field: &str| {
            code.get(offset as usize..(offset + bytes) as usize).with_context(|| {
                format!("{field}: {bytes} bytes at {offset:#x} run past the code section of {} bytes", code.len())
            })
        };
        let [program_bytes, literal_bytes, literals, _, start] = self.0.words(0x6f8).map(u64::from);
        let stage = dksh::stage(self.0.u32(0x714))?;
        let instructions = section(start, program_bytes, "program")?;
        let literals = if literal_bytes == 0 { &[] } else { section(literals, literal_bytes, "constant data")? };
        section(0, self.code_bytes(), "code size")?;

        let mut pipeline = Pipeline::of(program(stage, instructions, start as usize, literals));
        match stage {
            Stage::Fragment => pipeline.state.early_z = self.0.flag(0x718),
            Stage::Compute => {
                let launch = dksh::launch(&self.0, COMPUTE_FIELDS);
                if bare::is_workgroup_size(launch.local_size) && local_size.is_none_or(|size| size == launch.local_size)
                {
                    pipeline.state.launch = launch;
                } else {
                    bare::infer_launch(
                        &mut pipeline,
                        &Hints { local_size: hints.local_size.or(local_size), ..hints.clone() },
                    );
                }
            }
            _ => {}
        }
        Ok(pipeline)
    }
}

fn declared_stage(code: &[u8]) -> Option<Stage> {
    Header::from_bytes(code.get(PROGRAM_OFFSET..)?)?.stage()
}

fn program(stage: Stage, code: &[u8], start: usize, literals: &[u8]) -> GuestProgram {
    let mut skipped = 0;
    if stage == Stage::Compute {
        // Writers differ on whether blank space stands where a header would.
        let first_byte = start + code.iter().position(|&byte| byte != 0).unwrap_or(0);
        skipped = (first_byte & !31).saturating_sub(start);
    }
    let mut program = GuestProgram::new(stage, code[skipped..].to_vec(), Conventions::nvn(stage));
    program.start_offset = (start + skipped) as u32;
    program.constants.set_buffer(Constants::LITERAL_SLOT, literals);
    program
}

/// A code section in a file of its own.
pub(super) fn read_code(source: &mut Source, hints: &Hints) -> Result<Pipeline> {
    let code = source.read(0, source.size(), "code section")?.0;
    if let Some(path) = control_beside(source) {
        return Control::open(&path)?.pipeline(&code, None, hints);
    }
    if let Some(control) = control_among(&hints.controls, &code)? {
        return control.pipeline(&code, None, hints);
    }

    source.check(PROGRAM_OFFSET as u64, Header::BYTES as u64, "program header")?;
    bare::check_whole_words(code.len())?;
    let stage = declared_stage(&code).unwrap_or(Stage::Compute);
    let literals = isa::end_marker(&code).and_then(|end| code.get(end.next_multiple_of(SECTION_ALIGNMENT)..));
    let literals = literals.unwrap_or_default();
    let instructions = &code[PROGRAM_OFFSET..code.len() - literals.len()];
    let mut pipeline = Pipeline::of(program(stage, instructions, PROGRAM_OFFSET, literals));
    if !literals.is_empty() {
        pipeline.note("no control section was found: assumed that the data after the code is c[1]");
    }
    if stage == Stage::Compute {
        bare::infer_launch(&mut pipeline, hints);
    }
    Ok(pipeline)
}

/// The one control section for the stage of `code`; of several, the one for its size.
fn control_among(paths: &[PathBuf], code: &[u8]) -> Result<Option<Control>> {
    let mut controls = paths.iter().map(|path| Control::open(path)).collect::<Result<Vec<_>>>()?;
    let stage = declared_stage(code).unwrap_or(Stage::Compute);
    controls.retain(|control| dksh::stage(control.0.u32(0x714)).ok().is_none_or(|own| own == stage));
    if controls.len() > 1 {
        controls.retain(|control| control.code_bytes() == code.len() as u64);
    }
    Ok(controls.pop().filter(|_| controls.is_empty()))
}

/// The control section that is named after a code section, in the ways that extraction tools name them.
fn control_beside(source: &Source) -> Option<PathBuf> {
    let name = source.path().file_name()?.to_str()?;
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let renamed = |control: &'static str| {
        let words = ["bytecode", "code", "program", "gpu", "data"].into_iter();
        let replaced = words.filter_map(move |word| {
            let at = name.to_ascii_lowercase().rfind(word)?;
            Some(format!("{}{control}{}", &name[..at], &name[at + word.len()..]))
        });
        replaced.chain([format!("{stem}.{control}"), format!("{name}.{control}")])
    };
    let names = ["control", "Control", "ctrl"].into_iter().flat_map(renamed);
    names.filter(|other| other != name).find_map(|name| source.sibling(name))
}

/// Whether a file starts as uam-nvn's does: a size, the code, a size and the control section.
pub(super) fn is_sized_pair(head: &Record) -> bool {
    head.u32(4) == 0 && head.u32(0) != 0 && CODE_MAGIC.contains(&head.u32(8))
}

pub(super) fn read_sized_pair(source: &mut Source, hints: &Hints) -> Result<Pipeline> {
    let mut offset = 0;
    let code_bytes = source.advance(&mut offset, 8, "code size")?.u64(0);
    let code = source.advance(&mut offset, code_bytes, "code section")?;
    let control_bytes = source.advance(&mut offset, 8, "control size")?.u64(0);
    Control::read(source, offset..offset.saturating_add(control_bytes))?.pipeline(&code.0, None, hints)
}

/// Whether a file starts as the `imgui.bin` of mods does: with the offsets of two control and two code sections.
pub(super) fn is_offset_table(head: &Record) -> bool {
    let first = head.words::<2>(0).into_iter().min().unwrap_or(0) as usize;
    first >= 16 && head.u32(first) == CONTROL_MAGIC
}

pub(super) fn read_offset_table(source: &mut Source, hints: &Hints) -> Result<Pipeline> {
    let offsets = source.read(0, 16, "section offsets")?.words::<4>(0).map(u64::from);
    let mut pipeline = Pipeline::default();
    for (control, code) in [(offsets[1], offsets[3]), (offsets[0], offsets[2])] {
        source.check(control, CONTROL_BYTES, "control section")?;
        let end = offsets.into_iter().filter(|&next| next > control).fold(source.size(), u64::min);
        let control = Control::read(source, control..end)?;
        let code = source.read(code, control.code_bytes(), "code section")?;
        pipeline.join(control.pipeline(&code.0, None, hints)?);
    }
    Ok(pipeline)
}
