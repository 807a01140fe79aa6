//! The replayer's answers to Heaviside's questions.

use anyhow::Result;
use ash::vk;
use heaviside::{BufferRange, Draw, Guest, ImageBinding, StorageRequest, TextureRequest};
use heaviside_recompiler::{AddressRange, Stage, TextureFacts};

use super::gpu::Gpu;
use super::image::LAYOUT;
use super::memory::{ADDRESS_SPACE, Memory};
use super::textures::Textures;
use crate::suite::Case;

/// The room for each program, above all that a case can map.
const CODE_ROOM: u64 = 1 << 32;

pub fn code_address(stage: Stage) -> u64 {
    ADDRESS_SPACE + stage as u64 * CODE_ROOM
}

/// The guest of one case.
pub struct CaseGuest<'a> {
    pub gpu: &'a mut Gpu,
    pub case: &'a Case,
    pub memory: Memory,
    pub textures: Textures<'a>,
    /// The draw that is being prepared.
    pub draw: Option<Draw>,
    /// The first failure within a callback, which can only answer "nothing".
    failure: Option<anyhow::Error>,
}

impl<'a> CaseGuest<'a> {
    pub fn new(gpu: &'a mut Gpu, case: &'a Case) -> Result<Self> {
        Ok(Self {
            memory: Memory::new(gpu, case)?,
            textures: Textures::new(gpu, case)?,
            gpu,
            case,
            draw: None,
            failure: None,
        })
    }

    /// The result of a call into Heaviside, unless a callback failed during it.
    pub fn vouch_for<T>(&mut self, result: heaviside::Result<T>) -> Result<T> {
        self.failure.take().map_or_else(|| Ok(result?), Err)
    }

    fn answer<T>(&mut self, result: Result<Option<T>>) -> Option<T> {
        result.map_err(|error| self.failure.get_or_insert(error)).ok().flatten()
    }

    fn mapped(&self, address: u64, bytes: usize) -> Option<&[u8]> {
        let Some(offset) = address.checked_sub(ADDRESS_SPACE) else {
            return self.memory.span(address, bytes).ok().map(|span| self.gpu.bytes(span));
        };
        let program = self.case.programs.get(Stage::ALL.get((offset / CODE_ROOM) as usize)?)?;
        program.code.get((offset % CODE_ROOM) as usize..)?.get(..bytes)
    }
}

impl Guest for CaseGuest<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.mapped(address, bytes.len()).map(|mapped| bytes.copy_from_slice(mapped)).is_some()
    }

    fn texture_facts(&mut self, handle: u32) -> Option<TextureFacts> {
        self.textures.facts(handle)
    }

    fn image(&mut self, request: &TextureRequest) -> Option<ImageBinding> {
        let view = self.textures.image_view(self.gpu, request);
        self.answer(view).map(|view| ImageBinding { view, layout: LAYOUT, scaled: false })
    }

    fn texel_buffer(&mut self, request: &TextureRequest) -> Option<vk::BufferView> {
        let view = self.textures.buffer_view(self.gpu, request);
        self.answer(view)
    }

    fn sampler(&mut self, handle: u32, depth_compare: Option<bool>) -> Option<vk::Sampler> {
        let sampler = self.textures.sampler(self.gpu, handle, depth_compare);
        self.answer(sampler)
    }

    fn storage(&mut self, request: &StorageRequest) -> Option<BufferRange> {
        self.memory.storage(request)
    }

    fn address_table(&mut self) -> &[AddressRange] {
        &self.memory.table
    }

    fn draw(&mut self) -> Option<Draw> {
        self.draw
    }
}
