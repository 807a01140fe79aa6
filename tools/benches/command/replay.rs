//! `heaviside replay` on one case and on a suite, and on cases that do nothing, which shows the replayer's own cost.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use heaviside_tools::suite::Suite;

use crate::measure::{Cost, heaviside, latency};

const EMPTY_CASES: usize = 10_000;

pub fn run(suite: &Path, root: &Path) -> Result<()> {
    let replay = |suite: &Path| {
        let mut command = heaviside(&["replay", "--exact-floats"]);
        command.arg(suite).env("MESA_SHADER_CACHE_DISABLE", "true");
        command
    };
    let entries = Suite::open(suite)?.collect::<Result<Vec<_>>>()?;
    let (one, empty) = (root.join("one.jsonl"), root.join("empty.jsonl"));
    fs::write(&one, &entries.first().context("the suite is empty")?.json)?;
    fs::write(&empty, "{\"name\":\"empty\",\"programs\":{},\"steps\":[]}\n".repeat(EMPTY_CASES))?;

    println!("  one case: {:.1?}", latency(root, |_| replay(&one))?);
    println!("  {} cases: {}", entries.len(), Cost::of(root, |_| replay(suite))?);
    println!("  {EMPTY_CASES} cases that do nothing: {}", Cost::of(root, |_| replay(&empty))?);
    Ok(())
}
