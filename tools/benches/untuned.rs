//! Makes programs that nothing was tuned to: random GLSL of four sizes, through Mesa's NAK compiler.
//!
//! `cargo bench --bench untuned -- GLSL2MAXWELL FILE` writes them to FILE as a suite, for the command to time. Each
//! size is a suite of its own in the names, so `heaviside bench` sums it apart.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use heaviside_testkit::Random;
use heaviside_testkit::glsl::random_shader;
use serde_json::{Value, json};

const STATEMENTS: [u32; 4] = [1, 10, 100, 1000];
const SHADERS_OF_EACH: u64 = 4;

fn case(compiler: &str, statements: u32, seed: u64) -> Result<Value> {
    let glsl = tempfile::Builder::new().suffix(".comp").tempfile()?;
    std::fs::write(&glsl, random_shader(&mut Random::new(seed), statements))?;
    let output = Command::new(compiler).arg(glsl.path()).output().with_context(|| format!("cannot run {compiler}"))?;
    ensure!(output.status.success(), "{compiler}: {}", String::from_utf8_lossy(&output.stderr));
    let programs: Value = serde_json::from_slice(&output.stdout)?;
    let (name, steps) =
        (format!("statements_{statements:04}/{seed}"), json!([{ "op": "dispatch", "groups": [1, 1, 1] }]));
    Ok(json!({ "name": name, "compiler": "nak", "programs": programs, "steps": steps }))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [compiler, suite] = &arguments[..] else { bail!("usage: cargo bench --bench untuned -- GLSL2MAXWELL FILE") };
    let cases = STATEMENTS.into_iter().flat_map(|statements| (0..SHADERS_OF_EACH).map(move |seed| (statements, seed)));
    let lines = cases.map(|(statements, seed)| Ok(format!("{}\n", case(compiler, statements, seed)?)));
    Ok(std::fs::write(suite, lines.collect::<Result<String>>()?)?)
}
