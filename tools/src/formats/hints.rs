//! What the user can say of a file that does not say it itself.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use heaviside_recompiler::{ConstantAddress, Conventions, Interpolation, Launch, Stage};

use super::{Pipeline, Source, bare};

/// A guest graphics driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Driver {
    /// NVIDIA's, which games use.
    Nvn,
    /// The homebrew driver.
    Deko3d,
    /// Mesa's NVK.
    Mesa,
    /// No known habits.
    None,
}

impl Driver {
    /// Its conventions in one stage.
    pub fn conventions(self, stage: Stage) -> Conventions {
        match self {
            Self::Nvn => Conventions::nvn(stage),
            Self::Deko3d => Conventions::deko3d(stage),
            Self::Mesa => Conventions::mesa(),
            Self::None => Conventions::default(),
        }
    }
}

/// Answers to the questions that a format leaves open. The default infers them all, and notes that it did.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "What a file does not say", about = None, long_about = None)]
pub struct Hints {
    /// The stage of code without a header; vertex_a also marks a vertex program with one
    #[arg(long, ignore_case = true, value_parser = one_of(Stage::ALL.map(|stage| (stage.name(), stage))))]
    pub stage: Option<Stage>,
    /// How the inputs of a fragment program without a header vary
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = one_of(INTERPOLATIONS))]
    pub interpolation: Option<Interpolation>,
    /// How many colour targets a fragment program without a header writes
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=8))]
    pub targets: Option<u32>,
    /// The workgroup size of compute programs
    #[arg(long, value_name = "X,Y,Z", value_parser = local_size)]
    pub local_size: Option<[u32; 3]>,
    /// The shared memory of compute programs
    #[arg(long, value_name = "BYTES")]
    pub shared_bytes: Option<u32>,
    /// The local memory of programs without a header
    #[arg(long, value_name = "BYTES")]
    pub local_bytes: Option<u32>,
    /// The guest driver that the code was compiled for
    #[arg(long, ignore_case = true)]
    pub driver: Option<Driver>,
    /// The constant buffer that holds texture handles
    #[arg(long, value_name = "SLOT", value_parser = slot)]
    pub texture_slot: Option<u8>,
    /// The contents of a constant buffer, such as 1=literals.bin for jump tables; may be repeated
    #[arg(long, value_name = "SLOT=FILE", value_parser = constant_buffer)]
    pub constants: Vec<(u8, Arc<[u8]>)>,
    /// NVN control sections to try for code that has none named after it.
    #[arg(skip)]
    pub controls: Arc<[PathBuf]>,
}

const INTERPOLATIONS: [(&str, Interpolation); 3] =
    [("flat", Interpolation::Flat), ("perspective", Interpolation::Perspective), ("linear", Interpolation::Linear)];

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    values: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(|value| value.0)).try_map(move |name| {
        values.iter().find(|value| value.0.eq_ignore_ascii_case(&name)).map(|value| value.1).ok_or("unknown value")
    })
}

fn local_size(text: &str) -> Result<[u32; 3], &'static str> {
    let mut sizes = text.split([',', 'x']).map(|size| size.trim().parse().unwrap_or(0));
    let size = std::array::from_fn(|_| sizes.next().unwrap_or(1));
    let valid = sizes.next().is_none() && bare::is_workgroup_size(size);
    valid.then_some(size).ok_or("expected up to three numbers, such as 8,8,1, whose product is from 1 to 1024")
}

fn slot(text: &str) -> Result<u8, &'static str> {
    text.parse().ok().filter(|&slot| usize::from(slot) < ConstantAddress::SLOTS).ok_or("a slot is from 0 to 17")
}

fn constant_buffer(text: &str) -> Result<(u8, Arc<[u8]>), String> {
    const BUFFER_BYTES: u64 = 1 << 16;
    let (number, path) = text.split_once('=').ok_or("expected a slot, `=` and a file")?;
    let bytes = Source::open(path.as_ref()).and_then(|mut source| source.peek(0, BUFFER_BYTES));
    Ok((slot(number)?, bytes.map_err(|error| format!("{error:#}"))?.0.into()))
}

impl Hints {
    /// The conventions that the user asked for, given those that the file suggests.
    pub(super) fn conventions(&self, stage: Stage, suggested: Conventions) -> Conventions {
        let conventions = self.driver.map_or(suggested, |driver| driver.conventions(stage));
        Conventions { texture_slot: self.texture_slot.unwrap_or(conventions.texture_slot), ..conventions }
    }

    /// The launch that the user asked for, given the one that the file suggests.
    pub(super) fn launch(&self, suggested: Launch) -> Launch {
        Launch {
            local_size: self.local_size.unwrap_or(suggested.local_size),
            shared_bytes: self.shared_bytes.unwrap_or(suggested.shared_bytes),
            local_bytes: self.local_bytes.unwrap_or(suggested.local_bytes),
        }
    }

    pub(super) fn apply(&self, pipeline: &mut Pipeline) {
        for program in &mut pipeline.programs {
            program.conventions = self.conventions(program.stage, program.conventions);
            self.constants.iter().for_each(|(slot, bytes)| program.constants.set_buffer(*slot, bytes));
        }
        if pipeline.has(Stage::Compute) {
            pipeline.state.launch = self.launch(pipeline.state.launch);
        }
    }
}
