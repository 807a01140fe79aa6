//! Code in no container: with its header, without one as emulators dump it, or as assembly text.

use std::path::Path;

use anyhow::{Result, ensure};
use heaviside_recompiler::isa::{self, Instruction};
use heaviside_recompiler::{Conventions, Header, Stage};

use super::source::Source;
use super::{GuestProgram, Hints, Pipeline};

/// How many instructions tell code from other data.
const SAMPLE: usize = 24;
/// The header field that names the stage; 0 there marks VertexA.
const STAGE_BITS: u32 = 0xf << 10;

/// Of the first instructions of `code`, how many in a hundred decode. Unused zeros count for nothing.
fn decodable_percent(code: &[u8]) -> usize {
    let (words, _) = code.as_chunks();
    let words = words.iter().map(|word| u64::from_le_bytes(*word)).enumerate().filter(|word| word.1 != 0).take(SAMPLE);
    let fits = |(index, word): (usize, u64)| match index % 4 {
        0 => word >> 63 == 0,
        _ => Instruction::decode(word).is_some(),
    };
    let verdicts: Vec<bool> = words.map(fits).collect();
    verdicts.iter().filter(|&&fits| fits).count() * 100 / verdicts.len().max(1)
}

/// Whether `bytes` start with code that has no header.
pub(super) fn is_code(bytes: &[u8]) -> bool {
    bytes.len() >= 16 && decodable_percent(bytes) >= 85
}

/// The header at the start of `bytes`, unless they read better as code.
pub(super) fn leading_header(bytes: &[u8]) -> Option<Header> {
    let mut padded = [0; Header::BYTES];
    let (first, rest) = bytes.split_at(bytes.len().min(Header::BYTES));
    padded[..first.len()].copy_from_slice(first);
    let header = Header::from_bytes(&padded).filter(|header| header.stage().is_some() && header.0[0] >> 5 & 31 == 3)?;
    // A scheduling word can look like the start of a header, but a header is never all instructions.
    (decodable_percent(bytes) < 100 || decodable_percent(rest) == 100).then_some(header)
}

pub(super) fn check_whole_words(bytes: usize) -> Result<()> {
    ensure!(bytes.is_multiple_of(8), "code: it is truncated within the word at {:#x}", bytes & !7);
    Ok(())
}

pub(super) fn is_workgroup_size(size: [u32; 3]) -> bool {
    (1..=1024).contains(&size.into_iter().fold(1, u32::saturating_mul))
}

pub(super) fn read_with_header(source: &mut Source, hints: &Hints) -> Result<Pipeline> {
    source.check(0, Header::BYTES as u64, "program header")?;
    let code = source.read(0, source.size(), "code")?.0;
    let header = Header::from_bytes(&code).unwrap_or_default();
    let stage = match header.stage() {
        Some(Stage::Vertex) if header.0[0] & STAGE_BITS == 0 => Stage::VertexA,
        Some(Stage::Vertex) if hints.stage.or(stage_in_name(source.path())) == Some(Stage::VertexA) => Stage::VertexA,
        declared => declared.unwrap_or(Stage::Vertex),
    };
    check_whole_words(code.len()).map_err(|error| error.context(format!("{stage} program")))?;
    Ok(lone_program(stage, code, hints))
}

pub(super) fn read_without_header(source: &mut Source, hints: &Hints) -> Result<Pipeline> {
    // Ryujinx dumps each program twice, and one copy has the header.
    let in_code_folder = source.path().parent().and_then(Path::file_name).is_some_and(|folder| folder == "Code");
    let full = source.path().file_name().and_then(|name| source.sibling(Path::new("../Full").join(name)));
    if let Some(path) = full.filter(|_| in_code_folder) {
        let mut full = Source::open(&path)?;
        if leading_header(&full.peek(0, 512)?.0).is_some() {
            return read_with_header(&mut full, hints);
        }
    }

    let mut code = source.read(0, source.size(), "code")?.0;
    let given = hints.stage.or(stage_in_name(source.path()));
    let stage = given.unwrap_or_else(|| isa::infer_stage(&code));
    check_whole_words(code.len()).map_err(|error| error.context(format!("{stage} program")))?;
    let mut notes = Vec::new();
    notes.extend(given.is_none().then(|| format!("inferred from the code that the stage is {stage} (see --stage)")));
    if stage != Stage::Compute {
        let header = infer_header(stage, &code, hints, &mut notes);
        code.splice(..0, header.0.into_iter().flat_map(u32::to_le_bytes));
    }
    let mut pipeline = lone_program(stage, code, hints);
    notes.into_iter().for_each(|note| pipeline.note(note));
    Ok(pipeline)
}

