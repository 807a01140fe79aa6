//! `heaviside cache`, and `replay --cache`.

use std::fs;

use heaviside::PipelineRecord;
use heaviside::cache::CacheFile;
use heaviside_recompiler::{Stage, TextureType};
use heaviside_tools::formats::Pipeline;
use serde_json::Value;

use crate::files::caches::{self, Yuzu, assert_state};
use crate::files::{self, SAMPLES, sample};
use crate::{Folder, SAMPLE_SUITE, run};

fn pipelines() -> [&'static Pipeline; 4] {
    ["dual", "tess", "geometry", "sort_passes"].map(sample)
}

fn records(cache: &str) -> Vec<PipelineRecord> {
    CacheFile::open(cache.as_ref()).unwrap().into_records().unwrap().map(|(_, record)| record.unwrap()).collect()
}

#[track_caller]
fn json(arguments: &[&str]) -> Value {
    let run = run(&[&["cache"], arguments, &["--json"]].concat());
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:#?}"))
}

fn imported(folder: &Folder, name: &str, pipelines: &[&Pipeline]) -> String {
    let (cache, input) = (folder.path(name), folder.write("vulkan.bin", Yuzu::LAST.file(pipelines)));
    assert_eq!(json(&["import", &cache, &input])["added"], pipelines.len());
    cache
}

#[test]
fn a_second_replay_compiles_nothing_at_a_draw_under_any_profile() {
    let folder = Folder::new();
    let cache = folder.path("new/title.db");
    let replay = |more: &[&str]| {
        let results = folder.path("results");
        let arguments = ["replay", SAMPLE_SUITE, "--filter", "^scenes", "--cache", &cache, "--json", &results];
        let run = run(&[&arguments, more].concat());
        assert_eq!(run.status, Some(0), "{run:#?}");
        let passed: Vec<_> = folder.json_lines("results").into_iter().filter(|it| it["verdict"] == "pass").collect();
        (passed.len(), passed.iter().map(|it| it["cache"]["compiled_at_draw"].as_u64().unwrap()).sum::<u64>())
    };
    let (passed, compiled) = replay(&["-j2"]);
    assert!(passed > 3 && compiled >= passed as u64);
    assert_eq!(replay(&["--validate"]), (passed, 0));
    assert_eq!(replay(&["--profile", "radv", "--libraries"]), (passed, 0));
    assert_eq!(replay(&["--profile", "minimal", "--exact-floats"]).1, 0);
}

#[test]
fn each_emulators_cache_is_imported_and_only_read() {
    let folder = Folder::new();
    let eden = Yuzu { version: 18, key_bytes: 1056, ..Yuzu::LAST };
    let sources = [
        vec![("vulkan.bin", Yuzu::LAST.file(&pipelines()))],
        vec![("vulkan.bin", eden.file(&pipelines()))],
        vec![("vulkan.bin", Yuzu { counts: 5, ..Yuzu::LAST }.file(&pipelines()))],
        caches::ryujinx(&pipelines(), 2).to_vec(),
        vec![("0100000000010000", caches::skyline(&pipelines()[..3]))],
    ];
    for (number, files) in sources.iter().enumerate() {
        let (source, cache) = (folder.path(&number.to_string()), folder.path(&format!("{number}/title.db")));
        fs::create_dir(&source).unwrap();
        let paths: Vec<_> =
            files.iter().map(|(name, bytes)| folder.write(&format!("{number}/{name}"), bytes)).collect();
        let count = if number == 4 { 3 } else { 4 };
        run(&["cache", "import", &cache, &source])
            .assert_ends(0, &format!("{count} imported, 0 already there, 0 skipped"));
        run(&["cache", "import", &cache, &source])
            .assert_ends(0, &format!("0 imported, {count} already there, 0 skipped"));
        run(&["cache", "verify", &cache]).assert_ends(0, &format!("{count} translated, 0 incomplete, 0 failed"));
        assert!(paths.iter().zip(files).all(|(path, (_, bytes))| fs::read(path).unwrap() == *bytes));

        let first = records(&cache).remove(0);
        assert_eq!(
            first.programs.iter().map(|it| it.stage).collect::<Vec<_>>(),
            [Stage::VertexA, Stage::Vertex, Stage::Fragment]
        );
        assert_state(&Pipeline { state: first.state, fixed: Some(Box::new(first.fixed)), ..Pipeline::default() });
    }
}

#[test]
fn an_import_of_several_transactions_keeps_every_pipeline_in_order() {
    const COUNT: u32 = 2100;
    let sized = |shared_bytes| {
        let mut pipeline = sample("isa/MOV").clone();
        pipeline.state.launch.shared_bytes = shared_bytes;
        pipeline
    };
    let (folder, pipelines) = (Folder::new(), (0..COUNT).map(sized).collect::<Vec<_>>());
    let cache = imported(&folder, "title.db", &pipelines.iter().collect::<Vec<_>>());
    assert!(records(&cache).iter().map(|record| record.state.launch.shared_bytes).eq(0..COUNT));
}

