//! The shader program header (SPH) that precedes a graphics program.

pub(crate) mod fields;

use self::fields::Map;
use crate::attribute::{self, AttributeSet};
use crate::{ErrorKind, Stage, limits};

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
        match (fields::KIND.get(self), fields::STAGE.get(self)) {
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
            Some(Stage::Geometry) if self.threads_per_primitive() > limits::GEOMETRY_INVOCATIONS => {
                Err(ErrorKind::BadHeader("a geometry program can have at most 32 invocations"))
            }
            Some(Stage::Geometry) if self.max_output_vertices() > limits::GEOMETRY_VERTICES => {
                Err(ErrorKind::BadHeader("a geometry program can emit at most 1024 vertices"))
            }
            Some(_) => Ok(()),
        }
    }

    /// Whether each colour target has its own output. Otherwise output 0 goes to all of them.
    pub fn multiple_targets(&self) -> bool {
        fields::MULTIPLE_TARGETS.get(self) != 0
    }

    /// Whether a geometry program leaves its input primitive as it is.
    pub fn geometry_passthrough(&self) -> bool {
        fields::PASSTHROUGH.get(self) != 0
    }

    /// The bytes of local memory that a thread may use.
    pub fn local_bytes(&self) -> u32 {
        fields::LOCAL_BYTES.get(self) + fields::LOCAL_HIGH_BYTES.get(self)
    }

    /// The words of per-patch output of a tessellation control program.
    pub fn patch_words(&self) -> u32 {
        fields::PATCH_WORDS.get(self)
    }

    /// A tessellation control program's output vertices, or a geometry program's invocations.
    pub fn threads_per_primitive(&self) -> u32 {
        fields::THREADS.get(self)
    }

    /// What a geometry program emits.
    pub fn output_topology(&self) -> Option<OutputTopology> {
        let index = fields::TOPOLOGIES.iter().position(|&(value, _)| value == fields::OUTPUT_TOPOLOGY.get(self))?;
        Some([OutputTopology::Points, OutputTopology::LineStrip, OutputTopology::TriangleStrip][index])
    }

    /// This header, for an ordinary geometry program that emits so many vertices.
    pub(crate) fn emitting(mut self, topology: OutputTopology, vertices: u32) -> Self {
        fields::PASSTHROUGH.set(&mut self, 0);
        fields::OUTPUT_TOPOLOGY.set(&mut self, fields::TOPOLOGIES[topology as usize].0);
        fields::MAX_OUTPUT_VERTICES.set(&mut self, vertices);
        self
    }

    /// The most vertices that one invocation of a geometry program emits.
    pub fn max_output_vertices(&self) -> u32 {
        fields::MAX_OUTPUT_VERTICES.get(self)
    }

    /// The inputs that the program declares.
    pub fn inputs(&self) -> AttributeSet {
        if self.stage() != Some(Stage::Fragment) {
            return Map::Inputs.one_bit_words(self);
        }
        let mut inputs = AttributeSet::default();
        let is_declared =
            |&address: &u32| Map::Inputs.field(Stage::Fragment, address).is_some_and(|it| it.get(self) != 0);
        (0..attribute::END).step_by(4).filter(is_declared).for_each(|address| inputs.insert(address));
        inputs
    }

    /// The outputs that a program before the rasteriser declares.
    pub fn outputs(&self) -> AttributeSet {
        Map::Outputs.one_bit_words(self)
    }

    /// How a fragment program's generic, colour or texture coordinate input varies, or `None` if it is unused.
    pub fn interpolation(&self, address: u32) -> Option<Interpolation> {
        self.row_interpolations(address / 16)[address as usize / 4 % 4]
    }

    /// The same for each word of a row.
    #[inline]
    pub(crate) fn row_interpolations(&self, row: u32) -> [Option<Interpolation>; 4] {
        use Interpolation::*;
        let first = Map::Inputs.field(Stage::Fragment, row * 16).filter(|field| field.highest() > 1);
        let modes = first.map_or(0, |first| first.and_next(3).get(self));
        [0, 2, 4, 6].map(|position| [None, Some(Flat), Some(Perspective), Some(Linear)][modes as usize >> position & 3])
    }

    /// The components that a fragment program writes: four bits for each colour target.
    pub fn color_components(&self) -> u32 {
        fields::COLOR_MASK.get(self)
    }

    /// Whether a fragment program writes the sample mask.
    pub fn writes_sample_mask(&self) -> bool {
        fields::WRITES_SAMPLE_MASK.get(self) != 0
    }

    /// Whether a fragment program writes depth.
    pub fn writes_depth(&self) -> bool {
        fields::WRITES_DEPTH.get(self) != 0
    }

    /// Gives every interpolated input of a fragment program's header one mode.
    pub fn set_interpolation(&mut self, mode: Interpolation) {
        for word in Map::Inputs.fields(Stage::Fragment) {
            if word.get(self) != 0 {
                fields::declare(self, word, mode);
            }
        }
    }

    /// Has a fragment program's header write all the components of its first `count` targets.
    pub fn set_color_targets(&mut self, count: u32) {
        fields::COLOR_MASK.set(self, ((1u64 << (count.min(8) * 4)) - 1) as u32);
    }

    /// Sets the bytes of local memory that a thread may use.
    pub fn set_local_bytes(&mut self, bytes: u32) {
        fields::LOCAL_BYTES.set(self, bytes);
    }
}
