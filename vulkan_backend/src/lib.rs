//! The Vulkan back end of Heaviside. An emulator reaches it through the `heaviside` crate.
//!
//! - [`device`] borrows the emulator's device, and describes it as traits and quirks.
//! - [`PipelineFactory`] makes layouts and pipelines from SPIR-V and a [`FixedState`], whole or from libraries.
//! - [`BindingManager`] turns the guest's constant buffers, and what they point to, into [`Packet`]s, which a
//!   [`Recorder`] binds.

mod binding;
pub mod device;
mod draw;
mod error;
mod fixed_state;
mod guest;
mod key;
mod pipeline;

pub use binding::{
    BindingCounters, BindingManager, Changes, ConstantBuffers, DefaultMemory, HOST_STAGES, Made, MappedMemory, Packet,
    Recorder, RecorderCounters, UploadMemory, handle_slots, host_index, slot_bit,
};
pub use draw::{Draw, FeedbackTarget, Redraw};
pub use error::{Error, Result};
pub use fixed_state::{
    Assembly, Blend, BlendEquation, DepthStencil, DynamicStates, FixedState, Multisample, Raster, StencilFace,
    TargetBlend, Targets, VertexAttribute, VertexBinding, VertexInput,
};
pub use guest::{BufferRange, ConstantBuffer, Guest, ImageBinding, StorageRequest, TextureRequest};
pub use key::{Interner, Key, KeyHasher, KeyHashing};
pub use pipeline::{
    Module, Part, Pipeline, PipelineFactory, PipelineOptions, PoolSizes, Recipe, RenderPassSource, Shaders, Statistic,
};
