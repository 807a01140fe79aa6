//! What a compiled stage needs from the renderer.

use crate::{AttributeSet, BindingPoint, ComponentType, ConstantAddress, Handle, ImageFormat, TextureType, prepass};

/// The interface of one compiled stage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Reflection {
    /// The descriptors that the module declares.
    pub descriptors: Vec<Descriptor>,
    /// The attributes read. Generic n of a vertex program is vertex input location n.
    pub inputs: AttributeSet,
    /// The attributes written.
    pub outputs: AttributeSet,
    /// The colour components written, four bits for each target. Mask the others off in the blend state.
    pub color_components: u32,
    /// What else the module does.
    pub uses: Uses,
    /// The subgroup size that the pipeline must ask for in this stage.
    pub required_subgroup_size: Option<u32>,
    /// Where the module's results may differ from the console's.
    pub approximations: Vec<Approximation>,
    /// Present if this is a vertex or geometry program as a compute module: see [`prepass`](crate::prepass).
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub pass: Option<prepass::Pass>,
}

bitflags::bitflags! {
    /// Things that a module does, and that the renderer may have to know of.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
    #[repr(transparent)]
    pub struct Uses: u32 {
        /// It reads the [`PushConstants`].
        const PUSH_CONSTANTS = 1 << 0;
        /// It reads the draw parameters from the push constants, so a multi-draw must be split.
        const PUSHED_DRAW_PARAMETERS = 1 << 1;
        /// It writes to buffers or images.
        const STORES = 1 << 2;
        /// It may discard a fragment.
        const DISCARD = 1 << 3;
        /// It writes depth.
        const DEPTH_OUTPUT = 1 << 4;
        /// It writes the sample mask.
        const SAMPLE_MASK_OUTPUT = 1 << 5;
        /// It runs once for each sample.
        const SAMPLE_SHADING = 1 << 6;
        /// It may read guest memory that no descriptor bounds.
        const UNBOUNDED_READS = 1 << 7;
        /// It may write guest memory that no descriptor bounds.
        const UNBOUNDED_WRITES = 1 << 8;
    }
}

/// A binding that a module declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Descriptor {
    /// Its set and binding.
    pub point: BindingPoint,
    /// Its Vulkan type.
    pub kind: DescriptorKind,
    /// The length of its array; 0 for a pool, whose length the emulator chooses.
    pub count: u32,
    /// What to put in it.
    pub resource: Resource,
}

/// The descriptor types in use, numbered as `VkDescriptorType` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[allow(missing_docs, reason = "the names are Vulkan's")]
#[repr(u8)]
pub enum DescriptorKind {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
}

/// The view of a texture that a module was compiled for.
///
/// A texture that has no such view, because its dimension differs, reads zeros on the console: bind a null or black one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TextureView {
    /// The view's type.
    pub shape: TextureType,
    /// The cube of an array that a cube view is to show, or the last if it has fewer. It is only ever above 0 on a
    /// device without `cube_arrays`, which also sees such an array as a flat array of faces.
    pub cube: u8,
    /// The components of the view's format.
    pub components: ComponentType,
    /// Whether the image has several samples.
    pub multisample: bool,
    /// Whether it is sampled with a depth comparison. The sampler must then have one, and otherwise must not.
    pub depth_compare: bool,
    /// The format of a storage view, where the module declares one. Raw access and atomics declare an unsigned
    /// integer format with the texture's texel size, whatever the texture's own format is.
    pub format: Option<ImageFormat>,
}

