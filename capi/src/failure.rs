//! Turns errors and panics into codes with messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use heaviside_recompiler::ErrorKind;

/// How a call ended. After a negative one, `hv_last_error` tells why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[cfg_attr(not(feature = "vulkan"), allow(dead_code))]
pub enum Status {
    /// It did what was asked.
    Ok = 0,
    /// The pipeline is being made: skip this draw. Only a call that was told not to wait gives it.
    NotReady = 1,
    /// A pointer is null, an enum has no such value, or a name or a text is wrong.
    BadArgument = -1,
    /// A guest program cannot be translated. The message names the stage and the address.
    Untranslatable = -2,
    /// The programs and the state make no pipeline, or a callback broke its contract.
    InvalidState = -3,
    /// The device or the profile lacks something that is needed.
    Unsupported = -4,
    /// Host or device memory ran out. The same call may succeed later.
    OutOfMemory = -5,
    /// The device was lost. Destroy all that was made on it.
    DeviceLost = -6,
    /// The driver failed a call for another reason.
    DriverFailed = -7,
    /// A cache cannot be read or written: the disk is full, read-only, locked or failing.
    CacheUnavailable = -8,
    /// A file is no cache, or is that of a later version. It was left untouched.
    CacheRefused = -9,
    /// A fault in Heaviside, which is worth a report. Destroy the object that the call was given.
    InternalError = -10,
}

pub struct Failure {
    pub status: Status,
    message: String,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    #[cold]
    pub fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    #[cold]
    pub fn argument(message: impl Display) -> Self {
        Self::new(Status::BadArgument, message)
    }

    #[cold]
    fn report(self) -> Status {
        // A destructor may call in while the thread ends.
        LAST_ERROR.try_with(|last| last.replace(c_string(&self.message))).ok();
        self.status
    }
}

impl From<heaviside_recompiler::Error> for Failure {
    fn from(error: heaviside_recompiler::Error) -> Self {
        let lacks_trait = matches!(error.kind, ErrorKind::MissingTrait(_));
        Self::new(if lacks_trait { Status::Unsupported } else { Status::Untranslatable }, error)
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of a function that C called.
#[inline]
pub fn guard(body: impl FnOnce() -> Outcome) -> Status {
    guard_status(|| body().map(|()| Status::Ok))
}

#[inline]
pub fn guard_status(body: impl FnOnce() -> Outcome<Status>) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(outcome) => outcome.unwrap_or_else(Failure::report),
        Err(panic) => {
            let text = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
            Failure::new(Status::InternalError, format_args!("internal error: {}", text.unwrap_or("a panic"))).report()
        }
    }
}

/// For a function that has no status to give: it does nothing for a null handle, and gives the default.
#[inline]
pub fn with<H, T: Default>(handle: Option<H>, body: impl FnOnce(H) -> T) -> T {
    let mut value = T::default();
    guard(|| {
        value = body(handle.ok_or_else(|| Failure::argument("the handle is null"))?);
        Ok(())
    });
    value
}

pub fn destroy<T>(handle: Option<Box<T>>) {
    with(Some(handle), drop);
}

/// Why this thread's last failed call did. It is never null, and lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn hv_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version. Until 1.0, it must equal the `HV_VERSION` that the program was compiled with.
#[unsafe(no_mangle)]
pub extern "C" fn hv_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_error() -> String {
        LAST_ERROR.with_borrow(|last| last.to_str().unwrap().to_owned())
    }

    #[test]
    fn a_panic_becomes_a_code_with_a_message() {
        assert_eq!(guard(|| panic!("index {} is\0out", last_error().len())), Status::InternalError);
        assert_eq!(last_error(), "internal error: index 0 is\\0out");

        struct Fragile;
        impl Drop for Fragile {
            fn drop(&mut self) {
                panic!("in a destructor");
            }
        }
        destroy(Some(Box::new(Fragile)));
        assert_eq!(last_error(), "internal error: in a destructor");
        assert_eq!(std::thread::spawn(last_error).join().unwrap(), "");
    }
}
