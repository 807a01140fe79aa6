//! The caches of other emulators. Each graphics entry is given the same state, which [`assert_state`] knows.

use std::io::Write;

use ash::vk;
use heaviside_recompiler::{AttributeType, CompareOp, ComponentType, DepthMode, InputTopology, Stage};
use heaviside_tools::formats::{GuestProgram, Pipeline};
use xxhash_rust::xxh64::xxh64;

use super::{Bytes, launch_words, literals, new};

/// Each program has a 2D array of unsigned integers, whose handle is this word at `c[2][0x20]`.
pub const HANDLE: u32 = 0x0030_0007;

/// Lines with depth from -1, an alpha test and feedback, signed attribute 1, and an unsigned, blended target 0.
#[track_caller]
pub fn assert_state(pipeline: &Pipeline) {
    let state = &pipeline.state;
    assert_eq!((state.topology, state.depth_mode), (InputTopology::Lines, DepthMode::MinusOneToOne));
    assert_eq!((state.alpha_test, state.early_z, state.y_negate), (CompareOp::Greater, true, true));
    assert_eq!((state.attributes[1], state.targets[0]), (AttributeType::Sint, Some(ComponentType::Uint)));
    assert_eq!((state.feedback[0].stride, state.feedback[0].words.as_slice()), (8, &[0x1c, 0x1d][..]));
    assert!(!state.viewport_transform);

    let fixed = pipeline.fixed.as_ref().unwrap();
    let (attribute, blend) = (fixed.vertex_input.attributes[1], fixed.blend.targets[0]);
    assert_eq!((attribute.format, attribute.binding, attribute.offset), (vk::Format::R16G16_SINT, 2, 12));
    assert_eq!(fixed.vertex_input.bindings[2].stride, 40);
    assert_eq!(
        (fixed.assembly.topology, fixed.raster.cull_mode),
        (vk::PrimitiveTopology::LINE_STRIP, vk::CullModeFlags::BACK)
    );
    assert_eq!((fixed.targets.colors[0], fixed.targets.depth_stencil), (vk::Format::R32_UINT, vk::Format::D16_UNORM));
    assert_eq!(
        (fixed.depth_stencil.depth_test, fixed.depth_stencil.depth_compare),
        (true, vk::CompareOp::LESS_OR_EQUAL)
    );
    assert_eq!((blend.enable, blend.color.destination), (true, vk::BlendFactor::ONE_MINUS_SRC_ALPHA));
}

/// The words of c[1], and the handle, as slot, offset and value.
fn constants(program: &GuestProgram) -> Vec<[u32; 3]> {
    let words = program.constants.words().iter().filter(|word| word.0.slot == 1);
    words.map(|word| [1, word.0.offset.into(), word.1]).chain([[2, 0x20, HANDLE]]).collect()
}

/// One of the layouts of yuzu's file.
#[derive(Clone, Copy, Debug)]
pub struct Yuzu {
    pub version: u32,
    /// How many counts an environment has.
    pub counts: usize,
    pub key_bytes: usize,
}

impl Yuzu {
    pub const LAST: Self = Self { version: 11, counts: 4, key_bytes: 1032 };

    pub fn file(self, pipelines: &[&Pipeline]) -> Vec<u8> {
        let mut file = new();
        file.add("yuzucach").words(&[self.version]);
        for pipeline in pipelines {
            file.words(&[pipeline.programs.len() as u32]);
            pipeline.programs.iter().for_each(|program| self.environment(&mut file, pipeline, program));
            file.add(if pipeline.has(Stage::Compute) { vec![0; 24] } else { self.key() });
        }
        file.0
    }

