//! Hands `tracing` events to the emulator's log.

use std::ffi::{c_char, c_void};
use std::fmt::{Debug, Write};
use std::mem::MaybeUninit;

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use super::SharedUser;
use crate::arguments::{Checked, checked_enums, required};
use crate::failure::{Failure, Status, c_string, guard};

/// How much a message matters.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(u8)]
pub enum LogLevel {
    /// A pipeline could not be created.
    Error,
    /// A program could not be translated, or a file not written.
    Warning,
    /// A module may differ from the console, or a cached pipeline could not be warmed.
    Info,
}

checked_enums!(LogLevel: Error..=Info);

struct Log {
    write: unsafe extern "C" fn(*mut c_void, LogLevel, *const c_char),
    user: SharedUser,
    least: LogLevel,
}

fn level_of(metadata: &Metadata) -> Option<LogLevel> {
    match *metadata.level() {
        Level::ERROR => Some(LogLevel::Error),
        Level::WARN => Some(LogLevel::Warning),
        Level::INFO => Some(LogLevel::Info),
        _ => None,
    }
}

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && level_of(metadata).is_some_and(|level| level <= self.least)
    }

    fn event(&self, event: &Event) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = if field.name() == "message" {
                write!(line, "{value:?}")
            } else {
                write!(line, "; {field}: {value:?}")
            };
        });
        let level = level_of(event.metadata()).unwrap_or(LogLevel::Info);
        // SAFETY: the callback came with its `user`.
        unsafe { (self.write)(self.user.get(), level, c_string(&line).as_ptr()) };
    }

    // No span is enabled.
    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// Has each message of level `least` or a graver one written, on the thread that it arises on, such as a worker.
/// It can be called once, and holds for the rest of the process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_set_log(
    least: MaybeUninit<LogLevel>,
    write: Option<unsafe extern "C" fn(user: *mut c_void, level: LogLevel, message: *const c_char)>,
    user: *mut c_void,
) -> Status {
    guard(|| {
        let log = Log { write: required!(write), user: SharedUser(user), least: least.checked()? };
        tracing::subscriber::set_global_default(log)
            .map_err(|_| Failure::new(Status::InvalidState, "the log has been set already"))
    })
}
