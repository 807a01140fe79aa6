//! Why a program could not be translated.

use std::fmt;

use crate::{ConstantAddress, Stage};

/// The result of parsing or compiling.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed translation, and where it failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The stage of the program.
    pub stage: Stage,
    /// The byte offset from the start of the program, header included, when one place is at fault.
    pub address: Option<u32>,
    /// The instruction word at that address, when it could be read.
    pub instruction: Option<u64>,
    /// The cause.
    pub kind: ErrorKind,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program runs on into memory that the [`Environment`](crate::Environment) could not read.
    Truncated,
    /// The header is not that of a program for this stage.
    BadHeader(&'static str),
    /// No Maxwell instruction has this encoding.
    UnknownInstruction,
    /// The hardware would not run this either.
    Invalid(&'static str),
    /// The guest may do this, but Vulkan has no way to.
    Untranslatable(&'static str),
    /// A word that decides control flow could not be read.
    UnreadableConstant(ConstantAddress),
    /// The device or the emulator lacks this field of [`Traits`](crate::Traits), and no lowering stands in for it.
    MissingTrait(&'static str),
    /// The program is past one of Heaviside's stated limits.
    LimitExceeded {
        /// What was counted.
        what: &'static str,
        /// The most that is accepted.
        limit: u32,
    },
}

impl Error {
    /// An error of a whole program.
    pub(crate) fn new(stage: Stage, kind: ErrorKind) -> Self {
        Self { stage, address: None, instruction: None, kind }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} program", self.stage)?;
        if let Some(address) = self.address {
            write!(f, " at {address:#x}")?;
        }
        if let Some(word) = self.instruction {
            write!(f, " ({word:016x})")?;
        }
        write!(f, ": {}", self.kind)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated => f.write_str("the code is truncated: it runs past the readable bytes"),
            Self::BadHeader(why) => write!(f, "bad program header: {why}"),
            Self::UnknownInstruction => f.write_str("unknown instruction"),
            Self::Invalid(what) => write!(f, "invalid program: {what}"),
            Self::Untranslatable(what) => write!(f, "{what} has no meaning in Vulkan"),
            Self::UnreadableConstant(at) => write!(f, "control flow depends on {at}, which could not be read"),
            Self::MissingTrait(name) => write!(f, "needs the trait `{name}`, which the profile lacks"),
            Self::LimitExceeded { what, limit } => write!(f, "more than {limit} {what}"),
        }
    }
}

impl std::error::Error for Error {}
