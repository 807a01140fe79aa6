use std::fs::{self, File};
use std::io::BufReader;

use base64::prelude::{BASE64_STANDARD, Engine};
use heaviside_recompiler::{Traits, isa};
use heaviside_tools::replay::{Replayer, Settings, Validator, Verdict};
use heaviside_tools::suite::{Case, Suite};
use serde_json::{Value, json};

use crate::{Folder, SAMPLE_SUITE, run};

fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// A case that clears its target to green, and expects `green`.
fn cleared(name: &str, green: f32) -> Value {
    json!({"name": name, "programs": {}, "target": {"width": 2, "height": 3, "colors": ["R8G8B8A8_UNORM"]}, "steps": [
        {"op": "clear", "color": [0, 1, 0, 1]},
        {"op": "expect_pixels", "rect": [1, 1, 1, 2], "value": [0, green], "tolerance": 0.01},
    ]})
}

/// A case that keeps any device busy for days.
fn endless() -> Value {
    let code = base64(&isa::assemble("EXIT").unwrap().code);
    let steps = vec![json!({"op": "dispatch", "groups": [65535, 65535, 1]}); 1000];
    json!({"name": "endless", "programs": {"compute": {"code": code, "local_size": [1024, 1, 1]}}, "steps": steps})
}

fn suite(folder: &Folder, cases: &[Value]) -> String {
    folder.write("suite.jsonl", cases.iter().map(|case| format!("{case}\r\n\r\n")).collect::<String>())
}

fn replayer() -> Replayer {
    Replayer::new(&Settings { validate: true, exact_floats: true, ..Settings::default() }).unwrap()
}

#[test]
fn the_sample_suite_passes_in_this_process() {
    let mut replayer = replayer();
    let reports: Vec<_> =
        Suite::open(SAMPLE_SUITE.as_ref()).unwrap().map(|entry| replayer.run_entry(&entry.unwrap())).collect();
    let failures: Vec<_> = reports.iter().filter(|report| report.verdict != Verdict::Pass).collect();
    assert!(reports.len() > 30 && failures.is_empty(), "{failures:#?}");
}

#[test]
fn draws_pass_with_libraries_and_with_render_passes() {
    for mode in [&["--libraries"][..], &["--profile", "minimal"]] {
        run(&[&["replay", SAMPLE_SUITE, "--validate", "--filter", "dual|material|texture/1d"], mode].concat())
            .assert_ends(0, "3 passed, 0 failed, 0 unsupported");
    }
}

#[test]
fn a_missing_trait_is_unsupported_and_no_failure() {
    let arguments = ["replay", SAMPLE_SUITE, "--filter", "/tess/", "--profile", "minimal"];
    let lenient = run(&arguments);
    lenient.assert_ends(0, "0 passed, 0 failed, 1 unsupported");
    assert!(lenient.stdout.contains("tessellation"), "{lenient:#?}");
    run(&[&arguments[..], &["--deny-unsupported"]].concat()).assert_ends(1, "0 passed, 0 failed, 1 unsupported");
}

#[test]
fn results_come_in_order_with_the_step_and_the_difference() {
    let folder = Folder::new();
    let broken = json!({"name": "broken", "programs": {}, "steps": [{"op": "jump"}]});
    let suite = suite(&folder, &[cleared("right", 1.0), cleared("wrong", 0.5), broken]);
    for jobs in ["0", "3"] {
        run(&["replay", &suite, "--jobs", jobs, "--json", &folder.path("out")])
            .assert_ends(1, "1 passed, 2 failed, 0 unsupported");
        let reports = folder.json_lines("out");
        assert_eq!(reports[0], json!({"name": "right", "verdict": "pass", "detail": ""}));
        let detail = "step 1 (expect_pixels): 2 of 2 pixels differ: \
            at (1, 1) got (0, 1), wanted (0, 0.5); at (1, 2) got (0, 1), wanted (0, 0.5)";
        assert_eq!(reports[1], json!({"name": "wrong", "verdict": "fail", "detail": detail}));
        assert!(reports[2]["detail"].as_str().unwrap().contains("unknown variant `jump`"), "{}", reports[2]);
    }
}

