//! Writes files of each format, from the programs of the sample suite, as their own writers lay them out.

pub mod caches;

use std::sync::LazyLock;

use heaviside_recompiler::Stage;
use heaviside_tools::formats::{GuestProgram, Hints, Pipeline, Reader};

use crate::SAMPLE_SUITE;

pub static SAMPLES: LazyLock<Vec<Pipeline>> =
    LazyLock::new(|| Reader::open(SAMPLE_SUITE.as_ref(), &Hints::default()).unwrap().map(Result::unwrap).collect());

/// The sample whose name contains `word`.
pub fn sample(word: &str) -> &'static Pipeline {
    SAMPLES.iter().find(|pipeline| pipeline.name.contains(word)).unwrap()
}

/// The bytes of a program's c[1].
pub fn literals(program: &GuestProgram) -> Vec<u8> {
    program.constants.words().iter().filter(|word| word.0.slot == 1).flat_map(|word| word.1.to_le_bytes()).collect()
}

/// A file that is being put together.
#[derive(Clone, Default)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    pub fn end(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn add(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend(bytes.as_ref());
        self
    }

    pub fn words(&mut self, words: &[u32]) -> &mut Self {
        self.set(self.0.len(), words)
    }

    pub fn longs(&mut self, longs: &[u64]) -> &mut Self {
        self.add(longs.iter().flat_map(|long| long.to_le_bytes()).collect::<Vec<_>>())
    }

    /// Writes words at `offset`, and grows to hold them.
    pub fn set(&mut self, offset: usize, words: &[u32]) -> &mut Self {
        let end = offset + words.len() * 4;
        self.pad_to(end).0.splice(offset..end, words.iter().flat_map(|word| word.to_le_bytes()));
        self
    }

    pub fn pad_to(&mut self, bytes: usize) -> &mut Self {
        self.0.resize(bytes.max(self.0.len()), 0);
        self
    }

    pub fn align(&mut self, bytes: usize) -> &mut Self {
        self.pad_to(self.0.len().next_multiple_of(bytes))
    }

    pub fn done(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.0)
    }
}

pub fn new() -> Bytes {
    Bytes::default()
}

/// The number of a stage in DKSH and NVN.
fn stage_number(stage: Stage) -> u32 {
    [0, 0, 3, 4, 2, 1, 5][stage as usize]
}

fn launch_words(pipeline: &Pipeline) -> [u32; 5] {
    let launch = pipeline.state.launch;
    let [x, y, z] = launch.local_size;
    [x, y, z, launch.shared_bytes, launch.local_bytes]
}

/// A module with all the programs of a pipeline.
pub fn dksh(pipeline: &Pipeline) -> Vec<u8> {
    let (mut table, mut code, mut vertex_a) = (new(), new(), [0; 2]);
    for program in &pipeline.programs {
        code.add(vec![0; if program.stage == Stage::Compute { 0 } else { 0x30 }]);
        let entry = code.end();
        code.add(&program.code).align(256);
        if program.stage == Stage::VertexA {
            vertex_a = [entry, 8];
            continue;
        }
        table.words(&[stage_number(program.stage), entry, 8, code.end(), literals(program).len() as u32, 0]);
        code.add(literals(program)).align(256);
        match program.stage {
            Stage::Vertex => table.words(&vertex_a),
            Stage::TessEval => table.words(&[0x312]),
            Stage::Fragment => table.add([0, 1]),
            Stage::Compute => table.words(&launch_words(pipeline)),
            _ => table.add([0]),
        };
        table.align(64);
    }
    let control_bytes = (24 + table.end()).next_multiple_of(256);
    new()
        .add("DKSH")
        .words(&[24, control_bytes, code.end(), 24, table.end() / 64])
        .add(table.0)
        .align(256)
        .add(code.0)
        .done()
}

/// The code section and the control section of one of a pipeline's programs.
pub fn nvn(pipeline: &Pipeline, index: usize) -> (Vec<u8>, Vec<u8>) {
    let program = &pipeline.programs[index];
    let mut code = new();
    let literal_offset = code.words(&[0x1234_5678]).pad_to(0x30).add(&program.code).align(256).end();
    code.add(literals(program)).align(256);
    let sizes = [program.code.len() as u32, literals(program).len() as u32, literal_offset, code.end(), 0x30, 8, 0];
    let mut control = new();
    control.words(&[0x9876_1234, 1, 9, 0x120, 0xb, 0x7d0, 0]).set(0x6f8, &sizes).words(&[stage_number(program.stage)]);
    if program.stage == Stage::Compute {
        control.set(0x748, &launch_words(pipeline));
    }
    (code.0, control.pad_to(0x7d0).done())
}

/// uam-nvn's file of one program.
pub fn nvn_pair(pipeline: &Pipeline, index: usize) -> Vec<u8> {
    let (code, control) = nvn(pipeline, index);
    new().longs(&[code.len() as u64]).add(code).longs(&[control.len() as u64]).add(control).done()
}

/// The `imgui.bin` of a vertex and a fragment program.
pub fn nvn_table(pipeline: &Pipeline) -> Vec<u8> {
    let [(vertex_code, vertex_control), (fragment_code, fragment_control)] = [0, 1].map(|index| nvn(pipeline, index));
    let mut file = new();
    file.pad_to(16);
    for (index, section) in [fragment_control, vertex_control, fragment_code, vertex_code].into_iter().enumerate() {
        let offset = file.end();
        file.set(index * 4, &[offset]).add(section).align(256);
    }
    file.0
}

/// An archive with one variation for each pipeline.
pub fn bnsh(pipelines: &[&Pipeline]) -> Vec<u8> {
    let mut file = new();
    file.add("BNSH")
        .set(0x0c, &[0xfeff, 0, 0x60 << 16])
        .pad_to(0x60)
        .add("grsc")
        .set(0x7c, &[pipelines.len() as u32, 0xc0]);
    file.pad_to(0xc0 + pipelines.len() * 64);
    for (variation, pipeline) in pipelines.iter().enumerate() {
        let program = file.end();
        file.set(0xd0 + variation * 64, &[program]).add([0; 0xa0]);
        for (index, guest) in pipeline.programs.iter().enumerate() {
            let ((code, control), record) = (nvn(pipeline, index), file.end());
            let (control_bytes, code_bytes) = (control.len() as u32, code.len() as u32);
            file.set(program as usize + guest.stage as usize * 8, &[record]);
            file.words(&[0, 0, record + 64, 0, record + 64 + control_bytes, 0, code_bytes, control_bytes]);
            file.add([0; 32]).add(control).add(code);
        }
    }
    let size = file.end();
    file.set(0x1c, &[size]).done()
}

/// A BFSHA with one BNSH for each of its models.
pub fn bfsha(archives: &[Vec<u8>]) -> Vec<u8> {
    let mut file = new();
    file.add("FSHA    ").pad_to(0x100);
    let size = archives.iter().fold(&mut file, |file, archive| file.align(0x100).add(archive)).end();
    file.set(0x1c, &[size]).done()
}
