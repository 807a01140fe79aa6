//! Runs cases in this process, on one device.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use heaviside::{Options, ShaderManager, Translation};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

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
}

/// A small emulator. Each case gets a shader manager of its own, so no result depends on the cases before it.
pub struct Replayer {
    settings: Settings,
    validator: Option<Arc<Validator>>,
    on_invalid_module: fn(&str),
    gpu: Gpu,
}

impl Replayer {
    /// Opens the device.
    pub fn new(settings: &Settings) -> Result<Self> {
        let device = settings.device.open(settings.validate)?;
        let validator = settings.validate.then(|| Validator::new(device.profile().traits.spirv)).transpose()?;
        let gpu = Gpu::new(device)?;
        Ok(Self { settings: settings.clone(), validator: validator.map(Arc::new), on_invalid_module: |_| {}, gpu })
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
        let complaints = Arc::default();
        let result = self.replay(case, self.options(case, &complaints));
        self.gpu.end_case();

        let mut problems = std::mem::take(&mut *complaints.lock());
        // The layers repeat what spirv-val says, and after their first message mostly its consequences.
        let first_message = self.gpu.device.take_messages().into_iter().next();
        problems.extend(first_message.filter(|_| problems.is_empty()));
        let verdict = match &result {
            _ if !problems.is_empty() => Verdict::Fail,
            Ok(()) => Verdict::Pass,
            Err(error) if is_unsupported(error) => Verdict::Unsupported,
            Err(_) => Verdict::Fail,
        };
        problems.extend(result.err().map(|error| format!("{error:#}")));
        Report { name: case.name.clone(), verdict, detail: problems.join("\n") }
    }

    fn options(&self, case: &Case, complaints: &Arc<Mutex<Vec<String>>>) -> Options {
        let traits = &self.gpu.device.profile().traits;
        let mut options = Options {
            libraries: self.settings.libraries,
            worker_threads: 0,
            pools: traits.texture_pools.then(|| case.pool_sizes()),
            address_table: traits.address_table,
            dump_folder: self.settings.modules.clone(),
            ..Options::default()
        };
        if let Some(validator) = self.validator.clone() {
            let (complaints, tell) = (complaints.clone(), self.on_invalid_module);
            options.on_module = Some(Arc::new(move |module: &Translation| {
                if let Err(error) = validator.check(&module.stage.spirv) {
                    let complaint = format!("the {} module is invalid: {error:#}", module.stage.stage);
                    tell(&complaint);
                    complaints.lock().push(complaint);
                }
            }));
        }
        options
    }

    fn replay(&mut self, case: &Case, mut options: Options) -> Result<()> {
        let render_pass = render_pass(&self.gpu.device, case)?;
        if let Some(pass) = render_pass {
            self.gpu.keep(Object::RenderPass, pass);
            options.render_pass = Some(Arc::new(move |_| Ok(pass)));
        }
        // SAFETY: no state is dynamic, and the render pass lives until the case has ended.
        let manager = unsafe { ShaderManager::new(&self.gpu.device, options) }?;
        Session::new(&mut self.gpu, &manager, case, &self.settings)?.run(render_pass)
    }
}
