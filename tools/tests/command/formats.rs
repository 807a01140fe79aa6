//! Each format gives back what was written to it, and damage gives an error that names the file and the field.

use std::path::Path;

use heaviside_recompiler::{
    Compiler, ComponentType, ConstantAddress, Conventions, Handle, InputTopology, Interpolation, Stage, TessDomain,
    TessOutput, TessSpacing, Tessellation, TextureType, TextureUse,
};
use heaviside_tools::formats::{GuestProgram, Hints, Pipeline, Reader, Source};
use xxhash_rust::xxh64::xxh64;

use crate::files::caches::{self, Yuzu, assert_state};
use crate::files::{self, Bytes, SAMPLES, literals, sample};
use crate::{Folder, run};

/// The pipelines of a file, and the errors among them.
fn read(source: Source) -> (Vec<Pipeline>, Vec<String>) {
    let items = Reader::new(source, &Hints::default()).map_or_else(|error| vec![Err(error)], Iterator::collect);
    let errors = items.iter().filter_map(|item| item.as_ref().err().map(|error| format!("{error:#}"))).collect();
    (items.into_iter().flatten().collect(), errors)
}

fn read_bytes(bytes: &[u8]) -> (Vec<Pipeline>, Vec<String>) {
    read(Source::from_bytes("game.bin", bytes.to_vec()))
}

fn read_path(path: &str) -> (Vec<Pipeline>, Vec<String>) {
    read(Source::open(Path::new(path)).unwrap())
}

#[track_caller]
fn whole((pipelines, errors): (Vec<Pipeline>, Vec<String>)) -> Vec<Pipeline> {
    assert_eq!(errors, [""; 0]);
    pipelines
}

/// Padding may follow the code.
#[track_caller]
fn assert_programs(read: &[Pipeline], written: &[&Pipeline]) {
    let programs: Vec<&GuestProgram> = read.iter().flat_map(|pipeline| &pipeline.programs).collect();
    let expected: Vec<&GuestProgram> = written.iter().flat_map(|pipeline| &pipeline.programs).collect();
    assert_eq!(
        programs.iter().map(|it| it.stage).collect::<Vec<_>>(),
        expected.iter().map(|it| it.stage).collect::<Vec<_>>()
    );
    for (program, expected) in programs.into_iter().zip(expected) {
        assert!(program.code.starts_with(&expected.code), "the {} code differs", program.stage);
        assert_eq!(literals(program), literals(expected));
    }
    let launches = |pipeline: &Pipeline| pipeline.has(Stage::Compute).then_some(pipeline.state.launch);
    assert!(read.iter().filter_map(launches).eq(written.iter().copied().filter_map(launches)));
}

/// The facts of the texture that [`caches`] gives each program.
#[track_caller]
fn assert_texture(pipeline: &Pipeline, components: ComponentType) {
    let texture = TextureUse { handle: Handle::word(ConstantAddress::new(2, 0x20)), storage: false };
    for program in &pipeline.programs {
        let facts = program.facts(&texture).unwrap();
        assert_eq!((facts.shape, facts.components), (Some(TextureType::D2Array), components));
        assert_eq!(program.conventions, Conventions::nvn(program.stage));
    }
}

/// Pipelines that have all the stages between them, a compute one last.
fn mixed() -> [&'static Pipeline; 4] {
    ["dual", "tess", "geometry", "sort_passes"].map(sample)
}

#[test]
fn dksh_holds_several_programs() {
    assert!(mixed().iter().flat_map(|pipeline| &pipeline.programs).any(|program| !literals(program).is_empty()));
    for pipeline in mixed() {
        assert_programs(&whole(read_bytes(&files::dksh(pipeline))), &[pipeline]);
    }
    let read = whole(read_bytes(&files::dksh(sample("tess"))));
    let mode = Tessellation { domain: TessDomain::Quads, spacing: TessSpacing::FractionalOdd, output: TessOutput::Ccw };
    assert_eq!((read[2].state.tessellation, read[3].state.early_z), (mode, true));
    assert_eq!(read[3].programs[0].conventions, Conventions::deko3d(Stage::Fragment));
}

