//! Takes pointers and enums from C, and refuses those that can be seen to be wrong.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use heaviside_recompiler::{
    AttributeType, CompareOp, ComponentType, DepthMode, ImageFormat, InputTopology, Stage, TessDomain, TessOutput,
    TessSpacing, TextureType,
};

use crate::failure::{Failure, Outcome, Status, guard};

/// The argument, unless it is null.
macro_rules! required {
    ($name:expr) => {
        $name.ok_or_else(|| $crate::failure::Failure::argument(concat!("`", stringify!($name), "` is null")))?
    };
}
pub(crate) use required;

/// # Safety
/// Unless `count` is 0 or the pointer is null, it must lead to that many values, which last for `'a`.
pub unsafe fn slice<'a, T>(first: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(Failure::argument(format_args!("`{name}` is null"))),
        _ if count > isize::MAX as usize / size_of::<T>() => {
            Err(Failure::argument(format_args!("`{name}` is too long")))
        }
        // SAFETY: the caller vouches for it.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

/// # Safety
/// The pointer must be null, or lead to a C string that lasts for `'a`.
pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    if pointer.is_null() {
        return Err(Failure::argument(format_args!("`{name}` is null")));
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| Failure::argument(format_args!("`{name}` is not UTF-8")))
}

/// Hands C a new object, or null after a failure.
pub fn create<T>(out: Option<&mut MaybeUninit<Option<Box<T>>>>, make: impl FnOnce() -> Outcome<T>) -> Status {
    guard(|| {
        let place = required!(out).write(None);
        *place = Some(Box::new(make()?));
        Ok(())
    })
}

/// Hands C a value.
pub fn give<T>(out: Option<&mut MaybeUninit<T>>, make: impl FnOnce() -> Outcome<T>) -> Status {
    guard(|| {
        required!(out).write(make()?);
        Ok(())
    })
}

/// An enum of one byte, in which C may have put any number.
pub trait Checked<T>: Copy {
    fn number(self) -> u8;
    fn checked(self) -> Outcome<T>;
}

/// Takes enums by their first and last variants, between which no number may be missing.
macro_rules! checked_enums {
    ($($type:ident: $first:ident ..= $last:ident),+ $(,)?) => {$(
        impl $crate::arguments::Checked<$type> for std::mem::MaybeUninit<$type> {
            #[inline]
            fn number(self) -> u8 {
                // SAFETY: C, or `MaybeUninit::new` or `zeroed`, wrote the byte.
                unsafe { std::mem::transmute::<Self, u8>(self) }
            }

            #[inline]
            fn checked(self) -> $crate::failure::Outcome<$type> {
                let number = $crate::arguments::Checked::number(self);
                if !($type::$first as u8..=$type::$last as u8).contains(&number) {
                    let message = format_args!("{number} is no Hv{}", stringify!($type));
                    return Err($crate::failure::Failure::argument(message));
                }
                // SAFETY: a variant has this number.
                Ok(unsafe { self.assume_init() })
            }
        }
    )+};
}
pub(crate) use checked_enums;

checked_enums! {
    AttributeType: Float..=Disabled,
    CompareOp: Never..=Always,
    ComponentType: Float..=Uint,
    DepthMode: ZeroToOne..=MinusOneToOne,
    ImageFormat: Rgba32f..=R8ui,
    InputTopology: Points..=Patches,
    Stage: VertexA..=Compute,
    TessDomain: Isolines..=Quads,
    TessOutput: Points..=Ccw,
    TessSpacing: Equal..=FractionalEven,
    TextureType: D1..=Buffer,
}