#[test]
fn a_suites_text_cannot_steer_the_terminal() {
    let folder = Folder::new();
    let broken = json!({"name": "\x1b[2J", "programs": {}, "steps": [{"op": "\x07"}]});
    let suite = suite(&folder, &[broken]);
    for command in ["replay", "bench"] {
        let run = run(&[command, &suite]);
        assert!(run.stdout.contains(r"FAIL \u{1b}[2J: malformed case: unknown variant `\u{7}`"), "{run:#?}");
    }
}

#[test]
fn cases_are_selected_by_name_and_tag() {
    let folder = Folder::new();
    let tagged = |name, tags| json!({"tags": tags, "name": name, "programs": {}, "steps": []});
    let suite =
        suite(&folder, &[tagged("a/1", json!(["x"])), tagged("a/2", json!(["x", "y"])), tagged("b/1", json!([]))]);
    let selected = |arguments: &[&str]| -> Vec<Value> {
        run(&[&["replay", &suite, "--json", &folder.path("out")], arguments].concat());
        folder.json_lines("out").iter().map(|report| report["name"].clone()).collect()
    };
    assert_eq!(selected(&["--filter", "1$"]), ["a/1", "b/1"]);
    assert_eq!(selected(&["--exclude", "^a"]), ["b/1"]);
    assert_eq!(selected(&["--tag", "x", "--skip-tag", "y,z"]), ["a/1"]);
    run(&["replay", &suite, "--filter", "c"]).assert_refused(1, "no case is selected");
    run(&["replay", &suite, "--filter", "("]).assert_refused(2, "--filter");
}

#[test]
fn a_file_that_is_no_suite_is_refused_by_name_and_line() {
    let folder = Folder::new();
    run(&["replay", &folder.write("notes", "{\"name\":\"a\"}\nhello")])
        .assert_refused(1, "notes: line 2 is not a case");
    let cut = &fs::read(SAMPLE_SUITE).unwrap()[..4000];
    run(&["replay", &folder.write("cut.gz", cut)]).assert_refused(1, "cut.gz: line");
}

#[test]
fn each_expectation_sees_the_steps_before_it_and_none_after() {
    let texels: Vec<u8> = (0..(8 + 2 + 1) * 2).collect();
    let case = json!({"name": "steps", "programs": {},
        "target": {"width": 1, "height": 1, "colors": ["R8_UNORM", "R16G16_SINT"], "depth": "D32_SFLOAT"},
        "textures": [
            {"id": 1, "type": "2d_array", "format": "R8_UINT", "size": [4, 2, 1], "layers": 2, "levels": 3, "data": base64(&texels)},
            {"id": 7, "type": "buffer", "format": "R16_UINT", "size": [11, 1, 1], "data": base64(&texels)},
        ],
        "steps": [
            {"op": "clear", "color": [1, -7, 0, 0], "depth": 0.25},
            {"op": "expect_pixels", "color": 1, "rect": [0, 0, 1, 1], "value": [1, -7], "tolerance": 0},
            {"op": "expect_image", "depth": true, "data": base64(&0.25f32.to_le_bytes()), "tolerance": 0},
            {"op": "clear", "color": [0, 0, 0, 0]},
            {"op": "expect_image", "data": base64(&[0]), "tolerance": 0},
            {"op": "expect_image", "texture": 1, "data": base64(&texels), "tolerance": 0},
            {"op": "expect_image", "texture": 7, "data": base64(&texels), "tolerance": 0},
            {"op": "memory", "address": 0xffff_fffcu64, "data": base64(&[1; 8])},
            {"op": "expect_memory", "address": 0xffff_fffcu64, "data": base64(&[1; 8])},
            {"op": "memory", "address": 0x1_0000_0002u64, "data": base64(&[2; 2])},
            {"op": "expect_memory", "address": 0xffff_fffcu64, "data": base64(&[1, 1, 1, 1, 1, 1, 2, 2])},
        ]
    });
    let report = replayer().run(&Case::from_json(&case.to_string()).unwrap());
    assert_eq!((report.verdict, report.detail.as_str()), (Verdict::Pass, ""));
}

