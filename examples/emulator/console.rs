//! The emulated machine, and how it answers Heaviside.

use std::collections::{BTreeMap, HashMap};

use heaviside::ash::vk;
use heaviside::recompiler::isa::assemble;
use heaviside::recompiler::{AddressRange, Conventions, Stage, TextureFacts};
use heaviside::{BufferRange, Draw, Guest, GuestProgram, ImageBinding, StorageRequest, TextureRequest};

/// The bits of a handle that index the texture pool.
const TEXTURE_INDEX: u32 = (1 << 20) - 1;

/// Covers the viewport with one triangle, whose corners it computes from the vertex index. It leaves R4 to R7 set.
pub const FULL_SCREEN: &str = "
    .stage vertex
    ALD R0, a[0x2fc]
    LOP.AND R1, R0, 1;  I2F.F32.S32 R1, R1;  FMUL R1, R1, 4.0;  FADD R4, R1, -1.0
    LOP.AND R2, R0, 2;  I2F.F32.S32 R2, R2;  FMUL R2, R2, 2.0;  FADD R5, R2, -1.0
    MOV32I R6, 0.5;  MOV32I R7, 1.0
    AST.128 a[0x70], R4
";

#[derive(Default)]
pub struct Console {
    /// The mapped ranges, by their first address.
    pub memory: BTreeMap<u64, Vec<u8>>,
    /// The texture pool.
    pub textures: HashMap<u32, (TextureFacts, View)>,
    /// What stands in for a texture that is missing.
    pub black: Option<vk::ImageView>,
    /// The guest memory that has a host buffer, by its first address.
    pub buffers: BTreeMap<u64, BufferRange>,
    pub address_table: Vec<AddressRange>,
    /// The next draw, for a device that must run its first stages in compute.
    pub draw: Option<Draw>,
}

#[derive(Clone, Copy)]
pub enum View {
    Image(vk::ImageView),
    /// A render target that was drawn at the higher resolution.
    ScaledImage(vk::ImageView),
    Buffer(vk::BufferView),
}

impl Console {
    /// Assembles a program into memory, as a game would load one.
    pub fn load(&mut self, address: u64, source: &str) -> (Stage, GuestProgram) {
        let assembly = assemble(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
        self.memory.insert(address, assembly.code);
        (assembly.stage, GuestProgram::new(address, Conventions::nvn(assembly.stage)))
    }
}

impl Guest for Console {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let range = self.memory.range(..=address).next_back();
        let source = range.and_then(|(start, range)| range.get((address - start) as usize..)?.get(..bytes.len()));
        source.map(|source| bytes.copy_from_slice(source)).is_some()
    }

    fn texture_facts(&mut self, handle: u32) -> Option<TextureFacts> {
        self.textures.get(&(handle & TEXTURE_INDEX)).map(|(facts, _)| *facts)
    }

    fn image(&mut self, request: &TextureRequest) -> Option<ImageBinding> {
        let (view, scaled) = match self.textures.get(&(request.handle & TEXTURE_INDEX)) {
            Some(&(facts, View::Image(view))) if facts.components == request.view.components => (view, false),
            Some(&(_, View::ScaledImage(view))) => (view, true),
            _ => (self.black?, false),
        };
        Some(ImageBinding { view, layout: vk::ImageLayout::GENERAL, scaled })
    }

    fn texel_buffer(&mut self, request: &TextureRequest) -> Option<vk::BufferView> {
        match self.textures.get(&(request.handle & TEXTURE_INDEX))? {
            (_, View::Buffer(view)) => Some(*view),
            _ => None,
        }
    }

    fn storage(&mut self, request: &StorageRequest) -> Option<BufferRange> {
        let (start, whole) = self.buffers.range(..=request.address).next_back()?;
        let skipped = request.address - start;
        let size = whole.size.checked_sub(skipped)?.min(request.size.unwrap_or(u64::MAX));
        Some(BufferRange { buffer: whole.buffer, offset: whole.offset + skipped, size })
    }

    fn address_table(&mut self) -> &[AddressRange] {
        &self.address_table
    }

    fn draw(&mut self) -> Option<Draw> {
        self.draw
    }
}