    fn environment(self, file: &mut Bytes, pipeline: &Pipeline, program: &GuestProgram) {
        let (constants, bytes) = (constants(program), program.code.len() as u32);
        let values = constants.len() as u64;
        let layouts: [&[u64]; 4] = [&[1, values], &[1, 1, values], &[1, 1, values, 0], &[1, 1, 1, values, 0]];
        let [x, y, z, shared_bytes, local_bytes] = launch_words(pipeline);
        file.longs(&[bytes.into()]).longs(layouts[self.counts - 2]).words(&[
            local_bytes,
            2,
            0x130,
            0x130,
            0x130 + bytes - 8,
        ]);
        if self.counts > 2 {
            file.words(&[0]);
        }
        file.words(&[(program.stage as u32 + 6) % 7]).add(&program.code).words(&[HANDLE, 3]);
        if self.counts == 5 {
            file.words(&[HANDLE]).add([2]);
        }
        if self.counts > 2 {
            file.words(&[HANDLE, 58]);
        }
        constants.into_iter().for_each(|[slot, offset, value]| _ = file.words(&[offset, slot, value]));
        match program.stage {
            Stage::Compute => file.words(&[x, y, z, shared_bytes]),
            Stage::Geometry => file.add(&program.code[..80]).add([0; 32]),
            _ => file.add(&program.code[..80]),
        };
    }

    fn key(self) -> Vec<u8> {
        let mut key = new();
        key.add([0xaa; 48]);
        if self.key_bytes == 624 {
            return key.words(&[1 << 1 | 3 << 2 | 1 << 6]).pad_to(624).done();
        }
        key.words(&[
            1 << 6 | 1 << 7 | 2 << 8 | 1 << 10 | 3 << 24,
            4 << 1 | 1 << 4 | 1 << 5 | 0x13 << 6 | 1 << 11,
            0xe4,
        ]);
        key.set(112, &[1 | 1 << 2 | 1 << 5, 1 << 27 | 3 << 29, 0xf | 4 << 10 | 5 << 15 | 1 << 30]);
        key.set(156, &[1 | 2 << 1 | 12 << 6 | 3 << 20 | 0xf << 23])
            .set(412, &[40])
            .set(472, &[0, 2, 8])
            .set(520, &[0x1d1c]);
        if self.key_bytes == 1056 {
            key.0.splice(64..64, [0x55; 8]);
        }
        key.0.resize(self.key_bytes, 0);
        key.0
    }
}

pub fn skyline(pipelines: &[&Pipeline]) -> Vec<u8> {
    let mut key = new();
    key.set(
        52,
        &[
            (0x13 - 0xa) | 3 << 5 | 1 << 10 | 2 << 19 | 1 << 21 | 1 << 25 | 3 << 27,
            2 << 8 | 7 << 13 | 4 << 16 | 1 << 19,
        ],
    );
    key.set(76, &[2 | 12 << 7 | 0xf << 21 | 3 << 27])
        .set(200, &[0xe4, 0, 1])
        .set(372, &[0xf | 6 << 8 | 7 << 16, 1 << 5]);
    key.set(440, &[40]).set(468 + 0x1c * 4, &[8 | 1 << 31, 8 | 1 << 16 | 1 << 31]).pad_to(1496);

    let mut file = new();
    file.add("PCHE").words(&[3, pipelines.len() as u32]);
    for pipeline in pipelines {
        let (mut values, mut stages) = (new(), new());
        for stage in &Stage::ALL[..6] {
            let Some(program) = pipeline.programs.iter().find(|program| program.stage == *stage) else {
                stages.words(&[0, 0]);
                continue;
            };
            constants(program).iter().for_each(|word| _ = values.words(&[stage.host() as u32 - 1]).words(word));
            stages.words(&[0x130, program.code.len() as u32]).add(&program.code);
        }
        let body =
            new().words(&[1496, values.end() / 16, 1, 6]).add(&key.0).add(values.0).words(&[7, 3]).add(stages.0).done();
        file.longs(&[xxh64(&body, 0)]).words(&[body.len() as u32]).add(body);
    }
    file.0
}

