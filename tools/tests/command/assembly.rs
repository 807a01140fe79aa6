//! `asm` and `disasm`. The ignored tests check all of the corpus, whose folder `HEAVISIDE_CORPUS` names.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use heaviside_recompiler::Stage;
use heaviside_recompiler::isa::{self, Instruction, Support};
use heaviside_tools::formats::{GuestProgram, Hints, Reader};
use rayon::prelude::*;

use crate::files::{SAMPLES, sample};
use crate::{Folder, run};

fn corpus(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("HEAVISIDE_CORPUS").expect("HEAVISIDE_CORPUS is not set")).join(name)
}

/// Every byte comes back but for padding, and each instruction is readable.
fn assert_round_trip(name: &str, program: &GuestProgram) {
    let text = format!("{:#}", program.disassemble());
    let code = isa::assemble(&text).unwrap_or_else(|error| panic!("{name}: {error}")).code;
    let shared = code.len().min(program.code.len());
    assert!(code[..shared] == program.code[..shared] && program.code[shared..].iter().all(|&byte| byte == 0), "{name}");
    let unreadable = text.lines().find(|line| line.contains(".word") && !line.contains(".word 0x0000000000000000"));
    assert_eq!(unreadable, None, "{name}");
}

#[test]
fn the_samples_assemble_from_their_disassembly() {
    SAMPLES.iter().for_each(|pipeline| pipeline.programs.iter().for_each(|it| assert_round_trip(&pipeline.name, it)));
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_programs_assemble_from_their_disassembly() {
    for suite in ["isa", "nak", "scenes", "piglit"] {
        let reader = Reader::open(&corpus(&format!("{suite}.jsonl.gz")), &Hints::default()).unwrap();
        let check = |pipeline: heaviside_tools::formats::Pipeline| {
            pipeline.programs.iter().for_each(|program| assert_round_trip(&pipeline.name, program));
        };
        assert!(reader.par_bridge().map(|pipeline| check(pipeline.unwrap())).count() > 200);
    }
}

/// The registers or predicates that a line names, whether as `$r4` or as `R4`.
fn numbered(text: &str, prefix: &str) -> BTreeSet<u32> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '$');
    words.filter_map(|word| word.strip_prefix(prefix)?.parse().ok()).collect()
}

/// Where envydis places an operand otherwise than compilers and emulators do, or where ours is written otherwise.
const OTHER_OPERANDS: [&str; 6] = ["IPA", "BAR", "JCAL", "LDG", "CCTL", "CCTLL"];

