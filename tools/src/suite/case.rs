//! A case: one guest pipeline, the state around it, and the results that it must give.

use std::collections::BTreeMap;

use heaviside_recompiler::{CompareOp, DepthMode, Launch, ShaderState, Stage, Tessellation, TextureType};
use serde::Deserialize;

use super::{Bytes, Format, Step};

/// One line of a suite.
#[derive(Clone, Debug, Deserialize)]
pub struct Case {
    /// Unique: `suite/group/case`.
    pub name: String,
    /// What made the code, such as `uam`, `nak` or `nvn`.
    #[serde(default)]
    pub compiler: String,
    /// Free words for selecting cases.
    #[serde(default)]
    pub tags: Vec<String>,
    /// The programs, in pipeline order.
    pub programs: BTreeMap<Stage, GuestCode>,
    /// The constant buffer in which bound texture instructions find their handles.
    #[serde(default)]
    pub texture_cbuf: u8,
    /// The fixed-function state.
    #[serde(default)]
    pub state: State,
    /// What is drawn to.
    pub target: Option<Target>,
    /// The texture pool.
    #[serde(default)]
    pub textures: Vec<Texture>,
    /// The sampler pool.
    #[serde(default)]
    pub samplers: Vec<Sampler>,
    /// What happens, in order.
    pub steps: Vec<Step>,
}

/// A program.
#[derive(Clone, Debug, Deserialize)]
pub struct GuestCode {
    /// The header, unless the stage is compute, and then the instructions.
    pub code: Bytes,
    /// What it was made from, for people to read.
    #[serde(default)]
    pub source: String,
    /// Its offset in the code region, which absolute jumps count from.
    #[serde(default)]
    pub start_offset: u32,
    /// The threads of a compute workgroup.
    pub local_size: Option<[u32; 3]>,
    /// The shared memory of a compute workgroup.
    #[serde(default)]
    pub shared_bytes: u32,
    /// The local memory of a compute thread.
    #[serde(default)]
    pub local_bytes: u32,
}

impl GuestCode {
    /// The sizes that a compute program is launched with.
    pub fn launch(&self) -> Launch {
        let local_size = self.local_size.unwrap_or([1; 3]);
        Launch { local_size, shared_bytes: self.shared_bytes, local_bytes: self.local_bytes }
    }
}

/// The fixed-function state.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct State {
    /// The range of clip-space depth.
    pub depth_mode: DepthMode,
    /// The depth test; depth is written when there is one.
    pub depth_test: Option<CompareOp>,
    /// The winding of a front face.
    pub front_face: Winding,
    /// The vertices of a patch.
    pub patch_vertices: u8,
    /// The tessellator's mode.
    pub tess: Option<Tessellation>,
    /// The alpha test.
    pub alpha_test: Option<AlphaTest>,
    /// A fixed point size.
    pub point_size: Option<f32>,
    /// Whether depth is tested before the fragment program.
    pub early_z: bool,
    /// The enabled clip distances, one bit each.
    pub clip_distances: u8,
    /// Whether the Y-direction register reads -1.0.
    pub y_negate: bool,
    /// The state that reaches the SPIR-V and has no key above, such as `two_sided_color`.
    pub shader: ShaderState,
}

impl Default for State {
    fn default() -> Self {
        Self {
            depth_mode: DepthMode::ZeroToOne,
            depth_test: None,
            front_face: Winding::Ccw,
            patch_vertices: 3,
            tess: None,
            alpha_test: None,
            point_size: None,
            early_z: false,
            clip_distances: 0xff,
            y_negate: false,
            shader: ShaderState::default(),
        }
    }
}

/// A winding, defined and numbered as `VkFrontFace` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Winding {
    /// Counter-clockwise.
    Ccw,
    /// Clockwise.
    Cw,
}

/// The test that target 0's alpha must pass.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct AlphaTest {
    /// The comparison.
    pub op: CompareOp,
    /// What alpha is compared with.
    pub reference: f32,
}

/// The attachments.
#[derive(Clone, Debug, Deserialize)]
pub struct Target {
    /// Their width.
    pub width: u32,
    /// Their height.
    pub height: u32,
    /// The format of each colour attachment.
    pub colors: Vec<Format>,
    /// The format of the depth attachment.
    pub depth: Option<Format>,
}

/// An entry of the texture pool.
#[derive(Clone, Debug, Deserialize)]
pub struct Texture {
    /// Its index in the pool.
    pub id: u32,
    /// Its shape.
    #[serde(rename = "type", with = "Shape")]
    pub shape: TextureType,
    /// Its format.
    pub format: Format,
    /// The size of level 0.
    pub size: [u32; 3],
    /// Its layers, counting each face of a cube.
    #[serde(default = "one")]
    pub layers: u32,
    /// Its levels.
    #[serde(default = "one")]
    pub levels: u32,
    /// Whether coordinates count texels, as a rectangle texture's do.
    #[serde(default)]
    pub unnormalized: bool,
    /// Its texels: level 0 first, and within a level layer 0 first.
    pub data: Bytes,
}

#[derive(Deserialize)]
#[serde(remote = "TextureType", rename_all = "snake_case")]
enum Shape {
    #[serde(rename = "1d")]
    D1,
    #[serde(rename = "1d_array")]
    D1Array,
    #[serde(rename = "2d")]
    D2,
    #[serde(rename = "2d_array")]
    D2Array,
    #[serde(rename = "3d")]
    D3,
    Cube,
    CubeArray,
    Buffer,
}

/// An entry of the sampler pool.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Sampler {
    /// Its index in the pool.
    pub id: u32,
    /// The filter that magnifies.
    #[serde(default)]
    pub mag: Filter,
    /// The filter that minifies.
    #[serde(default)]
    pub min: Filter,
    /// The filter between levels.
    #[serde(default)]
    pub mip: Filter,
    /// What lies outside the texture, on all axes.
    #[serde(default)]
    pub wrap: Wrap,
    /// The depth comparison.
    pub compare: Option<CompareOp>,
}

/// A texture filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    /// The nearest texel or level.
    #[default]
    Nearest,
    /// A blend of the neighbours.
    Linear,
    /// Level 0 only.
    None,
}

/// An address mode, numbered as `VkSamplerAddressMode` is.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names are Vulkan's")]
pub enum Wrap {
    Repeat,
    MirroredRepeat,
    #[default]
    ClampToEdge,
}

/// The default of counts.
pub(super) fn one<T: From<u8>>() -> T {
    T::from(1)
}
