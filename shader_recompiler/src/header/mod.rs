//! The shader program header (SPH) that precedes a graphics program.

use crate::attribute::{self, AttributeSet};
use crate::{ErrorKind, Stage};

/// The 80 bytes before a graphics program. A compute program has none, and counts as all zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Header(pub [u32; 20]);

/// How a fragment input varies over a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interpolation {
    /// It is the provoking vertex's value.
    Flat,
    /// Linearly in clip space.
    Perspective,
    /// Linearly on the screen.
    Linear,
}

/// What a geometry program emits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OutputTopology {
    /// Points.
    Points,
    /// Line strips.
    LineStrip,
    /// Triangle strips.
    TriangleStrip,
}

impl Header {
    /// The size of a header.
    pub const BYTES: usize = 80;

    /// Reads a header from the start of `bytes`, if there are enough.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (words, _) = bytes.first_chunk::<{ Self::BYTES }>()?.as_chunks();
        Some(Self(std::array::from_fn(|index| u32::from_le_bytes(words[index]))))
    }

    /// The stage that the header declares, or `None` if these bytes are no header.
    /// Both halves of a vertex program give [`Stage::Vertex`].
    pub fn stage(&self) -> Option<Stage> {
        match (self.bits(0, 5), self.bits(10, 4)) {
            (1, 0 | 1) => Some(Stage::Vertex),
            (1, 2) => Some(Stage::TessControl),
            (1, 3) => Some(Stage::TessEval),
            (1, 4) => Some(Stage::Geometry),
            (2, 5) => Some(Stage::Fragment),
            _ => None,
        }
    }

    pub(crate) fn check(&self, stage: Stage) -> Result<(), ErrorKind> {
        match self.stage() {
            _ if stage == Stage::Compute => Ok(()),
            None => Err(ErrorKind::BadHeader("its type and stage fields name no graphics stage")),
            Some(declared) if declared != stage.host() => Err(ErrorKind::BadHeader("it declares another stage")),
            Some(_) => Ok(()),
        }
    }

    /// Whether each colour target has its own output. Otherwise output 0 goes to all of them.
    pub fn multiple_targets(&self) -> bool {
        self.bits(14, 1) != 0
    }

    /// Whether a geometry program leaves its input primitive as it is.
    pub fn geometry_passthrough(&self) -> bool {
        self.bits(24, 1) != 0
    }

    /// The bytes of local memory that a thread may use.
    pub fn local_bytes(&self) -> u32 {
        self.bits(32, 24) + self.bits(64, 24)
    }

    /// The words of per-patch output of a tessellation control program.
    pub fn patch_words(&self) -> u32 {
        self.bits(56, 8)
    }

    /// A tessellation control program's output vertices, or a geometry program's invocations.
    pub fn threads_per_primitive(&self) -> u32 {
        self.bits(88, 8)
    }

    /// What a geometry program emits.
    pub fn output_topology(&self) -> Option<OutputTopology> {
        match self.bits(120, 4) {
            1 => Some(OutputTopology::Points),
            6 => Some(OutputTopology::LineStrip),
            7 => Some(OutputTopology::TriangleStrip),
            _ => None,
        }
    }

    /// This header, for an ordinary geometry program that emits so many vertices.
    pub(crate) fn emitting(mut self, topology: OutputTopology, vertices: u32) -> Self {
        self.0[0] &= !(1 << 24);
        self.0[3] = self.0[3] & !(0xf << 24) | [1, 6, 7][topology as usize] << 24;
        self.0[4] = self.0[4] & !0xfff | vertices;
        self
    }

    /// The most vertices that one invocation of a geometry program emits.
    pub fn max_output_vertices(&self) -> u32 {
        self.bits(128, 12)
    }

    /// The inputs that the program declares.
    pub fn inputs(&self) -> AttributeSet {
        if self.stage() != Some(Stage::Fragment) {
            return self.attribute_map(160);
        }
        let mut inputs = AttributeSet::default();
        inputs.0[0] = self.0[5].into();
        inputs.0[2] = u64::from(self.bits(464, 16)) << 48;
        let interpolated = (0..attribute::END).step_by(4).filter(|&address| self.interpolation(address).is_some());
        interpolated.for_each(|address| inputs.insert(address));
        inputs
    }

    /// The outputs that a program before the rasteriser declares.
    pub fn outputs(&self) -> AttributeSet {
        self.attribute_map(400)
    }

    /// How a fragment program's generic, colour or texture coordinate input varies, or `None` if it is unused.
    pub fn interpolation(&self, address: u32) -> Option<Interpolation> {
        let position = match address {
            attribute::GENERIC..0x2a0 => 192 + (address - attribute::GENERIC) / 4 * 2,
            attribute::TEXTURE_COORD..attribute::VIEWPORT_MASK => 480 + (address - attribute::TEXTURE_COORD) / 4 * 2,
            _ => return None,
        };
        [None, Some(Interpolation::Flat), Some(Interpolation::Perspective), Some(Interpolation::Linear)]
            [self.bits(position, 2) as usize]
    }

    /// The components that a fragment program writes: four bits for each colour target.
    pub fn color_components(&self) -> u32 {
        self.0[18]
    }

    /// Whether a fragment program writes the sample mask.
    pub fn writes_sample_mask(&self) -> bool {
        self.0[19] & 1 != 0
    }

    /// Whether a fragment program writes depth.
    pub fn writes_depth(&self) -> bool {
        self.0[19] & 2 != 0
    }

    /// A map has one bit for each of the first 240 attribute words.
    fn attribute_map(&self, position: u32) -> AttributeSet {
        let quarter = |index: u32| if index < 15 { u64::from(self.bits(position + index * 16, 16)) } else { 0 };
        AttributeSet(
            [0, 4, 8, 12].map(|first| (0..4).fold(0, |word, part| word | quarter(first + part) << (part * 16))),
        )
    }

    /// A field that lies within one word.
    fn bits(&self, position: u32, width: u32) -> u32 {
        self.0[position as usize / 32] >> (position % 32) & ((1 << width) - 1)
    }
}
