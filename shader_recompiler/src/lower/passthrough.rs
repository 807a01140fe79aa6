//! Passthrough geometry programs, and the one that is generated to choose a layer or a viewport.
//!
//! Such a program emits nothing itself. The hardware hands its input primitive on, and what the program wrote goes for
//! every vertex. Here it becomes an ordinary geometry program, which ends by doing the same with copies.

use std::sync::{Arc, OnceLock};

use crate::attribute::{self, AttributeSet, set_bits};
use crate::ir::{AttributeAccess, Body, Inst, Op, Value};
use crate::{
    Compiler, InputTopology, OutputTopology, Profile, Program, SliceEnvironment, Stage, StageState, isa, link,
};

/// The stage that writes a layer or a viewport and may not, if a [router](Compiler::router) can follow it.
pub(crate) fn routed_stage(programs: &[&Program], profile: &Profile) -> Option<usize> {
    let (traits, last) = (&profile.traits, programs.iter().rposition(|it| it.stage < Stage::Fragment)?);
    let is_lost = |address| programs[last].interface.outputs.contains(address) && !traits.routes_early(address);
    let is_needed = is_lost(attribute::LAYER) || (is_lost(attribute::VIEWPORT) && traits.multi_viewport);
    let can_follow = traits.geometry && matches!(programs[last].stage, Stage::Vertex | Stage::TessEval);
    (is_needed && can_follow).then_some(last)
}

impl Compiler {
    /// The geometry program that only hands on, and so sets the layer and the viewport for the stage before.
    pub(crate) fn router(&mut self) -> Option<Program> {
        let code = isa::assemble(".stage geometry; .passthrough; EXIT").ok()?.code;
        let program = self.parse(Stage::Geometry, &mut SliceEnvironment::new(&code)).ok()?;
        Some(Program { is_generated: true, ..program })
    }
}

/// The ordinary geometry program that does what the passthrough `program` does.
pub(crate) fn with_copies(program: &Program, link: &StageState) -> Program {
    let (topology, vertices): (_, &[u32]) = match link.shader.topology {
        InputTopology::Points => (OutputTopology::Points, &[0]),
        InputTopology::Lines => (OutputTopology::LineStrip, &[0, 1]),
        InputTopology::LinesAdjacency => (OutputTopology::LineStrip, &[1, 2]),
        InputTopology::TrianglesAdjacency => (OutputTopology::TriangleStrip, &[0, 2, 4]),
        _ => (OutputTopology::TriangleStrip, &[0, 1, 2]),
    };
    let (mut body, handed_on) = (Body::clone(&program.body), link.shader.passthrough);
    if let Some(exit) = body.insts.pop_if(|inst| inst.op == Op::Return) {
        // Emitting a vertex spoils the outputs, so the program's own are read back first.
        let mut shared = read(&mut body, Op::Output, program.interface.outputs, Value::ZERO);
        if !program.interface.outputs.contains(attribute::PRIMITIVE_ID) {
            shared.extend(read(&mut body, Op::Input, AttributeSet::of(attribute::PRIMITIVE_ID), Value::ZERO));
        }
        for &vertex in vertices {
            let vertex = append(&mut body, Op::Constant, 0, [vertex, 0]);
            for &(address, word) in read(&mut body, Op::Input, handed_on, vertex).iter().chain(&shared) {
                append(&mut body, Op::StoreOutput, 0, [word.0, address]);
            }
            append(&mut body, Op::EmitVertex, 0, [0; 2]);
        }
        body.insts.push(exit);
    }
    body.interface.inputs = body.interface.inputs | handed_on;
    body.interface.outputs = link::with_handed_on(program, handed_on);
    Program {
        header: program.header.emitting(topology, vertices.len() as u32),
        code: program.code.clone(),
        constants: program.constants.clone(),
        vertex_a: None,
        interface: body.interface,
        lockstep: OnceLock::new(),
        body: Arc::new(body),
        ..*program
    }
}

/// Reads inputs or outputs, and gives each word with its address.
fn read(body: &mut Body, op: Op, words: AttributeSet, vertex: Value) -> Vec<(u32, Value)> {
    let mut values = Vec::new();
    for row in set_bits(words.rows()) {
        let whole = append(body, op, AttributeAccess::empty().at(row * 16).bits(), [vertex.0, 0]);
        values
            .extend(set_bits(words.row(row).into()).map(|component| {
                (row * 16 + component * 4, append(body, Op::Extract, component as u16, [whole.0, 0]))
            }));
    }
    values
}

fn append(body: &mut Body, op: Op, mode: u16, [a, b]: [u32; 2]) -> Value {
    body.insts.push(Inst { op, ty: op.ty(), mode, args: [a, b, 0] });
    Value(body.insts.len() as u32 - 1)
}
