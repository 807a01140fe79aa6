//! The fixed-function state of a graphics pipeline.

mod check;
mod dynamic;
mod format;
mod raw;
mod reduce;

use std::hash::{Hash, Hasher};

use ash::vk;
use serde::{Deserialize, Serialize};

pub use dynamic::DynamicStates;

/// All that a graphics pipeline is made of, besides its shaders.
///
/// Fill it whole, whatever is [dynamic](DynamicStates): shaders depend on some of it, and a disk cache takes it to
/// devices with other dynamic states. Viewports, scissors, the line width, the depth bias and bounds, the blend
/// constants and the stencil masks and reference are not here, because they are always dynamic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct FixedState {
    /// Where vertices come from.
    pub vertex_input: VertexInput,
    /// How they make primitives.
    pub assembly: Assembly,
    /// How primitives make fragments.
    pub raster: Raster,
    /// Which samples a fragment covers.
    pub multisample: Multisample,
    /// The depth and stencil tests.
    pub depth_stencil: DepthStencil,
    /// How colours reach the targets.
    pub blend: Blend,
    /// What is drawn to.
    pub targets: Targets,
}

/// The vertex attributes and the buffers that they come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct VertexInput {
    /// By location, which is the number of the guest's generic attribute.
    pub attributes: [VertexAttribute; 32],
    /// By binding number. Those that no attribute names are ignored.
    pub bindings: [VertexBinding; 32],
}

impl VertexInput {
    /// The attributes that have a format, with their locations.
    pub fn enabled(&self) -> impl Iterator<Item = (u32, &VertexAttribute)> {
        (0..).zip(&self.attributes).filter(|(_, attribute)| attribute.format != vk::Format::UNDEFINED)
    }
}

// A draw that changes state pays for this hash, so it passes over the unused entries.
impl Hash for VertexInput {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        for (location, attribute) in self.enabled() {
            (location as u8, attribute, self.bindings.get(usize::from(attribute.binding)).copied().unwrap_or_default())
                .hash(hasher);
        }
        hasher.write_u8(u8::MAX);
    }
}

/// One vertex attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct VertexAttribute {
    /// Its format. `UNDEFINED` disables it, and it reads (0, 0, 0, 1). Scaled formats work on every device.
    #[serde(with = "raw")]
    pub format: vk::Format,
    /// Its offset within a vertex.
    pub offset: u16,
    /// Its index in [`VertexInput::bindings`].
    pub binding: u8,
}

/// One vertex buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct VertexBinding {
    /// The bytes from one element to the next.
    pub stride: u16,
    /// Whether it advances with the instance rather than with the vertex.
    pub per_instance: bool,
    /// The instances that share an element. Any but 1 needs `VK_EXT_vertex_attribute_divisor`.
    pub divisor: u32,
}

impl Default for VertexBinding {
    fn default() -> Self {
        Self { stride: 0, per_instance: false, divisor: 1 }
    }
}

/// Primitive assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct Assembly {
    /// The primitives that the host draws.
    #[serde(with = "raw")]
    pub topology: vk::PrimitiveTopology,
    /// Whether the highest index starts a new primitive.
    pub primitive_restart: bool,
    /// The vertices of a patch.
    pub patch_vertices: u8,
}

impl Default for Assembly {
    fn default() -> Self {
        Self { topology: vk::PrimitiveTopology::TRIANGLE_LIST, primitive_restart: false, patch_vertices: 3 }
    }
}

/// Rasterisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct Raster {
    /// The faces that are dropped.
    #[serde(with = "raw")]
    pub cull_mode: vk::CullModeFlags,
    /// The winding of a front face.
    #[serde(with = "raw")]
    pub front_face: vk::FrontFace,
    /// Whether polygons are filled.
    #[serde(with = "raw")]
    pub polygon_mode: vk::PolygonMode,
    /// The number of viewports and of scissors.
    pub viewports: u8,
    /// Whether nothing is rasterised. The bound fragment program, which is often stale, is then never read.
    pub discard: bool,
    /// Whether depth is clamped rather than clipped.
    pub depth_clamp: bool,
    /// Whether the depth bias applies.
    pub depth_bias: bool,
    /// Whether flat inputs come from a primitive's last vertex. Ignored without `VK_EXT_provoking_vertex`.
    /// On a device without `provokingVertexModePerPipeline`, begin a new render pass when it changes.
    pub provoking_vertex_last: bool,
    /// Whether lines are antialiased. Ignored without the `smoothLines` feature.
    pub smooth_lines: bool,
    /// Whether a triangle covers each pixel that it touches. Ignored without `VK_EXT_conservative_rasterization`.
    pub conservative: bool,
}

impl Default for Raster {
    fn default() -> Self {
        Self {
            cull_mode: vk::CullModeFlags::NONE,
            front_face: vk::FrontFace::COUNTER_CLOCKWISE,
            polygon_mode: vk::PolygonMode::FILL,
            viewports: 1,
            discard: false,
            depth_clamp: false,
            depth_bias: false,
            provoking_vertex_last: false,
            smooth_lines: false,
            conservative: false,
        }
    }
}

