//! Times `heaviside dump` on 10,000 programs, against translating them and writing their modules on one thread.
//!
//! `cargo bench -p heaviside-tools --bench dump`. Peak memory is read from `/proc`, so it shows only on Linux.

#[expect(dead_code, reason = "only some of the formats are timed")]
#[path = "../tests/command/files/mod.rs"]
mod files;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use heaviside_recompiler::{Bindings, Compiler, Stage, StageInput};
use heaviside_tools::formats::{Hints, Pipeline, Reader};
use heaviside_tools::profile::ProfileArg;
use heaviside_tools::{file_name, spirv};

const SAMPLE_SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/sample.jsonl.gz");
const PROGRAMS: usize = 10_000;
const RUNS: usize = 5;

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path();
    let (mut pipelines, mut programs) = (Vec::new(), 0);
    // These are deko3d's, and so mean the same in a DKSH.
    let scenes = files::SAMPLES.iter().filter(|it| it.name.starts_with("scenes/") && !it.has(Stage::VertexA));
    for pipeline in scenes.cycle() {
        programs += pipeline.programs.len();
        pipelines.push(pipeline);
        if programs >= PROGRAMS {
            break;
        }
    }
    for (index, program) in pipelines.iter().flat_map(|pipeline| &pipeline.programs).enumerate() {
        let lone = Pipeline { programs: vec![program.clone()], ..files::sample("sort_passes").clone() };
        file_name::write(&root.join(format!("folder/{index}.dksh")), files::dksh(&lone))?;
    }
    fs::write(root.join("archive.bnsh"), files::bnsh(&pipelines))?;

    println!("{programs} programs; the least of {RUNS} runs");
    for input in ["folder", "archive.bnsh"].map(|name| root.join(name)) {
        let mut least = [Duration::MAX; 3];
        let mut peak = 0;
        for _ in 0..RUNS {
            let [translating, writing] = on_one_thread(&input, tempfile::tempdir_in(root)?.path())?;
            let (dumping, kilobytes) = dump(&input, tempfile::tempdir_in(root)?.path())?;
            least.iter_mut().zip([translating, writing, dumping]).for_each(|(least, time)| *least = time.min(*least));
            peak = peak.max(kilobytes);
        }
        let ([translating, writing, dumping], name) =
            (least.map(|time| time.as_millis()), input.file_name().unwrap_or_default().display());
        println!("{name}: dump {dumping} ms, {} MB; translating {translating} ms, writing {writing} ms", peak / 1000);
    }

    let small = || {
        let start = Instant::now();
        command(&root.join("folder/0.dksh"), &root.join("small")).status().map(|_| start.elapsed())
    };
    let mut times = (0..51).map(|_| small()).collect::<Result<Vec<_>, _>>()?;
    times.sort();
    println!(
        "one small file: {:.1?} from start to exit, as the median of {} runs",
        times[times.len() / 2],
        times.len()
    );
    Ok(())
}

fn command(input: &Path, output: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heaviside"));
    command.arg("dump").arg(input).arg("-o").arg(output).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The command's time, and its peak memory in kilobytes.
fn dump(input: &Path, output: &Path) -> Result<(Duration, u64)> {
    let start = Instant::now();
    let mut child = command(input, output).spawn()?;
    let mut peak = 0;
    while child.try_wait()?.is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let field = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        peak = field.unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    ensure!(child.wait()?.success(), "{} did not translate", input.display());
    Ok((start.elapsed(), peak))
}

/// The time that translating takes, and the time that writing does.
fn on_one_thread(input: &Path, output: &Path) -> Result<[Duration; 2]> {
    let (mut compiler, profile) = (Compiler::new(), ProfileArg::default().without_device());
    let mut times = [Duration::ZERO; 2];
    let mut written = 0;
    for file in heaviside_tools::formats::find(&[input.into()], None, &mut Hints::default()) {
        for pipeline in Reader::open(&file?.path, &Hints::default())? {
            let (pipeline, start) = (pipeline?, Instant::now());
            let programs = pipeline.programs.iter().map(|mut guest| compiler.parse(guest.stage, &mut guest));
            let programs = programs.collect::<Result<Vec<_>, _>>()?;
            let inputs: Vec<_> = programs.iter().map(|program| StageInput { program, textures: &[] }).collect();
            let stages = compiler.compile(&inputs, &pipeline.state, &profile, &mut Bindings::single_set())?;
            times[0] += start.elapsed();

            let start = Instant::now();
            for stage in stages {
                written += 1;
                fs::write(output.join(format!("{written}.spv")), spirv::to_bytes(&stage.spirv))?;
            }
            times[1] += start.elapsed();
        }
    }
    Ok(times)
}