#[test]
fn nvn_sections_are_found_in_each_container() {
    let [material, compute] = ["material", "sort_passes"].map(sample);
    assert_programs(&whole(read_bytes(&files::nvn_table(material))), &[material]);
    assert_programs(&whole(read_bytes(&files::nvn_pair(compute, 0))), &[compute]);

    let mut fragment = Pipeline { programs: vec![material.programs[1].clone()], ..Pipeline::default() };
    fragment.programs[0].constants.set_buffer(1, b"literals");
    let fragment = &fragment;
    let (code, control) = files::nvn(fragment, 0);
    for (code_name, control_name) in [("a.code", "a.control"), ("a_Bytecode.bin", "a_control.bin"), ("a.bin", "a.ctrl")]
    {
        let folder = Folder::new();
        folder.write(control_name, &control);
        assert_programs(&whole(read_path(&folder.write(code_name, &code))), &[fragment]);
    }

    let alone = whole(read_bytes(&code)).remove(0);
    assert!(literals(&alone.programs[0]).starts_with(&literals(&fragment.programs[0])));
    assert!(alone.notes[0].contains("no control section"));

    let folder = Folder::new();
    let (code, control) = (folder.write("one", code), folder.write("two", control));
    let together = run(&["dump", &control, &code, "-o", &folder.path("out")]);
    together.assert_ends(0, "1 translated, 0 failed");
    assert!(!together.stderr.contains("no control section"), "{together:#?}");
    for (path, field) in [(&code, "one: constant data"), (&control, "two: control section")] {
        let bytes = std::fs::read(path).unwrap();
        std::fs::write(path, &bytes[..bytes.len() - 256]).unwrap();
        run(&["dump", &control, &code, "-o", &folder.path("out")]).assert_refused(1, field);
    }
    run(&["dump", &control, "-o", &folder.path("out")]).assert_refused(1, "give the code section with it");
}

#[test]
fn bnsh_is_read_alone_and_inside_bfsha() {
    let pipelines = &mixed()[1..];
    assert_programs(&whole(read_bytes(&files::bnsh(pipelines))), pipelines);
    let read = whole(read_bytes(&files::bfsha(&[files::bnsh(&pipelines[..2]), files::bnsh(&pipelines[2..])])));
    assert_programs(&read, pipelines);
    assert_eq!(read.iter().map(|pipeline| pipeline.name.as_str()).collect::<Vec<_>>(), ["0/0", "0/1", "1/0"]);
}

#[test]
fn each_version_of_yuzus_cache_is_read() {
    let layouts = [
        (5, 2, 1000),
        (6, 3, 1016),
        (8, 3, 1024),
        (10, 4, 1032),
        (11, 4, 1032),
        (11, 5, 1032),
        (12, 4, 1032),
        (12, 4, 1048),
        (17, 4, 1048),
        (18, 4, 1056),
        (10, 4, 624),
        (15, 4, 624),
    ];
    for (version, counts, key_bytes) in layouts {
        let layout = Yuzu { version, counts, key_bytes };
        for pipelines in [&mixed()[..], &mixed()[..1], &[mixed()[3], mixed()[2]]] {
            let read = whole(read_bytes(&layout.file(pipelines)));
            assert_programs(&read, pipelines);
            assert_texture(&read[0], if version >= 11 { ComponentType::Uint } else { ComponentType::Float });
            let graphics = read.iter().find(|pipeline| !pipeline.has(Stage::Compute)).unwrap();
            match key_bytes {
                624 => assert_eq!((graphics.state.topology, graphics.state.early_z), (InputTopology::Lines, true)),
                1032.. => assert_state(graphics),
                _ => assert!(graphics.notes[0].contains("unknown layout"), "{layout:?}"),
            }
        }
    }
}

#[test]
fn skylines_cache_is_read() {
    let read = whole(read_bytes(&caches::skyline(&mixed()[..3])));
    assert_programs(&read, &mixed()[..3]);
    read.iter().for_each(assert_state);
    assert_texture(&read[0], ComponentType::Float);
}

#[test]
fn ryujinxs_cache_is_read_once_through_any_of_its_files() {
    for compression in 0..3 {
        let folder = Folder::new();
        let paths = caches::ryujinx(&mixed(), compression).map(|(name, bytes)| folder.write(name, bytes));
        let read = whole(read_path(&paths[0]));
        assert_programs(&read, &mixed());
        read[..3].iter().for_each(assert_state);
        read.iter().for_each(|pipeline| assert_texture(pipeline, ComponentType::Uint));

        let output = folder.path("out");
        for inputs in [&[folder.path("")][..], &paths[3..], &paths] {
            let inputs: Vec<&str> = inputs.iter().map(String::as_str).collect();
            run(&[&["dump", "-o", &output, "--filter", "^3$"], &inputs[..]].concat())
                .assert_ends(0, "1 translated, 0 failed");
        }
        paths[..2].iter().for_each(|path| std::fs::remove_file(path).unwrap());
        assert_eq!(whole(read_path(&paths[2])).len(), 11);
    }
}

