//! Runs cases in this process, on one device.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use heaviside::{Options, ShaderManager, Translation};
use heaviside_recompiler::{CompiledStage, Profile};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::cache::ReplayCache;
use super::gpu::{Gpu, Object};
use super::session::Session;
use super::validator::Validator;
use super::{Report, Verdict};
use crate::device::DeviceArgs;
use crate::suite::{Case, Entry};
use crate::support::{is_unsupported, render_pass};

/// How cases are run.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
pub struct Settings {
    /// The device.
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Pay for the console's last bit: denormals in arithmetic, and multiply-adds that round once
    #[arg(long)]
    pub exact_floats: bool,
    /// Fail a case on any message from spirv-val or the validation layers
    #[arg(long)]
    pub validate: bool,
    /// Leave out the rewrites that only make code shorter, to see whether one is at fault
    #[arg(long)]
    pub no_optimize: bool,
    /// Link pipelines from libraries where the device can, rather than compile them whole
    #[arg(long)]
    pub libraries: bool,
    /// Write each case's pictures under this folder, and for a wrong one what was got, what was wanted and their difference
    #[arg(long, value_name = "DIR")]
    pub images: Option<PathBuf>,
    /// Where the pictures for the HTML report go.
    #[arg(skip)]
    pub comparisons: Option<PathBuf>,
    /// Write each program and each module to this folder, before the driver sees it
    #[arg(long, value_name = "DIR")]
    pub modules: Option<PathBuf>,
    /// Warm each case from this disk cache, and record its pipelines there
    #[arg(long, value_name = "FILE")]
    pub cache: Option<PathBuf>,
}

/// What a case left behind.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// The modules that were translated for it.
    pub modules: Vec<CompiledStage>,
    /// The final bytes of the range of each `memory` step, by address.
    pub memory: BTreeMap<u64, Vec<u8>>,
}

/// What the manager's callback learns during a case.
#[derive(Default)]
struct Notes {
    complaints: Vec<String>,
    modules: Vec<CompiledStage>,
}

/// A small emulator. Each case gets a shader manager of its own, so no result depends on the cases before it.
pub struct Replayer {
    settings: Settings,
    validator: Option<Arc<Validator>>,
    on_invalid_module: fn(&str),
    cache: Option<ReplayCache>,
    gpu: Gpu,
}

impl Replayer {
    /// Opens the device.
    pub fn new(settings: &Settings) -> Result<Self> {
        let device = settings.device.open(settings.validate)?;
        let validator = settings.validate.then(|| Validator::new(&device.profile().traits)).transpose()?;
        let (gpu, cache) = (Gpu::new(device)?, settings.cache.as_deref().map(ReplayCache::open).transpose()?);
        Ok(Self {
            settings: settings.clone(),
            validator: validator.map(Arc::new),
            on_invalid_module: |_| {},
            cache,
            gpu,
        })
    }

    /// Has spirv-val's complaints told at once, since the driver may not survive the module.
    pub(super) fn on_invalid_module(&mut self, tell: fn(&str)) {
        self.on_invalid_module = tell;
    }

    pub(super) fn is_lost(&self) -> bool {
        self.gpu.is_lost()
    }

    /// Parses and runs one line of a suite.
    pub fn run_entry(&mut self, entry: &Entry) -> Report {
        entry.case().map_or_else(|error| Report::failed(&entry.name, &error), |case| self.run(&case))
    }

    /// Runs one case.
    pub fn run(&mut self, case: &Case) -> Report {
        self.observe(case).0
    }

    /// The profile that modules are translated for.
    pub fn profile(&self) -> &Profile {
        self.gpu.device.profile()
    }

    /// Runs one case, and keeps what it left behind.
    pub fn observe(&mut self, case: &Case) -> (Report, Observation) {
        let notes = Arc::default();
        let mut result = self.replay(case, self.options(case, &notes));
        let memory = result.as_mut().map(std::mem::take).unwrap_or_default();
        self.gpu.end_case();

        let Notes { complaints: mut problems, modules } = std::mem::take(&mut *notes.lock());
        // The layers repeat what spirv-val says, and after their first message mostly its consequences.
        let first_message = self.gpu.device.take_messages().into_iter().next();
        problems.extend(first_message.filter(|_| problems.is_empty()));
        let verdict = match &result {
            _ if !problems.is_empty() => Verdict::Fail,
            Ok(_) => Verdict::Pass,
            Err(error) if is_unsupported(error) => Verdict::Unsupported,
            Err(_) => Verdict::Fail,
        };
        problems.extend(result.err().map(|error| format!("{error:#}")));
        let cache = self.cache.as_mut().map(ReplayCache::end_case);
        (
            Report { name: case.name.clone(), verdict, detail: problems.join("\n"), cache },
            Observation { modules, memory },
        )
    }

    fn options(&self, case: &Case, notes: &Arc<Mutex<Notes>>) -> Options {
        let (notes, validator, tell) = (notes.clone(), self.validator.clone(), self.on_invalid_module);
        let on_module = move |module: &Translation| {
            if let Some(Err(error)) = validator.as_ref().map(|validator| validator.check(&module.stage.spirv)) {
                let complaint = format!("the {} module is invalid: {error:#}", module.stage.stage);
                tell(&complaint);
                notes.lock().complaints.push(complaint);
            }
            notes.lock().modules.push(module.stage.clone());
        };
        let traits = &self.profile().traits;
        Options {
            libraries: self.settings.libraries,
            optimize: !self.settings.no_optimize,
            worker_threads: 0,
            pools: traits.texture_pools.then(|| case.pool_sizes()),
            address_table: traits.address_table,
            on_module: Some(Arc::new(on_module)),
            sink: self.cache.as_ref().map(|cache| cache.disk.clone() as _),
            dump_folder: self.settings.modules.clone(),
            ..Options::default()
        }
    }

    fn replay(&mut self, case: &Case, mut options: Options) -> Result<BTreeMap<u64, Vec<u8>>> {
        let render_pass = render_pass(&self.gpu.device, case)?;
        if let Some(pass) = render_pass {
            self.gpu.keep(Object::RenderPass, pass);
            options.render_pass = Some(Arc::new(move |_| Ok(pass)));
        }
        // SAFETY: no state is dynamic, and the render pass lives until the case has ended.
        let manager = unsafe { ShaderManager::new(&self.gpu.device, options) }?;
        self.cache.iter_mut().for_each(|cache| cache.warm(&manager, case, self.settings.exact_floats));
        let mut session = Session::new(&mut self.gpu, &manager, case, &self.settings)?;
        let ran = session.run(render_pass);
        self.cache.iter_mut().for_each(|cache| cache.count_draws(&manager));
        ran.and_then(|()| session.memory())
    }
}