#[test]
fn a_case_that_breaks_the_format_fails_before_vulkan_sees_it() {
    let mut replayer = replayer();
    let texture = |size, levels| json!([{"id": 0, "type": "2d", "format": "R8_UINT", "size": size, "levels": levels, "data": "AA=="}]);
    for (key, value, cause) in [
        ("textures", texture([2, 2, 1], 1), "it has 1 bytes, not 4"),
        ("textures", texture([1, 1, 1], 40), "no image has"),
        ("textures", texture([0, 0, 0], 1), "no image has"),
        ("target", json!(null), "no target"),
        ("target", json!({"width": 1, "height": 1, "colors": ["R8_UNORM"]}), "leaves the target"),
        ("target", json!({"width": 2, "height": 3, "colors": ["D32_SFLOAT"]}), "does not suit"),
        ("target", json!({"width": 8192, "height": 8192, "colors": ["R32G32_UINT"]}), "more than 256 MiB"),
        ("target", json!({"width": 2, "height": 3, "colors": vec!["R8_UNORM"; 9]}), "too many colour attachments"),
        ("steps", json!([{"op": "expect_memory", "address": 16, "data": "AAAAAA=="}]), "not all mapped"),
        ("steps", json!([{"op": "memory", "address": u64::MAX, "data": "AA=="}]), "below 2^40"),
        ("steps", json!([{"op": "dispatch", "groups": [1, 1, 1]}]), "no compute program"),
        ("steps", json!([{"op": "draw", "topology": "points", "count": 1}]), "vertex"),
    ] {
        let mut case = cleared("bad", 1.0);
        case[key] = value;
        let report = replayer.run(&Case::from_json(&case.to_string()).unwrap());
        assert!(
            report.verdict == Verdict::Fail && report.detail.contains(cause) && !report.detail.contains("VUID"),
            "{report:?}"
        );
    }
}

#[test]
fn pictures_are_written_inside_their_folder() {
    let folder = Folder::new();
    let mut case = cleared("../group/case.1", 1.0);
    case["steps"][1] = json!({"op": "expect_image", "data": base64(&[255; 24]), "tolerance": 0});
    run(&["replay", &suite(&folder, &[case]), "--images", &folder.path("out")])
        .assert_ends(1, "0 passed, 1 failed, 0 unsupported");
    for (suffix, color) in [("", [0, 255, 0]), (".got", [0, 255, 0]), (".wanted", [255; 3])] {
        let file = File::open(folder.path(&format!("out/%2E%2E/group/case.1{suffix}.png"))).unwrap();
        let mut pixels = [0; 18];
        let frame = png::Decoder::new(BufReader::new(file)).read_info().unwrap().next_frame(&mut pixels).unwrap();
        assert_eq!((frame.width, frame.height, pixels.to_vec()), (2, 3, color.repeat(6)));
    }
}

#[test]
fn the_validator_refuses_a_module_without_an_entry_point() {
    let (capability_shader, logical_glsl) = ([0x2_0011, 1], [0x3_000e, 0, 1]);
    let module = [&[0x0723_0203, 0x1_0300, 0, 1, 0][..], &capability_shader, &logical_glsl].concat();
    let error = Validator::new(&Traits::default()).unwrap().check(&module).unwrap_err();
    assert!(error.to_string().contains("OpEntryPoint"), "{error}");
}

#[test]
fn the_run_goes_on_after_a_case_hangs() {
    let folder = Folder::new();
    let run = run(&["replay", &suite(&folder, &[endless(), cleared("next", 1.0)]), "--jobs", "1", "--timeout", "3"]);
    run.assert_ends(1, "1 passed, 1 failed, 0 unsupported");
    assert!(run.stdout.starts_with("FAIL endless: hung"), "{run:#?}");
}

#[test]
#[cfg(target_os = "linux")]
fn the_run_goes_on_after_a_worker_dies() {
    let folder = Folder::new();
    let suite = suite(&folder, &[endless(), cleared("next", 1.0)]);
    // The kernel kills each process that has had two seconds of processor time, and only the busy worker gets there.
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -t 2; exec "$0" replay "$1" --jobs 1"#, env!("CARGO_BIN_EXE_heaviside"), &suite]);
    let run = crate::Run::of(&mut limited);
    run.assert_ends(1, "1 passed, 1 failed, 0 unsupported");
    assert!(run.stdout.starts_with("FAIL endless: crashed (signal"), "{run:#?}");
}