#[test]
fn code_without_a_header_gets_the_stage_and_inputs_that_it_had() {
    for original in SAMPLES.iter().flat_map(|pipeline| &pipeline.programs) {
        let with_header = whole(read_bytes(&original.code)).remove(0).programs.remove(0);
        assert_eq!((with_header.stage, &with_header.code), (original.stage.host(), &original.code));

        let Some(header) = original.header() else { continue };
        let inferred = whole(read_bytes(&original.code[80..])).remove(0);
        let guess = inferred.programs[0].header().unwrap();
        assert_eq!(guess.stage(), header.stage());
        assert!(
            inferred.notes[0].contains("NVN") && inferred.notes[1].contains("inferred from the code that the stage")
        );
        for address in (0x80..0x280).step_by(4).filter(|&address| header.inputs().contains(address)) {
            assert!(guess.inputs().contains(address), "{} a[{address:#x}]", original.stage);
            assert!(original.stage != Stage::Fragment || guess.interpolation(address) == header.interpolation(address));
        }
    }
}

#[test]
fn names_and_flags_say_what_a_dump_does_not() {
    let [vertex, fragment] = [0, 1].map(|index| &sample("material").programs[index].code);
    for (name, stage) in
        [("00000000000000aa_VA_00000000000000bb.ash", Stage::VertexA), ("0100_bb_te.ASH", Stage::TessEval)]
    {
        assert_eq!(whole(read(Source::from_bytes(name, vertex[80..].to_vec())))[0].programs[0].stage, stage);
    }

    let hints = Hints { interpolation: Some(Interpolation::Flat), targets: Some(3), ..Hints::default() };
    let pipeline =
        Reader::new(Source::from_bytes("x", fragment[80..].to_vec()), &hints).unwrap().next().unwrap().unwrap();
    let header = pipeline.programs[0].header().unwrap();
    assert_eq!((header.interpolation(0x80), header.color_components()), (Some(Interpolation::Flat), 0xfff));
    assert!(!pipeline.notes.concat().contains("--targets"));

    let folder = Folder::new();
    ["Code", "Full"].into_iter().for_each(|name| std::fs::create_dir(folder.path(name)).unwrap());
    folder.write("Full/Shader0001.bin", fragment);
    assert_eq!(&whole(read_path(&folder.write("Code/Shader0001.bin", &fragment[80..])))[0].programs[0].code, fragment);
}

