use std::collections::BTreeMap;
use std::fs::{self, File};

use heaviside_recompiler::isa;
use heaviside_tools::formats::Pipeline;
use serde_json::{Value, json};

use crate::files::caches::{self, Yuzu};
use crate::files::{self, SAMPLES, sample};
use crate::{Folder, Run, SAMPLE_SUITE, heaviside, run};

pub const SAMPLES_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples");

/// Dumps to the folder `out`.
pub fn dump(folder: &Folder, arguments: &[&str]) -> Run {
    run(&[&["dump", "-o", &folder.path("out")], arguments].concat())
}

/// The files under a folder, by relative path.
fn files_in(root: &str) -> BTreeMap<String, Vec<u8>> {
    let paths =
        walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    paths.map(|path| (path.strip_prefix(root).unwrap().display().to_string(), fs::read(path).unwrap())).collect()
}

fn text(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path(&format!("out/{name}"))).unwrap()
}

fn reflection(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&text(folder, name)).unwrap()
}

fn assembled(folder: &Folder, name: &str, text: &str) -> String {
    folder.write(name, isa::assemble(text).unwrap().code)
}

#[test]
fn the_samples_give_every_kind_of_output() {
    let folder = Folder::new();
    dump(&folder, &[SAMPLES_FOLDER, "--validate", "--emit", "asm,ir,spv,spvasm,json,dot,glsl,msl,html"])
        .assert_ends(0, "4 translated, 0 failed");
    assert_eq!(files_in(&folder.path("out")).len(), 4 * 9 + 1);
    for (extension, word) in [
        ("asm", ".stage geometry"),
        ("ir", "Loop"),
        ("spvasm", "OpEmitVertex"),
        ("json", "\"constant_buffer\""),
        ("dot", "b0 -> b1;"),
        ("glsl", "EmitVertex();"),
    ] {
        assert!(text(&folder, &format!("particles.geom.geometry.{extension}")).contains(word), "{extension}");
    }
    assert!(text(&folder, "histogram.comp.compute.msl").contains("kernel void"));
}

#[test]
fn a_suite_gives_the_modules_that_the_library_does_every_time() {
    let folder = Folder::new();
    let modules: usize =
        SAMPLES.iter().map(|it| it.programs.chunk_by(|a, b| a.stage.host() == b.stage.host()).count()).sum();
    dump(&folder, &[SAMPLE_SUITE]).assert_ends(0, &format!("{modules} translated, 0 failed"));
    let written = files_in(&folder.path("out"));
    assert_eq!(written.len(), modules);

    let profile = heaviside_tools::profile::ProfileArg::default().without_device();
    for entry in heaviside_tools::suite::Suite::open(SAMPLE_SUITE.as_ref()).unwrap() {
        let case = entry.unwrap().case().unwrap();
        for stage in case.first_pipeline().translate(&mut Default::default(), &profile).unwrap() {
            let name = format!("sample/{}.{}.spv", case.name, stage.stage);
            assert!(written[&name] == heaviside_tools::spirv::to_bytes(&stage.spirv), "{name}");
        }
    }
}

#[test]
fn one_bad_file_never_stops_a_folder() {
    let folder = Folder::new();
    let pipeline = sample("1d_lod");
    let module = files::dksh(pipeline);
    folder.write("a.dksh", &module[..300]);
    folder.write("b.dksh", &module);
    folder.write("b.bnsh", files::bnsh(&[pipeline]));
    folder.write("empty", []);
    folder.write("noise", [0xff; 64]);
    folder.write("notes.txt", "Dumped on Tuesday.\r\n");
    folder.write("strato", caches::skyline(&[pipeline]));
    folder.write("vulkan.bin", Yuzu::LAST.file(&[pipeline]));
    for _ in 0..2 {
        let run = dump(&folder, &[&folder.path("")]);
        run.assert_ends(1, "8 translated, 3 failed");
        run.assert_refused(1, "a.dksh: code section");
        run.assert_refused(1, "noise: magic number");
        assert_eq!(files_in(&folder.path("out")).len(), 8);
    }
    dump(&folder, &[&folder.path("notes.txt")]).assert_refused(1, "notes.txt: it is a text file");
    dump(&folder, &[&folder.path("missing")]).assert_refused(1, "missing");
    dump(&folder, &[&folder.path("b.dksh"), "--emit", "wasm"]).assert_refused(2, "wasm");
}