#[test]
fn an_import_says_what_it_assumed_and_skipped() {
    let folder = Folder::new();
    let textured = SAMPLES.iter().find(|it| it.name.starts_with("scenes/texture/")).unwrap();
    let mut untranslatable = sample("sort_passes").clone();
    untranslatable.programs[0].code[8..16].fill(0xff);
    let whole = Yuzu::LAST.file(&[textured, &untranslatable, sample("tess")]);
    let (cache, input) = (folder.path("title.db"), folder.write("vulkan.bin", &whole[..whole.len() - 2000]));

    let import = run(&["cache", "import", &cache, &input, &folder.path("absent")]);
    import.assert_ends(1, "2 imported, 0 already there, 2 skipped");
    for words in ["for 1: some textures are unknown", "for 1: a program cannot be translated yet", "record 2 at"] {
        assert!(import.stdout.contains(words), "{import:#?}");
    }
    let shapes: Vec<Option<TextureType>> = records(&cache)[0].textures.iter().map(|it| it.facts.shape).collect();
    assert!(!shapes.is_empty() && !shapes.contains(&None));
    run(&["cache", "verify", &cache]).assert_ends(1, "1 translated, 0 incomplete, 1 failed");
    assert_eq!(json(&["prune", &cache, "--failing"])["removed"], 1);
    run(&["cache", "verify", &cache]).assert_ends(0, "1 translated, 0 incomplete, 0 failed");
}

#[test]
fn wrong_arguments_change_no_file() {
    let folder = Folder::new();
    let (cache, theirs, absent) =
        (imported(&folder, "title.db", &pipelines()), folder.path("vulkan.bin"), folder.path("absent"));
    let before = [&cache, &theirs].map(|path| fs::read(path).unwrap());
    run(&["cache", "import", &theirs, &cache]).assert_refused(1, "it is a yuzu cache, not a Heaviside cache");
    let program = folder.write("program.bin", files::nvn_pair(sample("sort_passes"), 0));
    run(&["cache", "import", &program, &cache]).assert_refused(1, "it is NVN code and control sections, not");
    run(&["cache", "merge", &cache, &theirs]).assert_ends(1, "0 merged, 0 already there, 1 skipped");
    for command in ["info", "verify", "warm", "prune"] {
        run(&["cache", command, &absent]).assert_refused(1, "No such file");
        run(&["cache", command, &theirs]).assert_refused(1, "not a Heaviside cache");
    }
    run(&["cache", "merge", &cache]).assert_refused(2, "OTHER");
    assert_eq!([&cache, &theirs].map(|path| fs::read(path).unwrap()), before);
    assert!(!fs::exists(absent).unwrap());
}

#[test]
fn caches_are_merged_dumped_warmed_and_pruned() {
    let folder = Folder::new();
    let (first, second) =
        (imported(&folder, "first", &pipelines()[..2]), imported(&folder, "second", &pipelines()[1..]));
    let cache = folder.path("title.db");
    run(&["cache", "merge", &cache, &first, &second]).assert_ends(0, "4 merged, 1 already there, 0 skipped");
    assert_eq!(records(&cache), [records(&first), records(&second).split_off(1)].concat());

    let stages = pipelines().iter().flat_map(|it| &it.programs).filter(|it| it.stage != Stage::VertexA).count();
    let dump = run(&["dump", &cache, "-o", &folder.path("out")]);
    dump.assert_ends(0, &format!("{stages} translated, 0 failed"));
    assert!(!dump.stderr.contains("assumed"), "{dump:#?}");

    assert_eq!(json(&["prune", &cache, "--keep", "1", "--dry-run"])["removed"], 3);
    assert_eq!(json(&["prune", &cache, "--unused-for", "1"])["kept"], 4);
    let before = json(&["info", &cache]);
    assert_eq!(json(&["prune", &cache, "--keep", "1"])["removed"], 3);
    let after = json(&["info", &cache]);
    assert_eq!([&before["pipelines"], &after["pipelines"], &after["programs"]], [4, 1, 3]);

    let drawn = folder.path("drawn.db");
    let count = json(&["import", &drawn, SAMPLE_SUITE])["added"].clone();
    for (profile, was) in [("nvidia", "absent"), ("minimal", "loaded")] {
        let warmed = json(&["warm", &drawn, "--profile", profile]);
        assert!(warmed["total"] == count && warmed["ready"].as_u64() > Some(5), "{warmed}");
        assert_eq!(warmed["driver_file_was"], was);
    }
    assert_eq!(json(&["prune", &drawn, "--driver-files"])["driver_files_removed"], 1);
    assert_eq!(json(&["info", &drawn])["pipelines"], count);
}

#[test]
fn verify_finds_corruption_and_repairs_only_when_asked() {
    let folder = Folder::new();
    let cache = imported(&folder, "title.db", &pipelines());
    let damaged = [&[0; 16], &fs::read(&cache).unwrap()[16..]].concat();
    fs::write(&cache, &damaged).unwrap();
    run(&["cache", "verify", &cache]).assert_ends(1, "--repair moves it aside and salvages what can be read");
    assert_eq!(fs::read(&cache).unwrap(), damaged);
    run(&["cache", "verify", &cache, "--repair"]).assert_ends(0, "4 translated, 0 incomplete, 0 failed");
    assert_eq!(fs::read(cache + ".corrupt-1").unwrap(), damaged);
}
