//! Text files give the same result however an editor or a shell saved them.

use heaviside_tools::suite::Suite;

use crate::{Folder, SAMPLE_SUITE, run};

const PROGRAM: &str = ".stage\tfragment\n    MOV R0, RZ // \x1b[1mé, in a terminal's bold\n    EXIT\n";

/// The text as it is, and as Notepad and PowerShell save it.
fn savings(text: &str) -> [Vec<u8>; 3] {
    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [text.into(), windows.into(), utf16]
}

/// Dumps with each saving of `text` at `FILE` among the arguments, and compares the outputs.
#[track_caller]
fn assert_same_dumps(text: &str, arguments: &[&str]) {
    let folder = Folder::new();
    for (index, bytes) in savings(text).into_iter().enumerate() {
        let (file, output) = (folder.write("saved.txt", bytes), folder.path(&index.to_string()));
        let arguments = arguments.iter().map(|&argument| if argument == "FILE" { &file } else { argument });
        run(&["dump", "-o", &output].into_iter().chain(arguments).collect::<Vec<_>>())
            .assert_ends(0, "1 translated, 0 failed");
        run(&["diff", &folder.path("0"), &output]).assert_ends(0, "1 same, 0 changed, 0 added, 0 removed");
    }
}

#[test]
fn assembly_and_suites_are_known_and_read() {
    assert_same_dumps(PROGRAM, &["FILE"]);
    let mut entries = Suite::open(SAMPLE_SUITE.as_ref()).unwrap().map(Result::unwrap);
    assert_same_dumps(&entries.find(|entry| entry.name.contains("isa/MOV")).unwrap().json, &["FILE"]);
}

#[test]
fn state_and_profile_files_are_read() {
    let folder = Folder::new();
    let program = folder.write("program.asm", PROGRAM);
    assert_same_dumps("{\n\"alpha_test\": \"greater\"\n}", &[&program, "--state", "FILE"]);
    assert_same_dumps(&run(&["device", "--json", "--profile", "mali"]).stdout, &[&program, "--profile", "FILE"]);
}
