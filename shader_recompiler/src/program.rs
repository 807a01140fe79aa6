//! A parsed guest program.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::flow::{EXIT, Flow};
use crate::guest::{Guest, Record};
use crate::ir::{Body, Features, Interface};
use crate::passes::Demands;
use crate::{ConstantAddress, Conventions, Environment, Error, ErrorKind, Header, Result, Stage, TextureUse};

/// A parsed guest program. It is immutable, and owns all of its memory.
#[derive(Debug)]
pub struct Program {
    pub(crate) stage: Stage,
    pub(crate) header: Header,
    pub(crate) conventions: Conventions,
    pub(crate) code: Box<[u64]>,
    pub(crate) constants: Box<[(ConstantAddress, u32)]>,
    pub(crate) start_offset: Option<u32>,
    pub(crate) instructions: usize,
    pub(crate) body: Arc<Body>,
    /// For a combined program, what it shares with its VertexA program, and the textures of both.
    pub(crate) vertex_a: Option<(Arc<Body>, Box<[TextureUse]>)>,
    pub(crate) interface: Interface,
    pub(crate) features: Features,
    pub(crate) local_bytes: u32,
    /// Whether it is the compiler's own, and no guest's.
    pub(crate) is_generated: bool,
    /// The program lifted again for a device whose subgroups are narrower than a warp, once one asks for it.
    pub(crate) lockstep: OnceLock<Result<Arc<Body>>>,
}

impl Program {
    /// Joins the two halves of a vertex program into one of [`Stage::Vertex`]. Their IR is shared, not copied.
    ///
    /// VertexA runs first, and its outputs stand unless VertexB writes them too. Registers are not handed over. Where
    /// VertexB reads a generic attribute that VertexA wrote, it gets the vertex attribute if one is bound, and
    /// otherwise what VertexA wrote. The code, header and constants of the result are those of VertexB.
    pub fn combine(vertex_a: &Self, vertex_b: &Self) -> Result<Self> {
        if (vertex_a.stage, vertex_b.stage) != (Stage::VertexA, Stage::Vertex) || vertex_b.vertex_a.is_some() {
            return Err(Error::new(
                vertex_b.stage,
                ErrorKind::Invalid("only a VertexA and a VertexB program can be combined"),
            ));
        }
        let (a, b) = (&vertex_a.interface, &vertex_b.interface);
        let more = vertex_a.textures().iter().filter(|texture| !vertex_b.textures().contains(texture));
        let textures = vertex_b.textures().iter().chain(more).copied().collect();
        Ok(Self {
            code: vertex_b.code.clone(),
            constants: vertex_b.constants.clone(),
            instructions: vertex_a.instructions + vertex_b.instructions,
            body: vertex_b.body.clone(),
            vertex_a: Some((vertex_a.body.clone(), textures)),
            interface: Interface {
                inputs: a.inputs | b.inputs,
                outputs: a.outputs | b.outputs,
                system_values: a.system_values | b.system_values,
                ..*b
            },
            features: vertex_a.features | vertex_b.features,
            local_bytes: vertex_a.local_bytes.max(vertex_b.local_bytes),
            lockstep: OnceLock::new(),
            ..*vertex_b
        })
    }

    /// The stage that it was parsed for.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// Its header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The conventions that it was parsed under.
    pub fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    /// The words that were read, header first, up to the last instruction that control flow reaches.
    /// Scheduling words and unreachable code are 0, so equal programs have equal words, and these parse again.
    pub fn code(&self) -> &[u64] {
        &self.code
    }

    /// The bytes from the start of the program to the end of its last instruction: the range to watch for writes.
    pub fn extent(&self) -> u32 {
        size_of_val(self.code()) as u32
    }

    /// The constant buffer words that were read while parsing, with their values.
    pub fn constants(&self) -> &[(ConstantAddress, u32)] {
        &self.constants
    }

    /// The [`Environment::start_offset`], if the program has an absolute jump and so depends on it.
    pub fn start_offset(&self) -> Option<u32> {
        self.start_offset
    }

    /// Whether this program still stands for what `environment` holds. It allocates nothing.
    pub fn is_current(&self, environment: &mut impl Environment) -> bool {
        let header_bytes = self.stage.header_bytes();
        let mut read = (0..).step_by(8).zip(self.code()).filter(|&(offset, &word)| word != 0 || offset < header_bytes);
        environment.conventions() == self.conventions
            && self.start_offset.is_none_or(|start| start == environment.start_offset())
            && self.constants.iter().all(|&(address, value)| environment.constant(address) == Some(value))
            && read.all(|(offset, &word)| environment.code(offset) == Some(word))
    }

    /// The textures and images whose facts compiling wants, in the order of [`StageInput::textures`](crate::StageInput).
    pub fn textures(&self) -> &[TextureUse] {
        self.vertex_a.as_ref().map_or(&self.body.textures, |(_, textures)| textures)
    }

    /// The number of guest instructions, counting a function once for each call.
    pub fn instruction_count(&self) -> usize {
        self.instructions
    }

    /// The heap memory that the program holds.
    pub fn heap_bytes(&self) -> usize {
        let lockstep = self.lockstep.get().and_then(|body| body.as_deref().ok());
        let bodies = self.bodies().chain(lockstep).map(|body| size_of::<Body>() + body.heap_bytes());
        size_of_val(self.code()) + size_of_val(self.constants()) + bodies.sum::<usize>()
    }

    /// The IR as text: each line with the address of the guest instruction that it came from.
    pub fn ir_listing(&self) -> Vec<(u32, String)> {
        let mut demands = Demands::default();
        let listings = self.bodies().map(|body| {
            demands.find(body, &|_| true);
            body.listing(|value| !demands.of[value.index()].is_empty())
        });
        listings.flatten().collect()
    }

    /// The control flow graph: each block's range of addresses, and the indices of its successors.
    pub fn flow_graph(&self) -> Vec<(Range<u32>, Vec<usize>)> {
        let (mut flow, mut record, mut environment) = (Flow::default(), Record::default(), Recorded(self));
        let explored =
            Guest::open(self.stage, &mut environment, &mut record).and_then(|mut guest| flow.explore(&mut guest));
        let (graph, header) = (&flow.graph, self.stage.header_bytes());
        let blocks = (0..).zip(&graph.blocks).filter(|_| explored.is_ok()).map(|(index, block)| {
            let targets = graph.edges_of(index).iter().filter(|edge| edge.target != EXIT);
            (header + (block.code.start & !1)..header + block.end(), targets.map(|edge| edge.target as usize).collect())
        });
        blocks.collect()
    }

    /// Whether it is a geometry program that hands its input primitive on.
    pub(crate) fn is_passthrough(&self) -> bool {
        self.stage == Stage::Geometry && self.header.geometry_passthrough()
    }

    /// The IR, in the order that it runs.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.vertex_a.iter().map(|(body, _)| &**body).chain([&*self.body])
    }
}

/// The answers that a program recorded, to parse it again from.
pub(crate) struct Recorded<'a>(pub &'a Program);

impl Environment for Recorded<'_> {
    fn code(&mut self, offset: u32) -> Option<u64> {
        self.0.code.get(offset as usize / 8).copied()
    }

    fn constant(&mut self, address: ConstantAddress) -> Option<u32> {
        self.0.constants.iter().find(|(known, _)| *known == address).map(|&(_, value)| value)
    }

    fn conventions(&self) -> Conventions {
        self.0.conventions
    }

    fn start_offset(&self) -> u32 {
        self.0.start_offset.unwrap_or(0)
    }
}