/// A packed stream: 0 stores, 1 is Deflate and 2 is Brotli.
fn packed(compression: u8, data: &[u8]) -> Vec<u8> {
    let mut stream = vec![compression];
    match compression {
        0 => stream.extend(data),
        1 => flate2::write::DeflateEncoder::new(&mut stream, flate2::Compression::fast()).write_all(data).unwrap(),
        // One uncompressed meta-block, and an empty last one (RFC 7932, section 9.2).
        _ => stream.extend([&((data.len() as u32 - 1) << 4 | 1 << 20).to_le_bytes()[..3], data, &[3]].concat()),
    }
    stream
}

/// The four files of a cache, by name.
pub fn ryujinx(pipelines: &[&Pipeline], compression: u8) -> [(&'static str, Vec<u8>); 4] {
    let [mut guest_index, mut guest, mut shared_index, mut shared] = [new(), new(), new(), new()];
    guest_index.add("TOCG").words(&[0x1_0001]).pad_to(32);
    shared_index.add("TOCS").words(&[0x1_0002, 7353]).pad_to(32);
    for pipeline in pipelines {
        let mut entry = new();
        entry.words(&[pipeline.programs.iter().map(|program| 1 << program.stage as u32).sum::<u32>() & 0x3f]);
        for program in &pipeline.programs {
            entry.words(&[(guest_index.end() - 32) / 16]);
            guest_index.words(&[guest.end(), program.code.len() as u32, literals(program).len() as u32, 0]);
            guest.add(literals(program)).add(packed(compression, &program.code));
        }
        ryujinx_state(&mut entry, pipeline);
        shared_index.longs(&[shared.end().into()]);
        shared.add(packed(compression, &entry.0));
    }
    [("shared.toc", shared_index.0), ("shared.data", shared.0), ("guest.toc", guest_index.0), ("guest.data", guest.0)]
}

fn ryujinx_state(entry: &mut Bytes, pipeline: &Pipeline) {
    let tagged = |tag: &str, body: &mut Bytes| new().add(tag).words(&[body.end()]).add(&body.0).done();
    if pipeline.has(Stage::Compute) {
        let [x, y, z, shared_bytes, local_bytes] = launch_words(pipeline);
        entry.words(&[16]).add([1]).add(tagged("COMS", new().words(&[x, y, z, local_bytes, shared_bytes, 0])));
        entry.add([1]).words(&[3]).add([0]);
    } else {
        let mut graphics = new();
        graphics.words(&[1, 3, 0x201, 0x0101_0000, 0, 0, 1, 0x204, 0, 0x100]).set(68, &[2 << 16, 0, 1 << 24]);
        let mut host = new();
        host.words(&[1, 1, 0, 10]).set(44, &[1, 49]).set(60, &[1]).set(80, &[1, 5, 0x4303, 1, 2, 1]).set(412, &[0xf]);
        host.set(444, &[2, 0, 0, 1, 0, 2, 12, 0, 20]).set(960, &[3]).set(988, &[1, 40, 0]).set(1348, &[1, 0x203]);
        host.set(1416, &[0x900, 0x405, 1]).set(1440, &[3]).pad_to(1456);
        entry.words(&[8 | 16]).add([0]).add(tagged("GFXS", &mut graphics)).add([0x11]).words(&[3, 3]);
        entry.add([1]).add(tagged("PGPS", &mut host)).add([1, 0]).add(tagged("TFBD", new().words(&[0, 8, 2, 0x1d1c])));
    }
    entry.add([5, 0]);
    for stage in 0..5 {
        entry.add(tagged("TEXK", new().words(&[stage, 8, u32::MAX])));
        entry.add(tagged("TEXS", new().words(&[7, 0x0f | 4 << 7]).add([0, 5, 1, 0])));
    }
    entry.add([1, 0]).add(tagged("TEXK", new().words(&[0, 8, 3]))).words(&[4]);
}
