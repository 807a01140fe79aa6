//! Texture handles, facts and views.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use heaviside_recompiler::{self as rust, ComponentType, ConstantAddress, HandleTerm, ImageFormat, TextureType};

use crate::arguments::Checked;
use crate::failure::{Failure, Outcome, with};

/// Gives a word of one of the stage's constant buffers, or returns false if it is not known.
pub type ReadConstant =
    Option<unsafe extern "C" fn(user: *mut c_void, address: ConstantAddress, word: *mut u32) -> bool>;

/// # Safety
/// `user` must be what the callback expects.
pub unsafe fn read_constant(read: ReadConstant, user: *mut c_void, address: ConstantAddress) -> Option<u32> {
    let mut word = 0;
    // SAFETY: the caller vouches for it.
    unsafe { read?(user, address, &mut word) }.then_some(word)
}

/// The recipe for a texture handle, or for an array of them, from the stage's constant buffers: see
/// `hv_handle_resolve`. In a handle, bits 0 to 19 index the texture pool and bits 20 to 31 the sampler pool.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Handle {
    /// The words that are ORed together. One whose mask is 0 is not there.
    pub terms: [HandleTerm; 2],
    /// Bits that are always set.
    pub constant: u32,
    /// The number of handles; above 1 when the program indexes an array.
    pub count: u16,
    /// The bytes by which the first term's word moves for each element.
    pub stride: u16,
}

impl From<rust::Handle> for Handle {
    fn from(rust::Handle { terms, constant, count, stride }: rust::Handle) -> Self {
        let none = HandleTerm { word: ConstantAddress::default(), mask: 0, shift: 0 };
        Self { terms: terms.map(|term| term.unwrap_or(none)), constant, count, stride }
    }
}

/// The value of handle number `element`. A word that `read` does not know counts as 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_handle_resolve(
    handle: Option<&Handle>,
    element: u16,
    read: ReadConstant,
    user: *mut c_void,
) -> u32 {
    with(handle, |&Handle { terms, constant, count, stride }| {
        let handle =
            rust::Handle { terms: terms.map(|term| (term.mask != 0).then_some(term)), constant, count, stride };
        // SAFETY: the callback comes with its `user`.
        handle.resolve(element, |address| unsafe { read_constant(read, user, address) }.unwrap_or(0))
    })
}

/// A texture or image that a program reaches through a handle. Compiling wants `HvTextureFacts` for each.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TextureUse {
    /// Where its handle is.
    pub handle: Handle,
    /// Whether surface instructions use it, rather than texture instructions.
    pub storage: bool,
}

/// What the guest's descriptor says of a texture; for an array of handles, of the first valid one.
/// All zeros stands for an unknown texture of floats.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TextureFacts {
    /// Whether `shape` is known. Without it, each instruction is taken at its word.
    pub has_shape: bool,
    /// Its shape.
    pub shape: MaybeUninit<TextureType>,
    /// Its components.
    pub components: MaybeUninit<ComponentType>,
    /// Its format, which only matters for a storage image, or 0.
    pub format: MaybeUninit<ImageFormat>,
    /// Whether coordinates count texels, as a rectangle texture's do, rather than run from 0 to 1.
    pub unnormalized: bool,
    /// Whether it has several samples.
    pub multisample: bool,
}

impl TryFrom<TextureFacts> for rust::TextureFacts {
    type Error = Failure;

    #[inline]
    fn try_from(it: TextureFacts) -> Outcome<Self> {
        Ok(Self {
            shape: it.has_shape.then(|| it.shape.checked()).transpose()?,
            components: it.components.checked()?,
            format: (it.format.number() != 0).then(|| it.format.checked()).transpose()?,
            unnormalized: it.unnormalized,
            multisample: it.multisample,
        })
    }
}

/// The view of a texture that a module was compiled for. A texture that has no such view, because its dimension
/// differs, reads zeros on the console: bind a null or black one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct TextureView {
    /// The view's type.
    pub shape: TextureType,
    /// The components of the view's format.
    pub components: ComponentType,
    /// The format of a storage view where the module declares one, or 0. Raw access and atomics declare an unsigned
    /// integer format with the texture's texel size, whatever the texture's own format is.
    pub format: MaybeUninit<ImageFormat>,
    /// Whether the image has several samples.
    pub multisample: bool,
    /// Whether it is sampled with a depth comparison. The sampler must then have one, and otherwise must not.
    pub depth_compare: bool,
    /// The cube of an array that a cube view is to show, or the last if it has fewer. It is only ever above 0 on a
    /// device without cube arrays, which also sees such an array as a flat array of faces.
    pub cube: u8,
}

impl From<rust::TextureView> for TextureView {
    #[inline]
    fn from(
        rust::TextureView { shape, components, multisample, depth_compare, format, cube }: rust::TextureView,
    ) -> Self {
        let format = format.map_or(MaybeUninit::zeroed(), MaybeUninit::new);
        Self { shape, components, format, multisample, depth_compare, cube }
    }
}
