//! `heaviside bench`: times the translation, and the driver's compiler, for the first pipeline of each case.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;
use std::{env, hint};

use anyhow::Result;
use ash::vk;
use heaviside::Device;
use heaviside::vulkan::{PipelineFactory, PipelineOptions};
use heaviside_recompiler::{CompiledStage, Compiler, Profile};
use serde::Serialize;

use crate::device::DeviceArgs;
use crate::progress::{JsonArg, progress_bar};
use crate::suite::{Case, FirstPipeline, Selection};
use crate::support::{is_unsupported, render_pass};
use crate::text::printable;
use crate::{Outcome, file_name, spirv};

/// The arguments of `heaviside bench`.
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    device: DeviceArgs,
    /// Translate for the Vulkan device, and time its driver too, with the driver's caches off
    #[arg(long)]
    pipeline: bool,
    /// Take the least time of this many translations
    #[arg(long, value_name = "N", default_value = "10")]
    runs: NonZero<u32>,
    /// Take the least time of this many compiles by the driver
    #[arg(long, value_name = "N", default_value = "3")]
    pipeline_runs: NonZero<u32>,
    /// Write the SPIR-V that was timed under this folder
    #[arg(long, value_name = "DIR")]
    modules: Option<PathBuf>,
    #[command(flatten)]
    json: JsonArg,
}

/// The figures of a case, or the sums of a suite's.
#[derive(Default, Serialize)]
struct Figures {
    name: String,
    guest_instructions: usize,
    translate_us: f64,
    spirv_words: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pipeline_us: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    driver_instructions: Option<u64>,
}

impl Figures {
    const HEADING: &str = "instructions  translate µs  ns each  SPIR-V words   pipeline µs  driver instructions";

    fn add(&mut self, other: &Self) {
        self.guest_instructions += other.guest_instructions;
        self.translate_us += other.translate_us;
        self.spirv_words += other.spirv_words;
        self.pipeline_us = [self.pipeline_us, other.pipeline_us].into_iter().flatten().reduce(|a, b| a + b);
        self.driver_instructions =
            [self.driver_instructions, other.driver_instructions].into_iter().flatten().reduce(|a, b| a + b);
    }

    fn print(&self) -> io::Result<()> {
        let Self { name, guest_instructions, translate_us, spirv_words, .. } = self;
        let (name, each) = (printable(name), translate_us * 1e3 / *guest_instructions as f64);
        let pipeline = self.pipeline_us.map_or("-".to_owned(), |time| format!("{time:.0}"));
        let driver = self.driver_instructions.map_or("-".to_owned(), |count| count.to_string());
        writeln!(
            io::stdout(),
            "{guest_instructions:12} {translate_us:13.1} {each:8.0} {spirv_words:13} {pipeline:>13} {driver:>20}  {name}"
        )
    }
}

/// Turns off the drivers' caches, which would hide their compile time.
///
/// # Safety
/// No other thread may be running, since this changes the environment.
unsafe fn disable_driver_caches() {
    let radv = env::var("RADV_DEBUG").map_or("nocache".to_owned(), |flags| flags + ",nocache");
    for (name, value) in [("MESA_SHADER_CACHE_DISABLE", "true"), ("RADV_DEBUG", &radv), ("__GL_SHADER_DISK_CACHE", "0")]
    {
        // SAFETY: the caller vouches that nothing reads the environment.
        unsafe { env::set_var(name, value) };
    }
}

/// Times the selected cases, on this thread.
///
/// # Safety
/// No other thread may be running, since `--pipeline` changes the environment.
pub unsafe fn run(args: &Args) -> Result<Outcome> {
    let entries = args.selection.entries()?;
    let mut json = args.json.create()?;
    if args.pipeline {
        // SAFETY: the caller vouches for it.
        unsafe { disable_driver_caches() };
    }
    let device = args.pipeline.then(|| args.device.open(false)).transpose()?;
    let profile = match &device {
        Some(device) => *device.profile(),
        None => args.device.without_device()?,
    };
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, whose times mean little");
    }

    let mut bench = Bench { args, profile, device: device.as_deref(), compiler: Compiler::new() };
    let (mut suites, mut failed, mut unsupported) = (BTreeMap::<&str, (usize, Figures)>::new(), 0, 0);
    let bar = progress_bar(entries.len());
    writeln!(io::stdout(), "{}", Figures::HEADING)?;
    for entry in bar.wrap_iter(entries.iter()) {
        match entry.case().and_then(|case| bench.measure(&case)) {
            Ok(figures) => {
                json.write(&figures)?;
                if args.json.path.is_none() {
                    bar.suspend(|| figures.print())?;
                }
                let (cases, sums) = suites.entry(entry.name.split('/').next().unwrap_or_default()).or_default();
                *cases += 1;
                sums.add(&figures);
            }
            Err(error) => {
                let (word, count) =
                    if is_unsupported(&error) { ("unsupported", &mut unsupported) } else { ("FAIL", &mut failed) };
                *count += 1;
                let line = printable(&format!("{word} {}: {error:#}", entry.name));
                bar.suspend(|| writeln!(io::stdout(), "{line}"))?;
            }
        }
    }
    bar.finish_and_clear();
    for (suite, (cases, sums)) in suites {
        Figures { name: format!("{suite}: the sum of {cases}"), ..sums }.print()?;
    }
    writeln!(
        io::stdout(),
        "{} timed, {failed} failed, {unsupported} unsupported",
        entries.len() - failed - unsupported
    )?;
    Ok(Outcome::of(failed))
}

