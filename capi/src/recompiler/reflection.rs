//! What a compiled stage needs from the renderer.

use std::ffi::{CString, c_char};

use heaviside_recompiler::{self as rust, AttributeSet, BindingPoint, ConstantAddress, DescriptorKind, Stage, Uses};

use super::texture::{Handle, TextureView};
use crate::failure::c_string;

/// What stands behind a descriptor.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum ResourceKind {
    /// A constant buffer, as a uniform buffer or, past the device's limits, a storage buffer. The bound range must give
    /// zeros past the guest's size, up to `bytes`: by padding, or with `robustBufferAccess2` by being shorter.
    ConstantBuffer,
    /// Constant buffers in one storage buffer of 16-byte rows, on a device with few descriptors. The first word of
    /// row n is the row at which slot n starts, and the second its number of rows, the last padded with zeros.
    ConstantPack,
    /// Guest memory. Bind it from its address rounded down to "traits.limits.storage_alignment".
    StorageBuffer,
    /// Textures with their samplers, or texel buffers.
    Texture,
    /// Storage images or storage texel buffers.
    Image,
    /// The whole texture pool, indexed by a handle's low 20 bits, as views of one type.
    TexturePool,
    /// The whole sampler pool, indexed by a handle's high 12 bits.
    SamplerPool,
    /// A storage buffer of `HvAddressRange`, sorted and not overlapping. Bind one empty range when there are none.
    AddressTable,
    /// A buffer of the compute passes that the graphics context runs by itself.
    Prepass,
}

/// The guest resource behind a descriptor. Fields of other kinds mean nothing.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Resource {
    /// What it is.
    pub kind: ResourceKind,
    /// Constant buffer: its slot in the stage.
    pub slot: u8,
    /// Constant buffer: the module reads nothing below this offset.
    pub first_byte: u32,
    /// Constant buffer: the module reads nothing from this offset on. It is a multiple of 16.
    pub bytes: u32,
    /// Constant pack: its slots, one bit each.
    pub slots: u32,
    /// Storage buffer: the low word of its address; the high word follows.
    pub address: ConstantAddress,
    /// Storage buffer: whether the word after the address is the size. Otherwise bind to the end of the mapping.
    pub sized: bool,
    /// Image: whether the module may read it.
    pub read: bool,
    /// Storage buffer, image: whether the module may write it.
    pub written: bool,
    /// Texture, image: where the handles are.
    pub handle: Handle,
    /// Texture, image, texture pool: the view to bind.
    pub view: TextureView,
}

impl From<rust::Resource> for Resource {
    fn from(resource: rust::Resource) -> Self {
        use rust::Resource as Of;
        let blank = |kind| Self {
            kind,
            slot: 0,
            first_byte: 0,
            bytes: 0,
            slots: 0,
            address: ConstantAddress::default(),
            sized: false,
            read: false,
            written: false,
            handle: rust::Handle::default().into(),
            view: rust::TextureView::default().into(),
        };
        match resource {
            Of::ConstantBuffer { slot, first_byte, bytes } => {
                Self { slot, first_byte, bytes, ..blank(ResourceKind::ConstantBuffer) }
            }
            Of::StorageBuffer { address, sized, written } => {
                Self { address, sized, written, ..blank(ResourceKind::StorageBuffer) }
            }
            Of::Texture { handle, view } => {
                Self { handle: handle.into(), view: view.into(), ..blank(ResourceKind::Texture) }
            }
            Of::Image { handle, view, read, written } => {
                Self { handle: handle.into(), view: view.into(), read, written, ..blank(ResourceKind::Image) }
            }
            Of::TexturePool(view) => Self { view: view.into(), ..blank(ResourceKind::TexturePool) },
            Of::ConstantPack { slots } => Self { slots, ..blank(ResourceKind::ConstantPack) },
            Of::SamplerPool => blank(ResourceKind::SamplerPool),
            Of::AddressTable => blank(ResourceKind::AddressTable),
            Of::Prepass(_) => blank(ResourceKind::Prepass),
        }
    }
}

/// A binding that a module declares.
#[repr(C)]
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

/// A way in which a module may differ from the console.
#[repr(C)]
pub struct Approximation {
    /// The first instruction that it concerns, or `UINT32_MAX`.
    pub address: u32,
    /// What differs.
    pub what: *const c_char,
}

/// The SPIR-V of one stage, with its interface.
#[repr(C)]
pub struct Module {
    /// The stage.
    pub stage: Stage,
    /// The module. Its entry point is `main`.
    pub spirv: *const u32,
    /// Its length.
    pub word_count: usize,
    /// The descriptors that it declares.
    pub descriptors: *const Descriptor,
    /// How many there are.
    pub descriptor_count: usize,
    /// Where its results may differ from the console's.
    pub approximations: *const Approximation,
    /// How many there are.
    pub approximation_count: usize,
    /// The attribute words read: bit n is address 4n. Generic n, from 0x80 + 16n, is vertex input location n.
    pub inputs: AttributeSet,
    /// The attribute words written.
    pub outputs: AttributeSet,
    /// The colour components written, four bits for each target. Mask the others off in the blend state.
    pub color_components: u32,
    /// What else it does.
    pub uses: Uses,
    /// The subgroup size that the pipeline must ask for in this stage, or 0.
    pub required_subgroup_size: u32,
}

/// The arrays that a [`Module`] points to, other than its SPIR-V. Moving this moves none of them.
pub struct Tables {
    descriptors: Vec<Descriptor>,
    approximations: Vec<Approximation>,
    _texts: Vec<CString>,
}

impl Tables {
    pub fn new(reflection: &rust::Reflection) -> Self {
        let descriptor = |&rust::Descriptor { point, kind, count, resource }| Descriptor {
            point,
            kind,
            count,
            resource: resource.into(),
        };
        let texts: Vec<_> = reflection.approximations.iter().map(|it| c_string(&it.what)).collect();
        let approximations = (reflection.approximations.iter().zip(&texts))
            .map(|(it, text)| Approximation { address: it.address.unwrap_or(u32::MAX), what: text.as_ptr() })
            .collect();
        Self { descriptors: reflection.descriptors.iter().map(descriptor).collect(), approximations, _texts: texts }
    }

    pub fn module(&self, rust::CompiledStage { stage, spirv, reflection }: &rust::CompiledStage) -> Module {
        Module {
            stage: *stage,
            spirv: spirv.as_ptr(),
            word_count: spirv.len(),
            descriptors: self.descriptors.as_ptr(),
            descriptor_count: self.descriptors.len(),
            approximations: self.approximations.as_ptr(),
            approximation_count: self.approximations.len(),
            inputs: reflection.inputs,
            outputs: reflection.outputs,
            color_components: reflection.color_components,
            uses: reflection.uses,
            required_subgroup_size: reflection.required_subgroup_size.unwrap_or(0),
        }
    }
}
