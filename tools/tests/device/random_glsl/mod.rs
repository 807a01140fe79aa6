//! Random GLSL gives the same results on the device itself as through a Maxwell compiler and Heaviside.

mod direct;

use std::process::Command;

use anyhow::{Context, Result, ensure};
use heaviside_recompiler::{Profile, Stage};
use heaviside_testkit::glsl::{BUFFER_WORDS, random_shader, shrunk};
use heaviside_testkit::{Random, for_each_seed};
use heaviside_tools::suite::Step;
use heaviside_vulkan::device::{DeviceOptions, OwnedDevice};
use serde_json::Value as Json;

use crate::harness::{Host, bytes, empty_case, report, words};

const GLSL2MAXWELL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/tools/glsl2maxwell");
/// The buffer lies across a multiple of 4 GiB.
const BUFFER: u64 = 0x4_ffff_fc00;

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    Ok(output.stdout)
}

/// Runs the Maxwell program that `glsl2maxwell` described in `compiled`.
fn translated(compiled: &Json, input: &[u32], host: Host) -> Result<Vec<u32>> {
    let mut case = empty_case();
    case.compiler = "nak".into();
    case.programs.insert(Stage::Compute, serde_json::from_value(compiled.clone())?);
    let descriptor = [BUFFER as u32, (BUFFER >> 32) as u32, size_of_val(input) as u32, 0];
    for (index, slot) in (0..).zip(compiled["abi"]["cbufs"].as_array().context("the slots are not listed")?) {
        let data = match slot["type"].as_str() {
            Some("root") => bytes(&[&[0; 0x348 / 4][..], &descriptor].concat()),
            Some("data") => serde_json::from_value(slot["data"].clone())?,
            _ => bytes(&descriptor),
        };
        case.steps.push(Step::Cbuf { stage: Stage::Compute, index, data });
    }
    case.steps.extend([Step::Memory { address: BUFFER, data: bytes(input) }, Step::Dispatch { groups: [1; 3] }]);
    Ok(words(&host.run(&case)?.memory[&BUFFER]))
}

fn compare(device: &OwnedDevice, source: &str, random: &mut Random) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (glsl, spirv) = (folder.path().join("shader.comp"), folder.path().join("shader.spv"));
    std::fs::write(&glsl, source)?;
    output(Command::new("glslangValidator").args(["--target-env", "vulkan1.2", "-o"]).args([&spirv, &glsl]))?;
    let flags = ["--dynamic-storage", "--spill", "--bounds-checks"].into_iter().filter(|_| random.one_in(3));
    let compiled: Json = serde_json::from_slice(&output(Command::new(GLSL2MAXWELL).args(flags).arg(&spirv))?)?;

    let input: Vec<u32> = (0..BUFFER_WORDS).map(|_| random.word()).collect();
    let host = Host::named(if random.one_in(2) { "device" } else { random.pick(&Profile::BUILTIN_NAMES) });
    let wanted = direct::run(device, &words(&std::fs::read(spirv)?), &input)?;
    let got = translated(&compiled["compute"], &input, host).with_context(|| format!("{host:?}"))?;
    let wrong = (0..BUFFER_WORDS).find(|&index| got[index] != wanted[index]);
    wrong.map_or(Ok(()), |index| anyhow::bail!("{host:?}: word {index} is {:#x}, not {:#x}", got[index], wanted[index]))
}

#[test]
#[ignore = "needs ../shared and glslangValidator"]
fn random_glsl_is_the_same_through_maxwell_code() {
    let device = OwnedDevice::new(&DeviceOptions::default()).unwrap();
    for_each_seed(20, |seed| {
        let random = &mut Random::new(seed);
        let statements = random.within(4..32);
        let source = random_shader(random, statements);
        report(source, |source, fails| shrunk(&source, fails), |source| compare(&device, source, &mut random.clone()))
    });
}
