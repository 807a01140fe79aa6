//! The C interface. The headers in `include/` are generated from it, and begin with the rules that all functions share.
//!
//! The doc comments here are those of the headers, so they use the C names. An enum that comes from C is a
//! `MaybeUninit`, which cbindgen sees through, until it is [checked](arguments::Checked).

#![allow(clippy::missing_safety_doc, reason = "the headers state one contract for all pointers")]

mod arguments;
mod failure;
#[cfg(feature = "vulkan")]
mod graphics;
mod recompiler;