/// Multisampling. The number of samples is in [`Targets`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct Multisample {
    /// The samples that may be covered.
    pub sample_mask: u16,
    /// Whether the fragment program runs for each sample, even if it reads nothing that differs between them.
    pub sample_shading: bool,
    /// Whether target 0's alpha limits the coverage.
    pub alpha_to_coverage: bool,
    /// Whether that alpha is then replaced by 1.
    pub alpha_to_one: bool,
}

impl Default for Multisample {
    fn default() -> Self {
        Self { sample_mask: u16::MAX, sample_shading: false, alpha_to_coverage: false, alpha_to_one: false }
    }
}

/// The depth and stencil tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct DepthStencil {
    /// Whether depth is tested.
    pub depth_test: bool,
    /// Whether a fragment that passes the test writes its depth.
    pub depth_write: bool,
    /// Whether the stored depth must lie within the bounds.
    pub depth_bounds_test: bool,
    /// Whether the stencil is tested.
    pub stencil_test: bool,
    /// The depth test.
    #[serde(with = "raw")]
    pub depth_compare: vk::CompareOp,
    /// The stencil test of front faces.
    pub front: StencilFace,
    /// The stencil test of back faces.
    pub back: StencilFace,
}

/// The stencil test of one face.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct StencilFace {
    /// The test.
    #[serde(with = "raw")]
    pub compare: vk::CompareOp,
    /// What is done when it fails.
    #[serde(with = "raw")]
    pub fail: vk::StencilOp,
    /// What is done when it passes and the depth test fails.
    #[serde(with = "raw")]
    pub depth_fail: vk::StencilOp,
    /// What is done when both pass.
    #[serde(with = "raw")]
    pub pass: vk::StencilOp,
}

/// Blending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct Blend {
    /// For each colour target.
    pub targets: [TargetBlend; 8],
    /// Whether [`Self::logic_op`] takes the place of blending.
    pub logic_op_enable: bool,
    /// The bitwise operation.
    #[serde(with = "raw")]
    pub logic_op: vk::LogicOp,
}

/// How colours reach one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct TargetBlend {
    /// The components that are written. Those that the fragment program leaves out never are.
    #[serde(with = "raw")]
    pub write_mask: vk::ColorComponentFlags,
    /// Whether the equations apply. They never do to an integer target.
    pub enable: bool,
    /// The equation of red, green and blue.
    pub color: BlendEquation,
    /// The equation of alpha.
    pub alpha: BlendEquation,
}

impl Default for TargetBlend {
    fn default() -> Self {
        let replace = BlendEquation::default();
        Self { write_mask: vk::ColorComponentFlags::RGBA, enable: false, color: replace, alpha: replace }
    }
}

impl Hash for TargetBlend {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u8((self.write_mask.as_raw() as u8) << 1 | u8::from(self.enable));
        if self.enable {
            (self.color, self.alpha).hash(hasher);
        }
    }
}

/// `op(output * source, stored * destination)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct BlendEquation {
    /// The factor of the program's output.
    #[serde(with = "raw")]
    pub source: vk::BlendFactor,
    /// The factor of what the target holds.
    #[serde(with = "raw")]
    pub destination: vk::BlendFactor,
    /// How the two are joined.
    #[serde(with = "raw")]
    pub op: vk::BlendOp,
}

impl Default for BlendEquation {
    fn default() -> Self {
        Self { source: vk::BlendFactor::ONE, destination: vk::BlendFactor::ZERO, op: vk::BlendOp::ADD }
    }
}

/// The formats of what is drawn to: all that decides whether render passes are compatible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[repr(C)]
pub struct Targets {
    /// The colour targets; `UNDEFINED` where there is none.
    #[serde(with = "raw")]
    pub colors: [vk::Format; 8],
    /// The depth and stencil target, or `UNDEFINED`.
    #[serde(with = "raw")]
    pub depth_stencil: vk::Format,
    /// The samples of a pixel.
    #[serde(with = "raw")]
    pub samples: vk::SampleCountFlags,
}

impl Default for Targets {
    fn default() -> Self {
        let none = vk::Format::UNDEFINED;
        Self { colors: [none; 8], depth_stencil: none, samples: vk::SampleCountFlags::TYPE_1 }
    }
}

impl Targets {
    /// The colour attachments that the render pass must have: up to the last target, gaps included.
    pub fn color_count(&self) -> usize {
        self.colors.iter().rposition(|&format| format != vk::Format::UNDEFINED).map_or(0, |last| last + 1)
    }

    /// The format of the depth attachment, or `UNDEFINED`.
    pub fn depth_format(&self) -> vk::Format {
        if self.depth_stencil == vk::Format::S8_UINT { vk::Format::UNDEFINED } else { self.depth_stencil }
    }

    /// The format of the stencil attachment, or `UNDEFINED`.
    pub fn stencil_format(&self) -> vk::Format {
        let has_stencil = (vk::Format::S8_UINT..=vk::Format::D32_SFLOAT_S8_UINT).contains(&self.depth_stencil);
        if has_stencil { self.depth_stencil } else { vk::Format::UNDEFINED }
    }
}
