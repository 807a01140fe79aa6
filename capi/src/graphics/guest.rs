//! The emulator's answers, as a table of callbacks.

use std::ffi::c_void;
use std::ptr;

use heaviside::ash::vk::{self, Handle as _};
use heaviside::recompiler::{self as rust, AddressRange, Stage};
use heaviside::{BufferRange, Draw, ImageBinding};

use crate::arguments::slice;
use crate::failure::Failure;
use crate::recompiler::texture::{TextureFacts, TextureView};

/// A texture that a program is about to use.
#[repr(C)]
pub struct TextureRequest {
    /// Its index in the texture pool in bits 0 to 19, and its sampler's in bits 20 to 31.
    pub handle: u32,
    /// The stage that uses it.
    pub stage: Stage,
    /// The view that the program was compiled for.
    pub view: TextureView,
    /// Whether it is bound for storage rather than for sampling.
    pub storage: bool,
    /// Whether the program may write it.
    pub written: bool,
}

/// Guest memory that a program is about to use.
#[repr(C)]
pub struct StorageRequest {
    /// The first byte, already rounded down to the device's storage alignment. The range must start exactly there.
    pub address: u64,
    /// The bytes from there, or `VK_WHOLE_SIZE` for all up to the end of the mapping. The range may be shorter.
    pub size: u64,
    /// The stage that uses it.
    pub stage: Stage,
    /// Whether the program may write it.
    pub written: bool,
}

/// Whether a sampler is to compare depths.
#[repr(u8)]
pub enum Comparison {
    /// It must not.
    Off,
    /// It must.
    On,
    /// It is for the pool, and is as the guest made it.
    AsMade,
}

/// The emulator's side of a draw: guest memory, and the host objects that stand for guest resources.
///
/// It is only called from within a `prepare`, on that thread, and must not call the context. Each `out` starts as
/// zeros. A callback that is null, returns false or gives a null handle says that there is none.
#[repr(C)]
pub struct Guest {
    /// What the callbacks get.
    pub user: *mut c_void,
    /// Fills `out` from a GPU virtual address, or returns false if any of it is not mapped.
    pub read: Option<unsafe extern "C" fn(user: *mut c_void, address: u64, out: *mut c_void, size: usize) -> bool>,
    /// Tells where a program lies that was just parsed. From now on, writes to that range must be reported.
    pub watch_code: Option<unsafe extern "C" fn(user: *mut c_void, address: u64, size: u32)>,
    /// What the guest's descriptor says of the texture that `handle` names.
    pub texture_facts: Option<unsafe extern "C" fn(user: *mut c_void, handle: u32, out: *mut TextureFacts) -> bool>,
    /// A view of a texture that is not a buffer. Where there is no such view, give that of a black texture, unless the
    /// device has null descriptors.
    pub image:
        Option<unsafe extern "C" fn(user: *mut c_void, request: *const TextureRequest, out: *mut ImageBinding) -> bool>,
    /// A view of a buffer texture, likewise.
    pub texel_buffer: Option<unsafe extern "C" fn(user: *mut c_void, request: *const TextureRequest) -> vk::BufferView>,
    /// The sampler that `handle` names. Without one, nothing is filtered, and coordinates clamp to the edge.
    pub sampler: Option<unsafe extern "C" fn(user: *mut c_void, handle: u32, comparison: Comparison) -> vk::Sampler>,
    /// The part of a storage buffer that holds a range of guest memory. Without one, reads give zeros.
    pub storage:
        Option<unsafe extern "C" fn(user: *mut c_void, request: *const StorageRequest, out: *mut BufferRange) -> bool>,
    /// All guest memory that has a buffer device address, sorted and not overlapping, and the number of ranges.
    /// They must last until the `prepare` returns.
    pub address_table: Option<unsafe extern "C" fn(user: *mut c_void, out: *mut *const AddressRange) -> usize>,
    /// The draw that is being prepared, if its first stages must run in compute: see `HvPacket.has_prepass`.
    pub draw: Option<unsafe extern "C" fn(user: *mut c_void, out: *mut Draw) -> bool>,
}

