//! `heaviside replay`: a small emulator that runs cases through the public API, and checks their results.

mod attachments;
mod cache;
mod command;
mod compare;
mod gpu;
mod guest;
mod image;
mod memory;
mod pictures;
mod replayer;
mod session;
mod textures;
mod validator;
mod worker;

use serde::{Deserialize, Serialize};

pub use cache::CacheUse;
pub use command::{Args, run};
pub use replayer::{Observation, Replayer, Settings};
pub use validator::Validator;
pub use worker::{WORKER_COMMAND, serve};

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// All that it expects held.
    Pass,
    /// Something did not, or it could not be run.
    Fail,
    /// The device lacks something that it needs, and that no lowering stands in for.
    Unsupported,
}

/// The result of a case: one line of `--json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The case's name.
    pub name: String,
    /// How it ended.
    pub verdict: Verdict,
    /// Why, unless it passed.
    pub detail: String,
    /// What `--cache` did for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache: Option<CacheUse>,
}

impl Report {
    fn failed(name: &str, error: &anyhow::Error) -> Self {
        Self { name: name.to_owned(), verdict: Verdict::Fail, detail: format!("{error:#}"), cache: None }
    }
}