#[test]
fn an_error_shows_the_instruction_and_spares_the_other_stages() {
    let folder = Folder::new();
    let vertex = assembled(&folder, "v.bin", ".stage vertex; AST.128 a[0x70], R0; EXIT");
    let fragment = assembled(&folder, "f.bin", ".stage fragment; MOV R0, R1; EXIT");
    dump(&folder, &[&vertex, &fragment]).assert_ends(0, "2 translated, 0 failed");

    assembled(&folder, "f.bin", ".stage fragment; MOV R0, R1; .word 0xffff000000000000; EXIT");
    let run = dump(&folder, &[&vertex, &fragment]);
    run.assert_ends(1, "1 translated, 1 failed");
    run.assert_refused(1, "f.bin: fragment program at 0x60");
    run.assert_refused(
        1,
        "    /*0058*/      MOV R0, R1\n  > /*0060*/      .word 0xffff000000000000\n    /*0068*/      EXIT",
    );
    assert_eq!(files_in(&folder.path("out")).into_keys().collect::<Vec<_>>(), ["v.vertex.spv"]);
}

#[test]
fn programs_given_together_form_a_pipeline() {
    let folder = Folder::new();
    let first = assembled(&folder, "a.bin", ".stage vertex; AST.128 a[0x70], R0; EXIT");
    let second = assembled(&folder, "b.bin", ".stage vertex; MOV R0, c[3][0]; AST a[0x80], R0; EXIT");
    let pixel = assembled(&folder, "p.bin", ".stage fragment; IPA.CONSTANT R0, a[0x80]; MOV R1, c[3][0]; EXIT");
    let binding = || reflection(&folder, "p.fragment.json")["descriptors"][0]["point"]["binding"].clone();

    for arguments in [&[&*pixel, &second, &first][..], &[&first, &second, &pixel, "--pipeline"]] {
        dump(&folder, &[arguments, &["--emit", "json", "--validate"]].concat())
            .assert_ends(0, "2 translated, 0 failed");
        let outputs = reflection(&folder, "b.vertex.json")["outputs"].as_array().unwrap().clone();
        assert!(outputs.contains(&json!(0x70)) && outputs.contains(&json!(0x80)), "{outputs:?}");
        assert_eq!(binding(), 1);
    }
    dump(&folder, &[&first, &second, &pixel, "--emit", "json", "--separate"]).assert_ends(0, "3 translated, 0 failed");
    assert_eq!(binding(), 0);
    dump(&folder, &[&pixel, &pixel, "--pipeline"]).assert_refused(1, "more than one fragment program");
}

#[test]
fn yuzus_dumps_are_joined_by_the_hash_in_their_names() {
    let folder = Folder::new();
    for (tag, program) in ["VA", "VB", "FS"].into_iter().zip(&sample("dual").programs) {
        folder.write(&format!("00000000000000aa_{tag}_00000000000000bb.ash"), &program.code[80..]);
    }
    dump(&folder, &[&folder.path(""), "--validate", "--driver", "deko3d"]).assert_ends(0, "2 translated, 0 failed");
}

#[test]
fn state_and_flags_reach_the_module() {
    let folder = Folder::new();
    let pixel = assembled(&folder, "p.bin", ".stage fragment; TLD.1D.LZ R0, R4, RZ, 0x8, 0xf; EXIT");
    let state =
        json!({"early_z": true, "targets": ["uint"], "textures": [{"offset": 32, "facts": {"shape": "buffer"}}]});
    let state = folder.write("state.json", format!("\u{feff}{state:#}\r\n"));
    dump(&folder, &[&pixel, "--state", &state, "--emit", "spvasm", "--debug-names"])
        .assert_ends(0, "1 translated, 0 failed");
    let module = text(&folder, "p.fragment.spvasm");
    assert!(["EarlyFragmentTests", " Buffer ", "OpLine"].iter().all(|word| module.contains(word)), "{module}");

    for (state, cause) in [("{\"early\": true}", "early: there is no such field"), ("{\"topology\": 1}", "topology: ")]
    {
        dump(&folder, &[&pixel, "--state", &folder.write("state.json", state)]).assert_refused(2, cause);
    }

    let broadcast = assembled(&folder, "one.bin", ".stage fragment; .multiple_targets 0; EXIT");
    dump(&folder, &[&broadcast, "--emit", "json"]).assert_ends(0, "1 translated, 0 failed");
    assert_eq!(reflection(&folder, "one.fragment.json")["color_components"], 0xf);

    let compute = assembled(&folder, "c.bin", "S2R R0, SR_TID.Y; STS [R0], R0; EXIT");
    let inferred = dump(&folder, &[&compute, "--emit", "spvasm"]);
    assert!(
        inferred.stderr.contains("workgroup size of 8,8,1")
            && text(&folder, "c.compute.spvasm").contains("LocalSize 8 8 1")
    );
    let given = dump(&folder, &[&compute, "--emit", "spvasm", "--local-size", "4,2"]);
    assert!(!given.stderr.contains("workgroup") && text(&folder, "c.compute.spvasm").contains("LocalSize 4 2 1"));
}

