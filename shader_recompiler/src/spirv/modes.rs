//! The execution model and modes.

use rspirv::spirv::{Capability, ExecutionMode as Mode, ExecutionModel as Model};

use super::Emitter;
use crate::limits::{WORKGROUP_DEPTH, WORKGROUP_THREADS};
use crate::{ErrorKind, InputTopology, OutputTopology, Stage, TessDomain, TessOutput, TessSpacing, Tessellation, Uses};

/// The most vertices that the hardware puts in a patch.
pub(super) const PATCH_VERTICES: u32 = 32;

impl Emitter<'_, '_> {
    pub(super) fn declare_modes(&mut self) -> Model {
        self.declare_float_modes();
        let header = self.input.program.header;
        match self.stage {
            _ if self.is_pass() => self.declare_pass_modes(),
            Stage::VertexA | Stage::Vertex => Model::Vertex,
            Stage::TessControl => {
                self.require_capability(Capability::Tessellation, self.traits.tessellation, "tessellation");
                self.m.execution_mode(Mode::OutputVertices, &[self.output_vertices()]);
                Model::TessellationControl
            }
            Stage::TessEval => {
                self.require_capability(Capability::Tessellation, self.traits.tessellation, "tessellation");
                self.declare_tessellation(self.state.tessellation);
                Model::TessellationEvaluation
            }
            Stage::Geometry => {
                self.require_capability(Capability::Geometry, self.traits.geometry, "geometry");
                let output = match header.output_topology() {
                    Some(OutputTopology::Points) => Mode::OutputPoints,
                    Some(OutputTopology::LineStrip) => Mode::OutputLineStrip,
                    _ => Mode::OutputTriangleStrip,
                };
                let vertices = header.max_output_vertices().max(1);
                self.require(vertices <= self.traits.limits.geometry_vertices, "limits.geometry_vertices");
                self.m.execution_mode(self.input_primitive().0, &[]);
                self.m.execution_mode(output, &[]);
                self.m.execution_mode(Mode::OutputVertices, &[vertices]);
                self.m.execution_mode(Mode::Invocations, &[header.threads_per_primitive().max(1)]);
                Model::Geometry
            }
            Stage::Fragment => {
                self.m.execution_mode(Mode::OriginUpperLeft, &[]);
                if self.reflection.uses.contains(Uses::DEPTH_OUTPUT) {
                    self.m.execution_mode(Mode::DepthReplacing, &[]);
                }
                if self.state.early_z {
                    self.m.execution_mode(Mode::EarlyFragmentTests, &[]);
                }
                Model::Fragment
            }
            Stage::Compute => {
                let threads = self.state.launch.threads();
                if self.state.launch.local_size[2] > WORKGROUP_DEPTH {
                    self.fail(ErrorKind::Invalid("a workgroup can be at most 64 threads deep"));
                }
                if !(1..=WORKGROUP_THREADS).contains(&threads) {
                    self.fail(ErrorKind::Invalid("a workgroup must have 1 to 1024 threads"));
                }
                self.require(threads <= self.traits.limits.workgroup_threads, "limits.workgroup_threads");
                self.m.execution_mode(Mode::LocalSize, &self.state.launch.local_size);
                Model::GLCompute
            }
        }
    }

    /// The vertices of the patch that a tessellation control program makes.
    pub(super) fn output_vertices(&self) -> u32 {
        self.input.program.header.threads_per_primitive().clamp(1, PATCH_VERTICES)
    }

    /// What a geometry program takes, and how many vertices that has.
    pub fn input_primitive(&self) -> (Mode, u32) {
        match self.state.topology {
            InputTopology::Points => (Mode::InputPoints, 1),
            InputTopology::Lines => (Mode::InputLines, 2),
            InputTopology::LinesAdjacency => (Mode::InputLinesAdjacency, 4),
            InputTopology::TrianglesAdjacency => (Mode::InputTrianglesAdjacency, 6),
            InputTopology::Triangles | InputTopology::Quads | InputTopology::Patches => (Mode::Triangles, 3),
        }
    }

    fn declare_tessellation(&mut self, Tessellation { domain, spacing, output }: Tessellation) {
        let domain = match domain {
            TessDomain::Isolines => Mode::Isolines,
            TessDomain::Triangles => Mode::Triangles,
            TessDomain::Quads => Mode::Quads,
        };
        let spacing = match spacing {
            TessSpacing::Equal => Mode::SpacingEqual,
            TessSpacing::FractionalOdd => Mode::SpacingFractionalOdd,
            TessSpacing::FractionalEven => Mode::SpacingFractionalEven,
        };
        let order = if output == TessOutput::Ccw { Mode::VertexOrderCcw } else { Mode::VertexOrderCw };
        let points = (output == TessOutput::Points).then_some(Mode::PointMode);
        [domain, spacing, order].into_iter().chain(points).for_each(|mode| self.m.execution_mode(mode, &[]));
    }
}