fn infer_header(stage: Stage, code: &[u8], hints: &Hints, notes: &mut Vec<String>) -> Header {
    let mut header = isa::infer_header(stage, code);
    notes.push("there is no header: inferred the inputs and outputs from the code".into());
    match hints.local_bytes {
        Some(bytes) => header.set_local_bytes(bytes),
        None if header.local_bytes() == 0 => {}
        None => notes.push(format!("assumed {} bytes of local memory (see --local-bytes)", header.local_bytes())),
    }
    match stage {
        Stage::Fragment => {
            let targets = hints.targets.unwrap_or_else(|| isa::infer_color_targets(code));
            header.set_color_targets(targets);
            if hints.targets.is_none() {
                notes.push(format!("assumed {targets} colour target(s), and no depth output (see --targets)"));
            }
            match hints.interpolation {
                Some(mode) => header.set_interpolation(mode),
                None => notes.push("inferred each input's interpolation from its IPA (see --interpolation)".into()),
            }
        }
        Stage::TessControl => notes.push(format!("assumed {} output vertices", header.threads_per_primitive())),
        Stage::Geometry => {
            notes.push(format!("assumed triangle strips of at most {} vertices", header.max_output_vertices()));
        }
        _ => {}
    }
    header
}

pub(super) fn read_assembly(source: &mut Source, hints: &Hints) -> Result<Pipeline> {
    let assembly = isa::assemble(&source.text()?)?;
    let mut pipeline = lone_program(assembly.stage, assembly.code, hints);
    pipeline.programs[0].start_offset = assembly.start_offset;
    Ok(pipeline)
}

fn lone_program(stage: Stage, code: Vec<u8>, hints: &Hints) -> Pipeline {
    let mut pipeline = Pipeline::of(GuestProgram::new(stage, code, Conventions::nvn(stage)));
    if hints.driver.is_none() {
        pipeline.note("assumed that the code is for NVN, as a game's is (see --driver)");
    }
    if stage == Stage::Compute {
        infer_launch(&mut pipeline, hints);
    }
    pipeline
}

/// Gives the pipeline of one compute program the launch that its code suggests, and notes what `hints` leave open.
pub(super) fn infer_launch(pipeline: &mut Pipeline, hints: &Hints) {
    let inferred = isa::infer_launch(&pipeline.programs[0].code);
    pipeline.state.launch = hints.launch(inferred);
    if hints.local_size.is_none() {
        let [x, y, z] = inferred.local_size;
        pipeline.note(format!("assumed a workgroup size of {x},{y},{z} (see --local-size)"));
    }
    if hints.shared_bytes.is_none() && inferred.shared_bytes != 0 {
        pipeline.note(format!("assumed {} bytes of shared memory (see --shared-bytes)", inferred.shared_bytes));
    }
    if hints.local_bytes.is_none() && inferred.local_bytes != 0 {
        pipeline.note(format!("assumed {} bytes of local memory (see --local-bytes)", inferred.local_bytes));
    }
}

/// The stage in the name of an `.ash` dump: yuzu's `HASH_VB_HASH`, or Eden's `TITLE_HASH_vs`.
pub(super) fn stage_in_name(path: &Path) -> Option<Stage> {
    const TAGS: [&[&str]; 7] = [&["va"], &["vb", "vs"], &["tc"], &["te"], &["gs"], &["fs"], &["cs"]];
    let stem = path.file_stem()?.to_str().filter(|_| is_ash(path))?.to_ascii_lowercase();
    let stage = |word| TAGS.iter().position(|tags| tags.contains(&word)).map(|index| Stage::ALL[index]);
    stem.rsplit('_').find_map(stage)
}

/// The hash of its pipeline in the name of one of yuzu's `.ash` dumps.
pub fn pipeline_in_name(path: &Path) -> Option<&str> {
    let (hash, rest) = path.file_stem()?.to_str().filter(|_| is_ash(path))?.split_once('_')?;
    (hash.len() == 16 && rest.find('_') == Some(2)).then_some(hash)
}

pub(super) fn is_ash(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ash"))
}
