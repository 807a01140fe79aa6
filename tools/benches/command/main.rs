//! Times the `heaviside` command on small and large inputs, from its start to its exit.
//!
//! `tools/with-vulkan cargo bench -p heaviside-tools --bench command -- [dump] [import] [replay] [SUITE]`
//!
//! It runs the parts that are named, or all three. Their inputs are made of the cases of SUITE, by default the sample
//! suite's.

mod dump;
#[expect(dead_code, reason = "only some of the formats are timed")]
#[path = "../../tests/command/files/mod.rs"]
mod files;
mod import;
mod measure;
mod replay;

use std::path::Path;

use anyhow::Result;

const SAMPLE_SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/sample.jsonl.gz");

/// A part takes the suite, and a folder for its files.
type Part = fn(&Path, &Path) -> Result<()>;
const PARTS: [(&str, Part); 3] = [("dump", dump::run), ("import", import::run), ("replay", replay::run)];

fn main() -> Result<()> {
    let arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let (named, suites): (Vec<_>, Vec<_>) = arguments.partition(|word| PARTS.iter().any(|part| part.0 == word));
    let suite = suites.first().map_or(SAMPLE_SUITE, String::as_str);
    for (name, run) in PARTS.into_iter().filter(|part| named.is_empty() || named.iter().any(|name| name == part.0)) {
        println!("{name}");
        run(suite.as_ref(), tempfile::tempdir()?.path())?;
    }
    Ok(())
}