/// The guest resource behind a [`Descriptor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Resource {
    /// A constant buffer, as a uniform buffer or, past the device's limits, a storage buffer.
    ///
    /// The bound range must give zeros for whatever lies past the guest's size, up to `bytes`: by padding, or
    /// by being shorter on a device with the trait `robust_buffer_access2`.
    ConstantBuffer {
        /// Its slot in the stage.
        slot: u8,
        /// The module reads nothing below this offset.
        first_byte: u32,
        /// The module reads nothing from this offset on. It is a multiple of 16.
        bytes: u32,
    },
    /// Constant buffers in one storage buffer, on a device that has too few descriptors to give each its own.
    ///
    /// It is made of 16-byte rows. The first word of row n is the row at which slot n starts, and the second is the
    /// number of its rows, of which the last is padded with zeros.
    ConstantPack {
        /// The slots, one bit each.
        slots: u32,
    },
    /// Guest memory from an address that a constant buffer holds.
    ///
    /// Bind from the address rounded down to [`Limits::storage_alignment`](crate::Limits::storage_alignment).
    StorageBuffer {
        /// The low word of the address; the high word follows.
        address: ConstantAddress,
        /// Whether the word after the address is the size. Otherwise bind to the end of the mapped range.
        sized: bool,
        /// Whether the module may write it.
        written: bool,
    },
    /// Textures with their samplers, or texel buffers.
    Texture {
        /// Where the handles are.
        handle: Handle,
        /// The view to bind.
        view: TextureView,
    },
    /// Storage images or storage texel buffers.
    Image {
        /// Where the handles are.
        handle: Handle,
        /// The view to bind.
        view: TextureView,
        /// Whether the module may read them.
        read: bool,
        /// Whether the module may write them.
        written: bool,
    },
    /// The whole texture pool, indexed by a handle's low 20 bits, as views of one type.
    /// [`Descriptor::kind`] tells sampled from storage.
    TexturePool(TextureView),
    /// The whole sampler pool, indexed by a handle's high 12 bits.
    SamplerPool,
    /// A storage buffer of [`AddressRange`]s, sorted by guest address and not overlapping. The bound size gives their
    /// number, so bind one empty range when there are none.
    AddressTable,
    /// A storage buffer of the [`prepass`](crate::prepass).
    Prepass(prepass::Buffer),
}

/// An entry of the [`Resource::AddressTable`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct AddressRange {
    /// The first guest address.
    pub guest: u64,
    /// The bytes that are mapped.
    pub bytes: u64,
    /// The buffer device address of the first byte.
    pub host: u64,
    /// Pads the entry to two 16-byte rows.
    pub reserved: u64,
}

/// The numbers that change too often to be compiled in. Every stage declares them at offset 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct PushConstants {
    /// What the alpha test compares with.
    pub alpha_reference: f32,
    /// The fixed point size, in guest pixels.
    pub point_size: f32,
    /// The viewport's size in guest pixels, for when the viewport transform is off.
    pub viewport_size: [f32; 2],
    /// The draw's first vertex, for a device without `draw_parameters`.
    pub base_vertex: u32,
    /// The draw's first instance, likewise.
    pub base_instance: u32,
    /// The draw's number within a multi-draw, likewise.
    pub draw_index: u32,
    /// The host pixels for each guest pixel of the render targets.
    pub target_scale: f32,
    /// The host texels for each guest texel of a scaled texture.
    pub texture_scale: f32,
    /// The elements of each texture pool binding; a handle past them reads zeros, and writes nothing.
    pub texture_pool_size: u32,
    /// The elements of the sampler pool binding; a handle past them has sampler 0.
    pub sampler_pool_size: u32,
    /// For each graphics stage from vertex to fragment, or first for compute: which textures are scaled. Each element
    /// of a [`Resource::Texture`] or [`Resource::Image`] has a bit, in the order of [`Reflection::descriptors`].
    pub scaled_textures: [[u32; 4]; 5],
}

const _: () = assert!(size_of::<PushConstants>() <= 128);

impl Default for PushConstants {
    fn default() -> Self {
        Self {
            alpha_reference: 0.0,
            point_size: 1.0,
            viewport_size: [1.0; 2],
            base_vertex: 0,
            base_instance: 0,
            draw_index: 0,
            target_scale: 1.0,
            texture_scale: 1.0,
            texture_pool_size: 1,
            sampler_pool_size: 1,
            scaled_textures: [[0; 4]; 5],
        }
    }
}

/// A way in which a module may differ from the console.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Approximation {
    /// The first instruction that it concerns, if it concerns one.
    pub address: Option<u32>,
    /// What differs.
    pub what: std::borrow::Cow<'static, str>,
}
