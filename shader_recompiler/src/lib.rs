//! Translates the machine code of NVIDIA's Maxwell GPUs, as Nintendo Switch games ship it, to SPIR-V.
//!
//! Translation is a pure function in two steps:
//!
//! 1. [`Compiler::parse`] reads one guest program through an [`Environment`] and gives an immutable [`Program`].
//!    It knows nothing of the device, the textures or the other stages, so one result serves every pipeline.
//! 2. [`Compiler::compile`] takes the programs of a pipeline, the [`ShaderState`] around them and a device's
//!    [`Profile`], and gives each stage's SPIR-V and [`Reflection`].
//!
//! Guest code is untrusted. Whatever cannot be translated is an [`Error`] that names the stage and the address.

#![forbid(unsafe_code)]

pub mod attribute;
mod bindings;
mod compiler;
mod conventions;
mod environment;
mod error;
mod flow;
mod guest;
mod hash;
mod header;
mod ir;
pub mod isa;
mod lift;
pub mod limits;
mod link;
mod lower;
mod passes;
mod profile;
mod profiles;
mod program;
mod reflection;
mod spirv;
mod stage;
mod state;
mod texture;

pub use attribute::AttributeSet;
pub use bindings::{BindingPoint, Bindings};
pub use compiler::{CompiledStage, Compiler, StageInput};
pub use conventions::{ConstantAddress, ConstantRange, Conventions, DrawParameters};
pub use environment::{Environment, SliceEnvironment};
pub use error::{Error, ErrorKind, Result};
pub use header::{Header, Interpolation, OutputTopology};
pub use link::{LinkedStage, StageSource, StageState};
pub use lower::prepass;
pub use profile::{FloatControls, Limits, Profile, Quirks, SpirvVersion, StageSet, Subgroup, Traits};
pub use program::Program;
pub use reflection::{
    AddressRange, Approximation, Descriptor, DescriptorKind, PushConstants, Reflection, Resource, TextureView, Uses,
};
pub use stage::Stage;
pub use state::{
    AttributeType, CompareOp, DepthMode, FeedbackBuffer, InputTopology, Launch, ShaderState, TessDomain, TessOutput,
    TessSpacing, Tessellation,
};
pub use texture::{ComponentType, Handle, HandleTerm, ImageFormat, TextureFacts, TextureType, TextureUse};
