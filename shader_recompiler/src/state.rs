//! The guest state that reaches the SPIR-V. Numbers that change often are [`PushConstants`](crate::PushConstants).

use crate::{AttributeSet, ComponentType, ErrorKind};

/// What a vertex attribute's format gives the shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum AttributeType {
    /// Floats, from a float or normalised format.
    #[default]
    Float,
    /// Signed integers.
    Sint,
    /// Unsigned integers.
    Uint,
    /// Signed integers as floats. Without the trait `scaled_vertex_formats`, bind the SINT format.
    Sscaled,
    /// Unsigned integers as floats. Without the trait `scaled_vertex_formats`, bind the UINT format.
    Uscaled,
    /// Nothing is bound: it reads (0, 0, 0, 1).
    Disabled,
}

/// The guest's range of clip-space depth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum DepthMode {
    /// Vulkan's own.
    #[default]
    ZeroToOne,
    /// OpenGL's. With the trait `depth_clip_control` the pipeline must say so; otherwise the shader converts.
    MinusOneToOne,
}

/// A comparison, numbered as `VkCompareOp` is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[allow(missing_docs, reason = "the names say it all")]
#[repr(u8)]
pub enum CompareOp {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    #[default]
    Always,
}

/// The kind of primitive that a draw assembles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum InputTopology {
    /// Points.
    Points,
    /// Line lists, strips and loops.
    Lines,
    /// Lines with their neighbours.
    LinesAdjacency,
    /// Triangle lists, strips and fans.
    #[default]
    Triangles,
    /// Triangles with their neighbours.
    TrianglesAdjacency,
    /// Quads, each of which the emulator draws as two triangles.
    Quads,
    /// Patches.
    Patches,
}

/// The shape that is tessellated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum TessDomain {
    /// Parallel lines.
    Isolines,
    /// A triangle.
    #[default]
    Triangles,
    /// A square.
    Quads,
}

/// How an edge is divided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum TessSpacing {
    /// Into equal parts.
    #[default]
    Equal,
    /// Into an odd number of parts, two of them shorter.
    FractionalOdd,
    /// Into an even number of parts, two of them shorter.
    FractionalEven,
}

/// What the tessellator makes. The windings are SPIR-V's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum TessOutput {
    /// Points.
    Points,
    /// Lines.
    Lines,
    /// Clockwise triangles.
    #[default]
    Cw,
    /// Counter-clockwise triangles.
    Ccw,
}

/// The tessellator's mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Tessellation {
    /// The shape.
    pub domain: TessDomain,
    /// The spacing.
    pub spacing: TessSpacing,
    /// The primitives.
    pub output: TessOutput,
}

/// What transform feedback writes to one buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct FeedbackBuffer {
    /// The vertex stream that it records.
    pub stream: u8,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// For each word of a vertex, the attribute's address divided by 4, or [`Self::SKIP`].
    pub words: Vec<u8>,
}

impl FeedbackBuffer {
    /// Leaves a word of the buffer as it is.
    pub const SKIP: u8 = 0xff;

    /// Refuses what the hardware has no registers for, and vertices that overlap.
    pub(crate) fn check(buffers: &[Self]) -> Result<(), ErrorKind> {
        let mut recording = buffers
            .iter()
            .filter_map(|buffer| Some((buffer, buffer.words.iter().rposition(|&word| word != Self::SKIP)? as u64 * 4)));
        let fault = recording.find_map(|(buffer, last_offset)| match buffer {
            Self { stream: 4.., .. } => Some("transform feedback has only 4 streams"),
            Self { words, .. } if words.len() > 128 => Some("a feedback buffer takes at most 128 words of a vertex"),
            &Self { stride, .. } if stride > 2048 || stride % 4 != 0 || u64::from(stride) <= last_offset => {
                Some("a feedback buffer's stride must be a multiple of 4, hold its words, and be at most 2048")
            }
            _ => None,
        });
        let fault = fault.or((buffers.len() > 4).then_some("transform feedback has only 4 buffers"));
        fault.map_or(Ok(()), |why| Err(ErrorKind::Invalid(why)))
    }
}

/// The sizes that a compute program is launched with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
#[repr(C)]
pub struct Launch {
    /// The threads of a workgroup.
    pub local_size: [u32; 3],
    /// The shared memory of a workgroup.
    pub shared_bytes: u32,
    /// The local memory of a thread.
    pub local_bytes: u32,
}

impl Launch {
    /// The threads of a workgroup.
    pub fn threads(&self) -> u32 {
        self.local_size.into_iter().fold(1, u32::saturating_mul)
    }
}

impl Default for Launch {
    fn default() -> Self {
        Self { local_size: [1; 3], shared_bytes: 0, local_bytes: 0 }
    }
}

/// Everything besides programs, textures and the device that the SPIR-V of a pipeline depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct ShaderState {
    /// The type of each vertex attribute.
    pub attributes: [AttributeType; 32],
    /// Whether the driver's draw parameter words are stale, as in an indirect draw, and come from the host instead.
    pub host_draw_parameters: bool,
    /// The primitives drawn.
    pub topology: InputTopology,
    /// The tessellator's mode.
    pub tessellation: Tessellation,
    /// The attributes that a passthrough geometry program hands on.
    pub passthrough: AttributeSet,
    /// The transform feedback buffers in order; empty when feedback is off.
    pub feedback: Vec<FeedbackBuffer>,
    /// The range of clip-space depth.
    pub depth_mode: DepthMode,
    /// Whether the viewport transform is on. When it is off, positions count pixels.
    pub viewport_transform: bool,
    /// Whether points take the size in the push constants, whatever the program writes.
    pub fixed_point_size: bool,
    /// The clip distances that are enabled, one bit each.
    pub clip_distances: u8,
    /// Whether back faces take the back colours.
    pub two_sided_color: bool,
    /// Whether the legacy colours are flat.
    pub flat_color: bool,
    /// Whether the Y-direction register reads -1.0 rather than 1.0.
    pub y_negate: bool,
    /// Whether depth and stencil are tested before the fragment program.
    pub early_z: bool,
    /// The test that target 0's alpha must pass against the reference in the push constants.
    pub alpha_test: CompareOp,
    /// Whether alpha-to-coverage is dithered, which the shader then does by discarding.
    pub alpha_dither: bool,
    /// The components of each colour target; `None` where there is no target.
    pub targets: [Option<ComponentType>; 8],
    /// Whether output 1 is the second source of target 0's blend.
    pub dual_source: bool,
    /// The sizes of a compute launch.
    pub launch: Launch,
    /// Whether to include the code that follows the resolution scale in the push constants.
    pub resolution_scaling: bool,
    /// Whether to pay for the console's last bit: denormals in arithmetic, and multiply-adds that round once.
    pub exact_floats: bool,
    /// Whether to name resources, and mark instructions with their guest addresses as line numbers.
    pub debug_names: bool,
}

impl Default for ShaderState {
    fn default() -> Self {
        Self {
            attributes: Default::default(),
            host_draw_parameters: false,
            topology: InputTopology::default(),
            tessellation: Tessellation::default(),
            passthrough: AttributeSet::ALL,
            feedback: Vec::new(),
            depth_mode: DepthMode::default(),
            viewport_transform: true,
            fixed_point_size: false,
            clip_distances: 0xff,
            two_sided_color: false,
            flat_color: false,
            y_negate: false,
            early_z: false,
            alpha_test: CompareOp::Always,
            alpha_dither: false,
            targets: [Some(ComponentType::Float); 8],
            dual_source: false,
            launch: Launch::default(),
            resolution_scaling: false,
            exact_floats: false,
            debug_names: false,
        }
    }
}