struct Bench<'a> {
    args: &'a Args,
    profile: Profile,
    device: Option<&'a Device>,
    compiler: Compiler,
}

impl Bench<'_> {
    fn measure(&mut self, case: &Case) -> Result<Figures> {
        let pipeline = case.first_pipeline();
        let stages = pipeline.translate(&mut self.compiler, &self.profile)?;
        if let Some(folder) = &self.args.modules {
            for stage in &stages {
                let suffix =
                    format!(".{}{}.spv", stage.stage, if stage.reflection.pass.is_some() { ".pass" } else { "" });
                file_name::write(&file_name::path(folder, &case.name, &suffix), spirv::to_bytes(&stage.spirv))?;
            }
        }
        let mut figures = Figures { name: case.name.clone(), ..Figures::default() };
        figures.spirv_words = stages.iter().map(|stage| stage.spirv.len()).sum();
        for stage in pipeline.stages() {
            figures.guest_instructions +=
                self.compiler.parse(stage, &mut pipeline.environment(stage))?.instruction_count();
        }
        figures.translate_us =
            least_time(self.args.runs, || timed_translation(&pipeline, &mut self.compiler, &self.profile))?;

        if let Some(device) = self.device {
            let pass = render_pass(device, case)?;
            let measured = self.measure_driver(device, pass, &pipeline, &stages, &mut figures);
            // SAFETY: the pipelines that were made for the pass are gone, and destroying a null handle does nothing.
            unsafe { device.raw().destroy_render_pass(pass.unwrap_or_default(), None) };
            measured?;
        }
        Ok(figures)
    }

    fn measure_driver(
        &self,
        device: &Device,
        render_pass: Option<vk::RenderPass>,
        pipeline: &FirstPipeline,
        stages: &[CompiledStage],
        figures: &mut Figures,
    ) -> Result<()> {
        let fixed = pipeline.draw.map(|draw| pipeline.case.fixed_state(draw)).transpose()?.unwrap_or_default();
        let mut options = PipelineOptions { pools: Some(pipeline.case.pool_sizes()), ..PipelineOptions::default() };
        if let Some(pass) = render_pass {
            options.render_pass = Some(Arc::new(move |_| Ok(pass)));
        }
        // SAFETY: the render pass outlives the factory, and the modules were translated for this device.
        let factory = unsafe { PipelineFactory::new(device, options) };
        // Gathering statistics takes the driver time, so this pipeline is not timed. While it lives, its layout does.
        let counted = factory.compile(stages, &fixed, true)?;
        let counts = counted.statistics()?.into_iter().filter(|statistic| statistic.name == "Instructions");
        figures.driver_instructions = counts.map(|statistic| statistic.value as u64).reduce(|a, b| a + b);
        figures.pipeline_us =
            Some(least_time(self.args.pipeline_runs, || Ok(factory.compile(stages, &fixed, false)?))?);
        Ok(())
    }
}

/// Translates, and frees the results. A profiler finds it by name: `valgrind --toggle-collect='*timed_translation*'`.
#[inline(never)]
fn timed_translation(pipeline: &FirstPipeline, compiler: &mut Compiler, profile: &Profile) -> Result<()> {
    drop(hint::black_box(pipeline.translate(compiler, profile)?));
    Ok(())
}

/// The least time that `work` takes, in microseconds. Dropping what it returns is not counted.
fn least_time<T>(runs: NonZero<u32>, mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let mut least = u128::MAX;
    for _ in 0..runs.get() {
        let start = Instant::now();
        let _result = work()?;
        least = least.min(start.elapsed().as_nanos());
    }
    Ok(least as f64 / 1e3)
}
