//! A case: one guest pipeline, the state around it, and the results that it must give.

use std::collections::BTreeMap;
use std::{fmt, ops};

use base64::prelude::{BASE64_STANDARD, Engine};
use heaviside_recompiler::{CompareOp, DepthMode, Launch, ShaderState, Stage, Tessellation, TextureType};
use serde::{Deserialize, Deserializer, de};

use super::Format;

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

/// Bytes, which a suite writes in base64.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

impl ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let decoded = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        decoded.map(Self).map_err(|error| de::Error::custom(format_args!("bad base64: {error}")))
    }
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

/// Something that the guest does, or a result that must hold.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Step {
    /// Binds a constant buffer.
    Cbuf {
        /// The stage; `vertex` serves VertexA too.
        stage: Stage,
        /// The slot.
        index: u8,
        /// Its bytes.
        data: Bytes,
    },
    /// Maps guest memory, or overwrites part of a mapped range.
    Memory {
        /// The first guest address.
        address: u64,
        /// The bytes there.
        data: Bytes,
    },
    /// Clears every attachment.
    Clear {
        /// The colour; an integer format takes the numbers as integers.
        color: [f64; 4],
        /// The depth.
        #[serde(default = "one")]
        depth: f32,
    },
    /// Draws without indices.
    Draw(Draw),
    /// Runs the compute program.
    Dispatch {
        /// The workgroups.
        groups: [u32; 3],
    },
    /// Checks a rectangle of one colour.
    ExpectPixels(ExpectPixels),
    /// Checks a whole attachment or texture.
    ExpectImage(ExpectImage),
    /// Checks guest memory.
    ExpectMemory(ExpectMemory),
}

impl Step {
    /// The step's `op`.
    pub fn op(&self) -> &'static str {
        match self {
            Self::Cbuf { .. } => "cbuf",
            Self::Memory { .. } => "memory",
            Self::Clear { .. } => "clear",
            Self::Draw(_) => "draw",
            Self::Dispatch { .. } => "dispatch",
            Self::ExpectPixels(_) => "expect_pixels",
            Self::ExpectImage(_) => "expect_image",
            Self::ExpectMemory(_) => "expect_memory",
        }
    }
}

/// A draw.
#[derive(Clone, Debug, Deserialize)]
pub struct Draw {
    /// The primitives.
    pub topology: Topology,
    /// The vertices.
    pub count: u32,
    /// The first vertex.
    #[serde(default)]
    pub first: u32,
    /// The instances.
    #[serde(default = "one")]
    pub instances: u32,
    /// The first instance.
    #[serde(default)]
    pub first_instance: u32,
    /// The vertex attributes; any other reads (0, 0, 0, 1).
    #[serde(default)]
    pub attributes: Vec<Attribute>,
}

/// A kind of primitive, numbered as `VkPrimitiveTopology` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    Triangles,
    TriangleStrip,
    TriangleFan,
    LinesAdjacency,
    LineStripAdjacency,
    TrianglesAdjacency,
    TriangleStripAdjacency,
    Patches,
}

/// A vertex attribute, with a buffer of its own.
#[derive(Clone, Debug, Deserialize)]
pub struct Attribute {
    /// The guest's generic attribute.
    pub location: u8,
    /// Its format.
    pub format: Format,
    /// The bytes from one element to the next.
    pub stride: u16,
    /// The buffer.
    pub data: Bytes,
    /// Whether it advances with the instance rather than the vertex.
    #[serde(default)]
    pub per_instance: bool,
}

/// Each pixel of a rectangle has this value.
#[derive(Clone, Debug, Deserialize)]
pub struct ExpectPixels {
    /// The colour attachment.
    #[serde(default)]
    pub color: usize,
    /// x, y, width and height.
    pub rect: [u32; 4],
    /// The leading channels.
    pub value: Vec<f64>,
    /// How far a channel may be off.
    pub tolerance: f64,
}

/// An attachment or a texture has these texels.
#[derive(Clone, Debug, Deserialize)]
pub struct ExpectImage {
    /// The colour attachment, unless `depth` or `texture` is given.
    #[serde(default)]
    pub color: usize,
    /// Whether the depth attachment is meant.
    #[serde(default)]
    pub depth: bool,
    /// The texture that is meant.
    pub texture: Option<u32>,
    /// The texels, in the image's own format.
    pub data: Bytes,
    /// How far a channel may be off.
    pub tolerance: f64,
    /// How many texels may be further off.
    #[serde(default)]
    pub outliers: usize,
}

/// Guest memory has these elements.
#[derive(Clone, Debug, Deserialize)]
pub struct ExpectMemory {
    /// The first guest address.
    pub address: u64,
    /// The elements.
    pub data: Bytes,
    /// Their type.
    #[serde(default, rename = "type")]
    pub element: Element,
    /// How far a float may be off.
    #[serde(default)]
    pub abs: f64,
    /// How much further, as a share of the wanted value.
    #[serde(default)]
    pub rel: f64,
    /// The indices that are not checked.
    #[serde(default)]
    pub skip: Vec<usize>,
}

/// The type of an element of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Element {
    #[default]
    U32,
    F16,
    F32,
    F64,
}

fn one<T: From<u8>>() -> T {
    T::from(1)
}
