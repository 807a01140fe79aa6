//! A small file cannot make the command take much memory.

use std::io::Write;

use flate2::write::GzEncoder;
use heaviside_tools::formats::{Hints, Reader, Source};

use crate::files::caches::{self, Yuzu};
use crate::files::{self, Bytes, sample};
use crate::{Folder, run};

/// A gzip file that unpacks to `text`, `times` over.
fn repeated(text: &str, times: usize) -> Vec<u8> {
    let mut member = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    member.write_all(text.as_bytes()).unwrap();
    member.finish().unwrap().repeat(times)
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let folder = Folder::new();
    let long_case = [repeated(r#"{"name":""#, 1), repeated(&"a".repeat(1 << 20), 64)].concat();
    let many_values = format!(r#"{{"name":"a","steps":[{{"op":"clear","x":[{}0]}}]}}"#, "0,".repeat(1 << 20));
    let large_table = Bytes(Yuzu::LAST.file(&[sample("1d_lod")])).set(24, &[0x1_0001]).pad_to(1 << 20).done();
    for (name, bytes, cause) in [
        ("long.jsonl.gz", long_case, "line 1 is not a case: it is longer than 64 MiB"),
        ("values.jsonl", many_values.into_bytes(), "line 1 is not a case: it has more than 1048576 values"),
        ("vulkan.bin", large_table, "texture type count: 65537 is more than 65536"),
    ] {
        run(&["dump", &folder.write(name, bytes), "-o", &folder.path("out")]).assert_refused(1, cause);
    }
}

#[test]
fn the_cases_of_a_run_are_limited_together() {
    let folder = Folder::new();
    let case = format!("{{\"name\":\"a\",\"source\":\"{}\"}}\n", "a".repeat(1_000_000));
    run(&["replay", &folder.write("many.jsonl.gz", repeated(&case, 600))])
        .assert_refused(1, "more than 512 MiB: select fewer");
}

#[test]
fn brotlis_large_window_is_refused() {
    let folder = Folder::new();
    let [index, ..] = caches::ryujinx(&[sample("isa/MOV")], 2).map(|(name, bytes)| folder.write(name, bytes));
    folder.write("shared.data", [2, 0x11, 30, 0, 0, 0]);
    run(&["dump", &index, "-o", &folder.path("out")]).assert_refused(1, "shared.data: compression: the Brotli window");
}

#[test]
fn a_batch_ends_early_if_its_records_are_large() {
    const VARIATIONS: usize = 20;
    let (small, mut large) = (sample("isa/MOV"), sample("isa/MOV").clone());
    large.programs[0].code.resize(4 << 20, 0);
    let mut archive = files::bnsh(&[&[&large][..], &[small; VARIATIONS - 1]].concat());
    let batches = |archive: &[u8]| {
        let mut reader = Reader::new(Source::from_bytes("a.bnsh", archive.to_vec()), &Hints::default()).unwrap();
        std::iter::repeat_with(|| reader.next_batch(16).len()).take_while(|&records| records > 0).collect::<Vec<_>>()
    };
    assert_eq!(batches(&archive), [16, 4]);
    // All the variations now share the first one's program.
    (1..VARIATIONS).for_each(|index| archive.copy_within(0xc0..0x100, 0xc0 + index * 64));
    assert_eq!(batches(&archive), [8, 8, 4]);
}
