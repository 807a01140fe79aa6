//! What Heaviside asks of the emulator while it prepares a draw.

use ash::vk;
use heaviside_recompiler::{AddressRange, Stage, TextureFacts, TextureView};

use crate::Draw;

/// The emulator's side of a draw: guest memory, and the host objects that stand for guest resources.
///
/// It is only called from within `prepare`, on that thread, and only about what may have changed. Each answer is kept
/// until the constant buffer that led to it is bound again, the pipeline or the tick changes, or the emulator says
/// that its textures or its storage changed.
pub trait Guest {
    /// Fills `bytes` from a GPU virtual address, or returns `false` if any of them is not mapped.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool;

    /// Tells where a program lies that was just parsed. From now on, writes to that range must be reported.
    fn watch_code(&mut self, _address: u64, _bytes: u32) {}

    /// What the guest's descriptor says of the texture that `handle` names, or `None` if it names none.
    fn texture_facts(&mut self, _handle: u32) -> Option<TextureFacts> {
        None
    }

    /// A view of a texture that is not a buffer.
    ///
    /// When the handle names no texture, or one that has no such view, give a view of a black texture. On a device
    /// with null descriptors, `None` does as well; on any other it fails the draw.
    fn image(&mut self, _request: &TextureRequest) -> Option<ImageBinding> {
        None
    }

    /// A view of a buffer texture. `None` means what it does for [`Self::image`].
    fn texel_buffer(&mut self, _request: &TextureRequest) -> Option<vk::BufferView> {
        None
    }

    /// The sampler that `handle` names. `None` takes one that filters nothing and clamps to the edge.
    ///
    /// `depth_compare` says whether it must have a comparison or must not; it is `None` for a sampler of the pool,
    /// which is as the guest made it.
    fn sampler(&mut self, _handle: u32, _depth_compare: Option<bool>) -> Option<vk::Sampler> {
        None
    }

    /// The part of a storage buffer that holds a range of guest memory. With `None`, reads give zeros.
    fn storage(&mut self, _request: &StorageRequest) -> Option<BufferRange> {
        None
    }

    /// All guest memory that has a buffer device address, sorted by guest address and not overlapping.
    /// Only programs that follow pointers need it.
    fn address_table(&mut self) -> &[AddressRange] {
        &[]
    }

    /// The draw that is being prepared. It is only asked for if the device lacks what its first stages need, and they
    /// must run in compute: see [`Packet::has_prepass`](crate::Packet::has_prepass). With `None`, such a draw fails.
    fn draw(&mut self) -> Option<Draw> {
        None
    }
}

/// A texture that a program is about to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureRequest {
    /// The stage that uses it.
    pub stage: Stage,
    /// Its index in the texture pool in bits 0 to 19, and its sampler's in bits 20 to 31.
    pub handle: u32,
    /// The view that the program was compiled for.
    pub view: TextureView,
    /// Whether it is bound for storage rather than for sampling.
    pub storage: bool,
    /// Whether the program may write it.
    pub written: bool,
}

/// A host view of a guest texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ImageBinding {
    /// The view.
    pub view: vk::ImageView,
    /// The layout that the image will be in at the draw.
    pub layout: vk::ImageLayout,
    /// Whether the image has the resolution scale of the push constants.
    pub scaled: bool,
}

/// Guest memory that a program is about to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StorageRequest {
    /// The stage that uses it.
    pub stage: Stage,
    /// The first byte, already rounded down to the device's storage alignment. The range must start exactly there.
    pub address: u64,
    /// The bytes from there, or `None` for all up to the end of the mapping. The range may be shorter.
    pub size: Option<u64>,
    /// Whether the program may write it.
    pub written: bool,
}

/// A part of a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct BufferRange {
    /// The buffer.
    pub buffer: vk::Buffer,
    /// The first byte.
    pub offset: u64,
    /// The number of bytes. Only the answer to a storage request may be `VK_WHOLE_SIZE`.
    pub size: u64,
}

/// The contents of a constant buffer slot. Reads past the end give zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ConstantBuffer<'a> {
    /// Nothing.
    #[default]
    Unbound,
    /// These bytes, which are copied at once.
    Bytes(&'a [u8]),
    /// Guest memory. A draw reads only the part that its programs do, so this is the cheaper way for a large buffer.
    /// Report writes to it, or bind it again after them.
    Memory {
        /// The GPU virtual address.
        address: u64,
        /// The number of bytes.
        size: u32,
    },
    /// Guest memory that the GPU wrote, and that a uniform and storage buffer holds.
    ///
    /// Texture handles and addresses are still read with [`Guest::read`]. So is all the rest where the device cannot
    /// bind the range: when its offset is not aligned, or when a program may read past its end, unless the device has
    /// `robustBufferAccess2` and the size is a multiple of 256.
    Device {
        /// The GPU virtual address.
        address: u64,
        /// The host's copy.
        range: BufferRange,
    },
}
