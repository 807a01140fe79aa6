//! Turns the Maxwell shader programs of a Nintendo Switch guest into ready Vulkan pipelines, inside an emulator.
//!
//! | Type | One for each | Does |
//! | --- | --- | --- |
//! | [`ShaderManager`] | device | keeps programs, modules and pipelines, and compiles them on workers |
//! | [`GraphicsContext`] | GPU channel | follows what the guest binds, and prepares a [`Packet`] for each draw |
//! | [`Recorder`] | context and recording thread | binds a packet in a command buffer |
//! | [`DiskCache`](cache::DiskCache) | title | records pipelines, and has them made again at the next start |
//!
//! The emulator keeps its device, queues, textures and render passes, and answers for them as a [`Guest`].
//!
//! ```no_run
//! use heaviside::ash::vk;
//! use heaviside::recompiler::{Conventions, Stage};
//! use heaviside::{ConstantBuffer, Device, GraphicsContext, Guest, GuestProgram, Options, ShaderManager};
//!
//! # fn frame(device: &Device, guest: &mut impl Guest, commands: vk::CommandBuffer) -> heaviside::Result<()> {
//! let manager = unsafe { ShaderManager::new(device, Options::default())? };
//! let mut context = GraphicsContext::new(&manager)?;
//! let mut recorder = context.recorder();
//!
//! for (stage, address) in [(Stage::Vertex, 0x1_0030), (Stage::Fragment, 0x2_0030)] {
//!     context.bind_program(stage, Some(GuestProgram::new(address, Conventions::nvn(stage))));
//! }
//! context.bind_constant_buffer(Stage::Vertex, 3, ConstantBuffer::Memory { address: 0x8_0000, size: 256 })?;
//! context.fixed_state_mut().targets.colors[0] = vk::Format::R8G8B8A8_UNORM;
//!
//! let packet = context.prepare_draw(guest)?;
//! unsafe {
//!     recorder.record(commands, &packet)?;
//!     device.raw().cmd_draw(commands, 3, 1, 0, 0);
//! }
//! // Submit, and once the GPU has finished:
//! context.retire(packet.tick());
//! # Ok(())
//! # }
//! ```

pub mod cache;
mod context;
mod counters;
mod manager;
mod memo;
mod options;
mod record;

pub use ash;
pub use heaviside_recompiler as recompiler;
pub use heaviside_vulkan as vulkan;

pub use context::{GraphicsContext, GuestProgram, WriteReporter};
pub use counters::Counters;
pub use heaviside_vulkan::device::{Device, DeviceError, DeviceHandles};
pub use heaviside_vulkan::{
    Assembly, BindingCounters, Blend, BlendEquation, BufferRange, ConstantBuffer, DepthStencil, Draw, DynamicStates,
    Error, FeedbackTarget, FixedState, Guest, ImageBinding, MappedMemory, Multisample, Packet, PoolSizes, Raster,
    Recorder, RecorderCounters, Redraw, RenderPassSource, Result, StencilFace, StorageRequest, TargetBlend, Targets,
    TextureRequest, UploadMemory, VertexAttribute, VertexBinding, VertexInput,
};
pub use manager::{Replacement, ShaderManager, Translation, Warmed};
pub use options::{Capacities, Hook, Options};
pub use record::{PipelineRecord, PipelineSink, ProgramRecord, Sighting, TextureRecord};
