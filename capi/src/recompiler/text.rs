//! The assembler and the disassembler.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use heaviside_recompiler::{Stage, isa};

use crate::arguments::{Checked, give, slice, text};
use crate::failure::{Failure, Status};

/// Bytes that Heaviside allocated, and that `hv_bytes_free` frees. A zero follows them, so a text is a C string.
#[repr(C)]
pub struct Bytes {
    /// The first.
    pub data: *const c_char,
    /// How many there are.
    pub size: usize,
}

impl Bytes {
    pub fn new(mut bytes: Vec<u8>) -> Self {
        bytes.push(0);
        Self { size: bytes.len() - 1, data: Box::into_raw(bytes.into_boxed_slice()).cast() }
    }
}

/// Frees bytes, unless `data` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_bytes_free(bytes: Bytes) {
    if !bytes.data.is_null() {
        // SAFETY: `Bytes::new` leaked this box.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(bytes.data.cast_mut(), bytes.size + 1)) });
    }
}

/// Assembles Maxwell assembly text to a program's header and code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_assemble(source: *const c_char, out: Option<&mut MaybeUninit<Bytes>>) -> Status {
    // SAFETY: it is a C string.
    give(out, || Ok(Bytes::new(isa::assemble(unsafe { text(source, "source") }?).map_err(Failure::argument)?.code)))
}

/// Disassembles a program's header and code to the text that `hv_assemble` takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_disassemble(
    stage: MaybeUninit<Stage>,
    code: *const std::ffi::c_void,
    size: usize,
    start_offset: u32,
    out: Option<&mut MaybeUninit<Bytes>>,
) -> Status {
    give(out, || {
        // SAFETY: the pointer comes with its size.
        let code = unsafe { slice(code.cast(), size, "code") }?;
        Ok(Bytes::new(isa::disassemble(stage.checked()?, code, start_offset).to_string().into()))
    })
}
