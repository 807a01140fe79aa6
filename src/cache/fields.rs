//! The tag of each field, and the number of each variant.
//!
//! This is the file format: add to it, and never change or reuse a number or an absent value. Give a new field the
//! absent value that older records mean by leaving it out. That needs no new schema version.

use ash::vk;
use heaviside_recompiler::{
    AttributeSet, AttributeType, CompareOp, ComponentType, ConstantAddress, ConstantRange, Conventions, DepthMode,
    DrawParameters, FeedbackBuffer, Handle, HandleTerm, ImageFormat, InputTopology, Launch, ShaderState, Stage,
    TessDomain, TessOutput, TessSpacing, Tessellation, TextureFacts, TextureType, TextureUse,
};

use super::stored::{PipelineLinks, ProgramLink, StoredPipeline, StoredProgram};
use super::wire::{messages, number, numbered};
use crate::{
    Assembly, Blend, BlendEquation, DepthStencil, FixedState, Multisample, Raster, StencilFace, TargetBlend, Targets,
    TextureRecord, VertexAttribute, VertexBinding, VertexInput,
};

messages! {
    StoredProgram { 1 code, 2 stage, 3 constants, 4 conventions, 5 start_offset }
    ProgramLink { 1 code }
    ConstantAddress { 1 slot, 2 offset }
    ConstantRange { 1 start, 2 bytes }
    DrawParameters { 1 base_vertex, 2 base_instance, 3 draw_index }
    Conventions { 1 texture_slot, 2 literal_slot, 3 handles, 4 storage_descriptors, 5 draw_parameters }

    StoredPipeline { 1 programs, 2 textures, 3 state, 4 fixed }
    PipelineLinks { 1 programs }
    TextureRecord { 1 stage, 2 texture, 3 facts }
    TextureUse { 1 handle, 2 storage }
    Handle { 1 terms, 2 constant, 3 count = 1, 4 stride }
    HandleTerm { 1 word, 2 mask = 0xffff_ffff, 3 shift }
    TextureFacts { 1 shape, 2 components, 3 format, 4 unnormalized, 5 multisample }

    ShaderState {
        1 attributes, 2 host_draw_parameters, 3 topology, 4 tessellation, 5 passthrough = AttributeSet([u64::MAX; 4]),
        6 feedback, 7 depth_mode, 8 viewport_transform = true, 9 fixed_point_size, 10 clip_distances = 0xff,
        11 two_sided_color, 12 flat_color, 13 y_negate, 14 early_z, 15 alpha_test, 16 alpha_dither, 17 targets,
        18 dual_source, 19 launch, 20 resolution_scaling, 21 exact_floats, 22 debug_names,
    }
    AttributeSet { 1 0 }
    Tessellation { 1 domain, 2 spacing, 3 output }
    FeedbackBuffer { 1 stream, 2 stride, 3 words }
    Launch { 1 local_size = [1; 3], 2 shared_bytes, 3 local_bytes }

    FixedState { 1 vertex_input, 2 assembly, 3 raster, 4 multisample, 5 depth_stencil, 6 blend, 7 targets }
    VertexInput { 1 attributes, 2 bindings }
    VertexAttribute { 1 format, 2 offset, 3 binding }
    VertexBinding { 1 stride, 2 per_instance, 3 divisor = 1 }
    Assembly { 1 topology = vk::PrimitiveTopology::TRIANGLE_LIST, 2 primitive_restart, 3 patch_vertices = 3 }
    Raster {
        1 cull_mode, 2 front_face, 3 polygon_mode, 4 viewports = 1, 5 discard, 6 depth_clamp, 7 depth_bias,
        8 provoking_vertex_last, 9 smooth_lines, 10 conservative,
    }
    Multisample { 1 sample_mask = 0xffff, 2 sample_shading, 3 alpha_to_coverage, 4 alpha_to_one }
    DepthStencil { 1 depth_test, 2 depth_write, 3 depth_bounds_test, 4 stencil_test, 5 depth_compare, 6 front, 7 back }
    StencilFace { 1 compare, 2 fail, 3 depth_fail, 4 pass }
    Blend { 1 targets, 2 logic_op_enable, 3 logic_op }
    TargetBlend { 1 write_mask = vk::ColorComponentFlags::RGBA, 2 enable, 3 color, 4 alpha }
    BlendEquation { 1 source = vk::BlendFactor::ONE, 2 destination, 3 op }
    Targets { 1 colors, 2 depth_stencil, 3 samples = vk::SampleCountFlags::TYPE_1 }
}

numbered! {
    Stage { 0 VertexA, 1 Vertex, 2 TessControl, 3 TessEval, 4 Geometry, 5 Fragment, 6 Compute }
    AttributeType { 0 Disabled, 1 Float, 2 Sint, 3 Uint, 4 Sscaled, 5 Uscaled }
    InputTopology { 0 Triangles, 1 Points, 2 Lines, 3 LinesAdjacency, 4 TrianglesAdjacency, 5 Quads, 6 Patches }
    TessDomain { 0 Triangles, 1 Isolines, 2 Quads }
    TessSpacing { 0 Equal, 1 FractionalOdd, 2 FractionalEven }
    TessOutput { 0 Cw, 1 Ccw, 2 Points, 3 Lines }
    DepthMode { 0 ZeroToOne, 1 MinusOneToOne }
    CompareOp { 0 Always, 1 Never, 2 Less, 3 Equal, 4 LessEqual, 5 Greater, 6 NotEqual, 7 GreaterEqual }
    ComponentType { 0 Float, 1 Sint, 2 Uint }
    TextureType { 0 D1, 1 D1Array, 2 D2, 3 D2Array, 4 D3, 5 Cube, 6 CubeArray, 7 Buffer }
    ImageFormat {
        1 Rgba32f, 2 Rgba16f, 3 R32f, 4 Rgba8, 5 Rgba8Snorm, 6 Rg32f, 7 Rg16f, 8 R11fG11fB10f, 9 R16f, 10 Rgba16,
        11 Rgb10A2, 12 Rg16, 13 Rg8, 14 R16, 15 R8, 16 Rgba16Snorm, 17 Rg16Snorm, 18 Rg8Snorm, 19 R16Snorm, 20 R8Snorm,
        21 Rgba32i, 22 Rgba16i, 23 Rgba8i, 24 R32i, 25 Rg32i, 26 Rg16i, 27 Rg8i, 28 R16i, 29 R8i,
        30 Rgba32ui, 31 Rgba16ui, 32 Rgba8ui, 33 R32ui, 34 Rgb10a2ui, 35 Rg32ui, 36 Rg16ui, 37 Rg8ui, 38 R16ui, 39 R8ui,
    }
}

/// These have the numbers that Vulkan's specification gives them.
macro_rules! vulkan_numbers {
    ($($type:ident),+) => {$(
        number!(
            vk::$type,
            Self::from_raw(0),
            |value| u32::from_ne_bytes(value.as_raw().to_ne_bytes()).into(),
            |number| Some(Self::from_raw(u32::try_from(number).ok()? as _))
        );
    )+};
}

vulkan_numbers!(BlendFactor, BlendOp, CompareOp, Format, FrontFace, LogicOp, PolygonMode, PrimitiveTopology, StencilOp);
vulkan_numbers!(ColorComponentFlags, CullModeFlags, SampleCountFlags);
