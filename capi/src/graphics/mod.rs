//! `heaviside/heaviside.h`: the graphics context and the disk cache.

mod cache;
mod context;
mod device;
mod guest;
mod log;
mod manager;
mod recorder;

use std::ffi::c_void;

use heaviside::cache::CacheError;
use heaviside::{DeviceError, Error};

use crate::failure::{Failure, Status};

/// The `user` of callbacks that any thread may call.
#[derive(Clone, Copy)]
struct SharedUser(*mut c_void);

// SAFETY: the header says of each such callback that any thread may call it.
unsafe impl Send for SharedUser {}
// SAFETY: as above.
unsafe impl Sync for SharedUser {}

impl SharedUser {
    /// A closure that named the field would capture only the pointer.
    fn get(self) -> *mut c_void {
        self.0
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Translation(error) => return error.clone().into(),
            Error::Invalid(_) => Status::InvalidState,
            Error::Unsupported(_) => Status::Unsupported,
            Error::OutOfMemory(_) => Status::OutOfMemory,
            Error::DeviceLost => Status::DeviceLost,
            _ => Status::DriverFailed,
        };
        Self::new(status, error)
    }
}

impl From<DeviceError> for Failure {
    fn from(error: DeviceError) -> Self {
        match error {
            DeviceError::Vulkan(result) => Error::from_call("a query of the device", result).into(),
            DeviceError::UnknownQuirk(_) => Self::argument(error),
            _ => Self::new(Status::Unsupported, error),
        }
    }
}

impl From<CacheError> for Failure {
    fn from(error: CacheError) -> Self {
        let is_refused = matches!(error, CacheError::NotACache | CacheError::Newer(_));
        Self::new(
            if is_refused { Status::CacheRefused } else { Status::CacheUnavailable },
            format_args!("the cache: {error}"),
        )
    }
}
