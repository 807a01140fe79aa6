//! Why the back end failed.

use ash::vk;

/// The result of a call into the back end.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to make a pipeline or to bind its resources. None leaves anything half done.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A guest program could not be translated.
    #[error(transparent)]
    Translation(#[from] heaviside_recompiler::Error),
    /// The programs and the state do not make a pipeline, or a callback broke its contract.
    #[error("{0}")]
    Invalid(&'static str),
    /// The device lacks something that the pipeline needs.
    #[error("the device lacks {0}")]
    Unsupported(&'static str),
    /// Host or device memory ran out. The same call may succeed once some is free.
    #[error("out of memory in {0}")]
    OutOfMemory(&'static str),
    /// The device was lost. All that is left to do is to drop what was made on it.
    #[error("the device was lost")]
    DeviceLost,
    /// The driver failed a call for another reason.
    #[error("{call} failed with {result:?}")]
    Driver {
        /// The Vulkan command.
        call: &'static str,
        /// What it returned.
        result: vk::Result,
    },
}

impl Error {
    /// The error for a Vulkan command that returned `result`.
    pub fn from_call(call: &'static str, result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Self::OutOfMemory(call),
            vk::Result::ERROR_DEVICE_LOST => Self::DeviceLost,
            _ => Self::Driver { call, result },
        }
    }

    /// Whether the failure says nothing about what was asked for, so that it is not remembered.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::OutOfMemory(_) | Self::DeviceLost)
    }
}

/// For `map_err` on the result of a Vulkan command.
pub(crate) fn failed(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| Error::from_call(call, result)
}