/// envydis has one name for loads, one for stores and one for moves, and tells them apart by their operands.
fn nvidia_mnemonic(text: &str) -> String {
    let mut words = text.split(' ').filter(|word| !matches!(*word, "not" | "never"));
    let name = words.find(|word| !word.starts_with('$')).unwrap().to_uppercase();
    let space = words.clone().find(|word| word.contains('[')).map(|word| &word[..1]);
    let is_system = |word: &str| word.starts_with('$') && numbered(word, "$r").is_empty();
    match (name.as_str(), space) {
        ("LD" | "ST", Some("a")) => format!("A{name}"),
        ("LD" | "ST", Some(space @ ("l" | "s" | "c"))) => name + &space.to_uppercase(),
        ("MOV", _) if words.any(is_system) => "S2R".into(),
        _ => name,
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_words_decode_as_envydis_reads_them() {
    let rows = BufReader::new(flate2::read::GzDecoder::new(File::open(corpus("decode.tsv.gz")).unwrap())).lines();
    let mut disagreements = Vec::new();
    let mut count = 0;
    for row in rows.map(Result::unwrap) {
        let (word, theirs) = row.split_once('\t').unwrap();
        let word = u64::from_str_radix(word, 16).unwrap();
        let code = [0, word].map(u64::to_le_bytes).concat();
        let listing = isa::disassemble(Stage::Compute, &code, 0);
        let ours = &listing.lines[0].text;
        assert_eq!(isa::assemble(&listing.to_string()).unwrap().code[8..16], code[8..], "{row}");

        let mnemonic = Instruction::decode(word).map_or("", Instruction::mnemonic);
        let names_theirs = |ours: BTreeSet<u32>, prefix| ours.is_superset(&numbered(theirs, prefix));
        let same_operands = names_theirs(numbered(ours, "R"), "$r") && names_theirs(numbered(ours, "P"), "$p");
        if mnemonic != nvidia_mnemonic(theirs) || !(same_operands || OTHER_OPERANDS.contains(&mnemonic)) {
            disagreements.push(format!("{row}\t{ours}"));
        }
        count += 1;
    }
    assert!(count > 10_000 && disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn the_commands_undo_each_other() {
    let folder = Folder::new();
    let code = &sample("geometry").programs[1].code;
    let [text, again] = ["text.asm", "again.bin"].map(|name| folder.path(name));
    run(&["disasm", &folder.write("code.bin", code), "-o", &text]).assert_ends(0, "");
    run(&["asm", &text, "-o", &again]).assert_ends(0, "");
    assert!(fs::read(&again).unwrap() == *code);
    run(&["dump", &text, "-o", &folder.path("out")]).assert_ends(0, "1 translated, 0 failed");

    let plain = run(&["disasm", &again, "--no-scheduling"]).stdout;
    assert!(
        plain.starts_with(".stage geometry\n") && plain.contains("OUT.EMIT") && !plain.contains("&sched"),
        "{plain}"
    );

    run(&["asm", &folder.write("bad.asm", "NOP\r\nFADD R0\r\n"), "-o", &again])
        .assert_refused(1, "bad.asm:2: FADD: operand 2");
    assert!(fs::read(&again).unwrap() == *code);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = run(&["completions", shell]).stdout;
        assert!(script.contains("disasm") && script.contains("local-size"), "{shell}");
    }
}

/// Set `HEAVISIDE_BLESS` to write the page.
#[test]
fn the_page_of_instructions_is_current() {
    let mut page = String::from(
        "# Instructions

<!-- Generated from the instruction table: HEAVISIDE_BLESS=1 cargo test page_of_instructions -->

Every Maxwell instruction, how faithfully it is translated, and how it is written in [assembly](assembly.md).

In the syntax, braces hold what may be left out, parentheses hold what may not, and slashes part the choices. `Rd` and
`Pd` are the register and predicate written (a store reads its `Rd`), `R` and `P` are read, and `c` is a constant such
as `c[0x2][0x10]`. `{-}`, `{~}` and `{!}` negate an operand, and `{|}` takes its absolute value, as in `|R1|`.

| Instruction | Translation | Syntax |
| --- | --- | --- |
",
    );
    let mut rows: Vec<_> = isa::synopses().collect();
    let mnemonic = |syntax: &str| syntax.split(['{', '.', ' ']).next().unwrap().to_owned();
    rows.sort_by_key(|row| mnemonic(&row.1));
    for forms in rows.chunk_by(|one, next| one.0 == next.0 && mnemonic(&one.1) == mnemonic(&next.1)) {
        let support = match forms[0].0.support() {
            Support::Exact => "exact".into(),
            Support::NoEffect => "no effect".into(),
            Support::Approximate(how) => format!("approximate: {how}"),
            Support::Refused(what) => format!("refused: {what} has no meaning in Vulkan"),
        };
        let syntax: Vec<String> = forms.iter().map(|form| format!("`{}`", form.1.replace('|', "\\|"))).collect();
        writeln!(page, "| {} | {support} | {} |", mnemonic(&forms[0].1), syntax.join("<br>")).unwrap();
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/instructions.md");
    if std::env::var_os("HEAVISIDE_BLESS").is_some() {
        fs::write(path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run: HEAVISIDE_BLESS=1 cargo test page_of_instructions");
}
