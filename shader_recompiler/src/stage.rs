//! The programmable stages.

use std::fmt;

/// A slot that a guest program runs in, in pipeline order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum Stage {
    /// The optional first half of a vertex program. It is combined with [`Stage::Vertex`] before compiling.
    VertexA,
    /// The vertex program, which NVIDIA calls VertexB.
    Vertex,
    /// Tessellation control.
    TessControl,
    /// Tessellation evaluation.
    TessEval,
    /// Geometry.
    Geometry,
    /// Fragment.
    Fragment,
    /// Compute.
    Compute,
}

impl Stage {
    /// Every stage, in the order of its discriminant.
    pub const ALL: [Self; 7] =
        [Self::VertexA, Self::Vertex, Self::TessControl, Self::TessEval, Self::Geometry, Self::Fragment, Self::Compute];

    /// The name that files and messages use, such as `tess_control`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::VertexA => "vertex_a",
            Self::Vertex => "vertex",
            Self::TessControl => "tess_control",
            Self::TessEval => "tess_eval",
            Self::Geometry => "geometry",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
        }
    }

    /// The stage that the program runs in on the host, and whose constant buffers it reads.
    pub const fn host(self) -> Self {
        match self {
            Self::VertexA => Self::Vertex,
            other => other,
        }
    }

    /// Whether its inputs, or its outputs, come as an array with an element for each vertex.
    pub(crate) const fn has_vertex_arrays(self, outputs: bool) -> bool {
        matches!((self, outputs), (Self::TessControl, _) | (Self::TessEval | Self::Geometry, false))
    }

    /// The bytes of header before the program's first instruction group.
    pub const fn header_bytes(self) -> u32 {
        match self {
            Self::Compute => 0,
            _ => crate::Header::BYTES as u32,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
