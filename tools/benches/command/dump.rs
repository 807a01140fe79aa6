//! `heaviside dump` on 10,000 programs, against translating them and writing their modules on one thread.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use heaviside_recompiler::{Bindings, Compiler, Stage, StageInput};
use heaviside_tools::formats::{Hints, Pipeline, Reader};
use heaviside_tools::profile::ProfileArg;
use heaviside_tools::{file_name, spirv};

use crate::files;
use crate::measure::{Cost, RUNS, heaviside, latency};

const PROGRAMS: usize = 10_000;

pub fn run(suite: &Path, root: &Path) -> Result<()> {
    let mut scenes = Reader::open(suite, &Hints::default())?.collect::<Result<Vec<_>>>()?;
    // These are deko3d's, and so mean the same in a DKSH.
    scenes.retain(|it| it.name.starts_with("scenes/") && !it.has(Stage::VertexA));
    ensure!(!scenes.is_empty(), "the suite has no scenes");
    let (mut pipelines, mut programs) = (Vec::new(), 0);
    for pipeline in scenes.iter().cycle() {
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

    let dump = |input: &str, output: &Path| {
        let mut command = heaviside(&["dump"]);
        command.arg(root.join(input)).arg("-o").arg(output);
        command
    };
    println!("  one small file: {:.1?}", latency(root, |output| dump("folder/0.dksh", output))?);
    for input in ["folder", "archive.bnsh"] {
        let mut least = [Duration::MAX; 2];
        for _ in 0..RUNS {
            let times = on_one_thread(&root.join(input), tempfile::tempdir_in(root)?.path())?;
            least = [0, 1].map(|index| least[index].min(times[index]));
        }
        let [translating, writing] = least.map(|time| time.as_millis());
        let cost = Cost::of(root, |output| dump(input, output))?;
        println!("  {input}, {programs} programs: {cost}; translating {translating} ms, writing {writing} ms");
    }
    Ok(())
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