pub struct Answers<'a> {
    guest: &'a Guest,
    /// The first answer that made no sense, and was taken for none.
    pub failure: Option<Failure>,
}

impl<'a> Answers<'a> {
    /// # Safety
    /// The callbacks must be as the table says.
    #[inline]
    pub unsafe fn new(guest: &'a Guest) -> Self {
        Self { guest, failure: None }
    }
}

/// The value that a callback fills in, if it says that it has.
///
/// # Safety
/// Zeros must be a valid `T`.
#[inline]
unsafe fn filled<T>(fill: impl FnOnce(*mut T) -> bool) -> Option<T> {
    // SAFETY: the caller vouches for the type.
    let mut value = unsafe { std::mem::zeroed() };
    fill(&mut value).then_some(value)
}

impl From<&heaviside::TextureRequest> for TextureRequest {
    #[inline]
    fn from(&heaviside::TextureRequest { stage, handle, view, storage, written }: &heaviside::TextureRequest) -> Self {
        Self { handle, stage, view: view.into(), storage, written }
    }
}

#[allow(clippy::undocumented_unsafe_blocks, reason = "`new` was promised each callback, and zeros suit each answer")]
impl heaviside::Guest for Answers<'_> {
    #[inline]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.guest
            .read
            .is_some_and(|read| unsafe { read(self.guest.user, address, bytes.as_mut_ptr().cast(), bytes.len()) })
    }

    fn watch_code(&mut self, address: u64, bytes: u32) {
        if let Some(watch) = self.guest.watch_code {
            unsafe { watch(self.guest.user, address, bytes) };
        }
    }

    #[inline]
    fn texture_facts(&mut self, handle: u32) -> Option<rust::TextureFacts> {
        let ask = self.guest.texture_facts?;
        let facts = unsafe { filled(|out| ask(self.guest.user, handle, out)) }?;
        facts.try_into().map_err(|failure| self.failure.get_or_insert(failure)).ok()
    }

    #[inline]
    fn image(&mut self, request: &heaviside::TextureRequest) -> Option<ImageBinding> {
        let ask = self.guest.image?;
        unsafe { filled(|out| ask(self.guest.user, &request.into(), out)) }.filter(|image| !image.view.is_null())
    }

    fn texel_buffer(&mut self, request: &heaviside::TextureRequest) -> Option<vk::BufferView> {
        Some(unsafe { self.guest.texel_buffer?(self.guest.user, &request.into()) }).filter(|view| !view.is_null())
    }

    #[inline]
    fn sampler(&mut self, handle: u32, depth_compare: Option<bool>) -> Option<vk::Sampler> {
        let comparison =
            depth_compare.map_or(Comparison::AsMade, |on| if on { Comparison::On } else { Comparison::Off });
        Some(unsafe { self.guest.sampler?(self.guest.user, handle, comparison) }).filter(|sampler| !sampler.is_null())
    }

    fn storage(
        &mut self,
        &heaviside::StorageRequest { stage, address, size, written }: &heaviside::StorageRequest,
    ) -> Option<BufferRange> {
        let (ask, request) =
            (self.guest.storage?, StorageRequest { address, size: size.unwrap_or(vk::WHOLE_SIZE), stage, written });
        unsafe { filled(|out| ask(self.guest.user, &request, out)) }.filter(|range| !range.buffer.is_null())
    }

    fn address_table(&mut self) -> &[AddressRange] {
        let mut first = ptr::null();
        let count = self.guest.address_table.map_or(0, |ask| unsafe { ask(self.guest.user, &mut first) });
        unsafe { slice(first, count, "address_table") }
            .map_err(|failure| self.failure.get_or_insert(failure))
            .unwrap_or_default()
    }

    fn draw(&mut self) -> Option<Draw> {
        let ask = self.guest.draw?;
        unsafe { filled(|out| ask(self.guest.user, out)) }
    }
}
