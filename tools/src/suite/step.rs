//! The steps of a case: what the guest does, and the results that must hold.

use heaviside_recompiler::Stage;
use serde::Deserialize;

use super::case::one;
use super::{Bytes, Format};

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