#[test]
fn a_jump_table_can_be_supplied() {
    let folder = Folder::new();
    let text =
        "S2R R0, SR_TID.X; IMNMX.U32 R0, R0, 1, PT; SHL R0, R0, 2; LDC R0, c[1][R0]; BRX R0, 0; a: EXIT; b: EXIT";
    let (code, assembly) = (assembled(&folder, "jump.bin", text), isa::assemble(text).unwrap());
    dump(&folder, &[&code]).assert_refused(1, "--constants 1=FILE");
    let table = folder.write("table", ["a", "b"].map(|label| assembly.label(label).unwrap().to_le_bytes()).concat());
    dump(&folder, &[&code, "--constants", &format!("1={table}")]).assert_ends(0, "1 translated, 0 failed");
}

#[test]
fn standard_input_is_a_file_like_any_other() {
    let folder = Folder::new();
    let input = File::open(folder.write("cache", Yuzu::LAST.file(&[sample("1d_lod")]))).unwrap();
    Run::of(heaviside(&["dump", "-", "-o", &folder.path("out")]).stdin(input)).assert_ends(0, "2 translated, 0 failed");
    assert_eq!(
        files_in(&folder.path("out")).into_keys().collect::<Vec<_>>(),
        ["stdin/0.fragment.spv", "stdin/0.vertex.spv"]
    );
}

/// A suite whose cases have these names and do nothing.
pub fn suite_of_names(folder: &Folder, names: &[&str]) -> String {
    use base64::Engine;
    let code = base64::prelude::BASE64_STANDARD.encode(isa::assemble("EXIT").unwrap().code);
    let case =
        |name| json!({"name": name, "programs": {"compute": {"code": code, "local_size": [1, 1, 1]}}, "steps": []});
    folder.write("s.jsonl", names.iter().map(|name| format!("{}\n", case(name))).collect::<String>())
}

#[test]
fn names_from_a_file_stay_inside_the_folder_and_apart() {
    let folder = Folder::new();
    let long = "x".repeat(5000);
    let names = ["../../up", &folder.path("absolute"), "same", "same", "SAME", "", "", "a\0b", &long];
    dump(&folder, &[&suite_of_names(&folder, &names)]).assert_ends(0, "9 translated, 0 failed");
    let (inside, outside): (Vec<_>, Vec<_>) =
        files_in(&folder.path("")).into_keys().partition(|path| path.starts_with("out/"));
    assert_eq!((inside.len(), outside), (9, vec!["s.jsonl".to_owned()]));
}

#[test]
fn diff_tells_which_programs_changed_and_by_how_much() {
    let folder = Folder::new();
    let [a, b] = ["a", "b"].map(|name| folder.path(name));
    let write = |output: &str, pipelines: &[&Pipeline], flags: &[&str]| {
        let input = folder.write("vulkan.bin", Yuzu::LAST.file(pipelines));
        assert_eq!(run(&[&["dump", &input, "--emit", "spv,asm,html", "-o", output], flags].concat()).status, Some(0));
    };
    [&a, &b].into_iter().for_each(|output| write(output, &[sample("1d_lod")], &[]));
    run(&["diff", &a, &b]).assert_ends(0, "2 same, 0 changed, 0 added, 0 removed");

    write(&b, &[sample("1d_lod"), sample("isa/MOV")], &["--debug-names"]);
    let forward = run(&["diff", &a, &b]);
    forward.assert_ends(1, "0 same, 2 changed, 1 added, 0 removed");
    assert!(
        forward.stdout.starts_with("changed  vulkan/0.fragment: spv ") && forward.stdout.contains(" instructions (+")
    );
    let backward = run(&["diff", &b, &a, "--json"]);
    let lines: Vec<Value> = backward.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines[0]["spirv_instructions"][0].as_u64() > lines[0]["spirv_instructions"][1].as_u64());
    assert_eq!((&lines[2]["name"], &lines[2]["verdict"]), (&json!("vulkan/1.compute"), &json!("removed")));
    run(&["diff", &a, &folder.path("missing")]).assert_refused(1, "missing is not a folder");
}
