//! Builds cases from assembly, and runs them through the replayer.

mod binds;
mod script;
mod snippet;
mod text_test;
mod values;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt::Display;

use anyhow::{Error, Result, ensure};
use heaviside_recompiler::isa::Assembly;
use heaviside_testkit::module::Module;
use heaviside_tools::replay::{Observation, Replayer, Settings, Verdict};
use heaviside_tools::suite::{Bytes, Case, GuestCode, State};
use parking_lot::Mutex;

pub use snippet::Snippet;
pub use text_test::run_file;

/// The device that a case runs on, and how it is translated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host<'a> {
    /// `device`, or the built-in profile to narrow the device to.
    pub profile: &'a str,
    pub optimize: bool,
}

impl<'a> Host<'a> {
    pub const DEVICE: Self = Self::named("device");

    pub const fn named(profile: &'a str) -> Self {
        Self { profile, optimize: true }
    }

    /// Fails unless the case passes, with valid modules that keep all rules.
    pub fn run(self, case: &Case) -> Result<Observation> {
        static REPLAYERS: Mutex<BTreeMap<(String, bool), Replayer>> = Mutex::new(BTreeMap::new());
        let mut replayers = REPLAYERS.lock();
        let replayer = match replayers.entry((self.profile.to_owned(), self.optimize)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.open()?),
        };
        let (report, observation) = replayer.observe(case);
        ensure!(report.verdict == Verdict::Pass, "{}", report.detail);
        for stage in &observation.modules {
            Module::parse(&stage.spirv).and_then(|module| module.check(replayer.profile())).map_err(Error::msg)?;
        }
        Ok(observation)
    }

    fn open(self) -> Result<Replayer> {
        let modules = std::env::var_os("HEAVISIDE_TEST_MODULES").map(Into::into);
        let mut settings = Settings { validate: true, no_optimize: !self.optimize, modules, ..Settings::default() };
        if self.profile != Self::DEVICE.profile {
            settings.device.profile.description =
                Some(heaviside_tools::profile::parse(self.profile).map_err(Error::msg)?);
        }
        Replayer::new(&settings)
    }
}

/// A case that does nothing yet.
pub fn empty_case() -> Case {
    Case {
        name: String::new(),
        compiler: String::new(),
        tags: Vec::new(),
        programs: BTreeMap::new(),
        texture_cbuf: 0,
        state: State::default(),
        target: None,
        textures: Vec::new(),
        samplers: Vec::new(),
        steps: Vec::new(),
    }
}

/// A program that is launched with one thread and no memory, if it is a compute program.
pub fn guest_code(assembly: &Assembly) -> GuestCode {
    GuestCode {
        code: Bytes(assembly.code.clone()),
        source: String::new(),
        start_offset: assembly.start_offset,
        local_size: None,
        shared_bytes: 0,
        local_bytes: 0,
    }
}

pub fn bytes(words: &[u32]) -> Bytes {
    Bytes(words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Fails with the smallest program that `check` still fails on.
pub fn report<T: Display>(
    program: T,
    shrink: impl FnOnce(T, &dyn Fn(&T) -> bool) -> T,
    check: impl Fn(&T) -> Result<()>,
) -> Result<(), String> {
    check(&program).map_err(|first| {
        let smallest = shrink(program, &|smaller| check(smaller).is_err());
        format!("{:#}\n{smallest}", check(&smallest).err().unwrap_or(first))
    })
}
