use crate::{Folder, Run, SAMPLE_SUITE, heaviside, run};

#[test]
fn translating_needs_no_vulkan_and_counts_the_words_of_all_stages() {
    let folder = Folder::new();
    let (json, modules) = (folder.path("bench.jsonl"), folder.path("modules"));
    let mut command = heaviside(&["bench", SAMPLE_SUITE, "--filter", "dual", "--json", &json, "--modules", &modules]);
    Run::of(command.env("VK_ICD_FILENAMES", folder.path("none.json")))
        .assert_ends(0, "1 timed, 0 failed, 0 unsupported");

    let bytes =
        |stage| std::fs::metadata(format!("{modules}/scenes/dual/constants_in_both.{stage}.spv")).unwrap().len();
    let figures = &folder.json_lines("bench.jsonl")[0];
    assert_eq!(figures["spirv_words"], (bytes("vertex") + bytes("fragment")) / 4);
    assert!(figures["translate_us"].as_f64() > Some(0.0) && figures.get("pipeline_us").is_none(), "{figures}");
}

#[test]
fn the_driver_is_timed_for_draws_and_dispatches() {
    let folder = Folder::new();
    let json = folder.path("bench.jsonl");
    for profile in ["nvidia", "minimal"] {
        run(&[
            "bench",
            SAMPLE_SUITE,
            "--filter",
            "front_facing|MOV",
            "--pipeline",
            "--profile",
            profile,
            "--json",
            &json,
        ])
        .assert_ends(0, "2 timed, 0 failed, 0 unsupported");
        assert!(folder.json_lines("bench.jsonl").iter().all(|figures| figures["pipeline_us"].as_f64() > Some(0.0)));
    }
}
