//! The parts of the `heaviside` command.

pub mod assembly;
pub mod bench;
pub mod cache;
pub mod device;
pub mod diff;
pub mod dump;
pub mod file_name;
pub mod formats;
pub mod profile;
pub mod progress;
pub mod replay;
pub mod report;
pub mod spirv;
pub mod suite;
mod support;
pub mod text;

/// How a command ended, if it could do its work at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Nothing failed: exit status 0.
    Success,
    /// Some input or case failed: exit status 1.
    Failure,
}

impl Outcome {
    /// The outcome of a run in which `failed` things failed.
    pub fn of(failed: usize) -> Self {
        if failed == 0 { Self::Success } else { Self::Failure }
    }
}