/// A small file of each container format.
fn containers() -> [(&'static str, Vec<u8>); 7] {
    let pipeline = sample("1d_lod");
    [
        ("dksh", files::dksh(pipeline)),
        ("pair", files::nvn_pair(pipeline, 1)),
        ("table", files::nvn_table(pipeline)),
        ("bnsh", files::bnsh(&[pipeline])),
        ("bfsha", files::bfsha(&[files::bnsh(&[pipeline])])),
        ("yuzu", Yuzu::LAST.file(&[pipeline])),
        ("skyline", caches::skyline(&[pipeline])),
    ]
}

#[test]
fn a_container_cut_at_any_byte_is_an_error() {
    for (format, bytes) in containers() {
        // yuzu's header alone is an empty cache.
        for length in (0..bytes.len()).filter(|&length| (format, length) != ("yuzu", 12)) {
            let (_, errors) = read_bytes(&bytes[..length]);
            assert!(errors.first().is_some_and(|error| error.starts_with("game.bin: ")), "{format} cut at {length}");
        }
    }
}

#[test]
fn ryujinxs_files_cut_at_any_byte_are_an_error() {
    let folder = Folder::new();
    for compression in 0..3 {
        let files = caches::ryujinx(&[sample("isa/MOV")], compression);
        let [index, ..] = files.each_ref().map(|(name, bytes)| folder.write(name, bytes));
        for (name, bytes) in &files {
            // The header alone is an empty cache.
            for length in (0..bytes.len()).filter(|&length| (*name, length) != ("shared.toc", 32)) {
                folder.write(name, &bytes[..length]);
                assert!(read_path(&index).1.concat().contains(name), "{name} cut at {length}");
            }
            folder.write(name, bytes);
        }
    }
}

#[test]
fn bare_code_cut_at_any_byte_fails_unless_only_padding_is_lost() {
    let mut compiler = Compiler::new();
    for (name, index) in [("1d_lod", 1), ("isa/MOV", 0)] {
        let original = &sample(name).programs[index];
        let extent = compiler.parse(original.stage, &mut &*original).unwrap().extent() as usize;
        for length in 0..extent {
            let (pipelines, _) = read_bytes(&original.code[..length]);
            let parsed = pipelines.first().map(|it| compiler.parse(it.programs[0].stage, &mut &it.programs[0]));
            assert!(parsed.is_none_or(|program| program.is_err()), "{name} cut at {length}");
        }
    }
}

#[test]
fn a_damaged_tail_keeps_the_records_before_it() {
    let pipelines = &mixed()[..3];
    for file in [Yuzu::LAST.file(pipelines), caches::skyline(pipelines)] {
        let (read, errors) = read_bytes(&file[..file.len() - 100]);
        assert_programs(&read, &pipelines[..2]);
        assert!(errors.len() == 1 && errors[0].contains("record 2 at"), "{errors:?}");
    }
}

#[test]
fn a_whole_record_with_a_wrong_value_hides_no_other() {
    const NO_TOPOLOGY: u8 = 15;
    let pipelines = &mixed()[..3];
    let mut yuzu = Yuzu::LAST.file(pipelines);
    yuzu[Yuzu::LAST.file(&pipelines[..1]).len() - Yuzu::LAST.key_bytes + 51] |= NO_TOPOLOGY;

    let (mut skyline, body) = (caches::skyline(pipelines), 24..caches::skyline(&pipelines[..1]).len());
    skyline[body.start + 16 + 52] |= NO_TOPOLOGY << 5;
    skyline[body.start + 16 + 53] |= NO_TOPOLOGY >> 3;
    let checksum = xxh64(&skyline[body], 0);
    skyline[12..20].copy_from_slice(&checksum.to_le_bytes());

    for file in [yuzu, skyline] {
        let (read, errors) = read_bytes(&file);
        assert_programs(&read, &pipelines[1..]);
        assert_eq!(errors, ["game.bin: record 0: pipeline key: topology: 15 is not one of its values"]);
    }
}

#[test]
fn a_field_out_of_range_is_named() {
    let files = containers();
    for (format, offset, field) in [
        ("dksh", 8, "control section"),
        ("dksh", 12, "code section"),
        ("dksh", 16, "program table"),
        ("dksh", 20, "program count"),
        ("dksh", 24, "program type"),
        ("dksh", 28, "entry offset"),
        ("dksh", 40, "constant data"),
        ("pair", 0, "code section"),
        ("table", 12, "code section"),
        ("table", 0x14, "control section version"),
        ("table", 0x708, "program: "),
        ("bnsh", 0x1c, "file size"),
        ("bnsh", 0x7c, "variation count"),
        ("bnsh", 0xd0, "binary program offset"),
        ("bnsh", 0x108, "code record offset"),
        ("yuzu", 8, "cache version"),
        ("yuzu", 12, "stage count"),
        ("yuzu", 16, "code size"),
        ("yuzu", 28, "texture type count"),
        ("yuzu", 40, "constant value count"),
        ("yuzu", 80, "stage: "),
        ("skyline", 8, "record count"),
        ("skyline", 20, "record size"),
        ("skyline", 24, "checksum"),
    ] {
        let file =
            Bytes(files.iter().find(|file| file.0 == format).unwrap().1.clone()).set(offset, &[0x7fff_fff8]).done();
        let errors = read_bytes(&file).1.concat();
        assert!(errors.starts_with("game.bin: ") && errors.contains(field), "{format} at {offset:#x}: {errors}");
    }
}

#[test]
fn no_word_of_a_container_can_make_it_panic_or_grow() {
    for (format, bytes) in containers() {
        for (offset, value) in (0..bytes.len() - 3).step_by(4).flat_map(|at| [(at, u32::MAX), (at, 0x101)]) {
            let (pipelines, _) = read_bytes(&Bytes(bytes.clone()).set(offset, &[value]).0);
            let read: usize = pipelines.iter().flat_map(|it| &it.programs).map(|program| program.code.len()).sum();
            assert!(read <= bytes.len() * 2, "{format} at {offset:#x}");
        }
    }
}
