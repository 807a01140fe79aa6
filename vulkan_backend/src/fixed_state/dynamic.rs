//! The state that the emulator sets with commands, and that so makes no new pipeline.

use ash::vk;

use super::{DepthStencil, FixedState, Raster, StencilFace, TargetBlend, VertexInput};

bitflags::bitflags! {
    /// The states that the emulator sets with `vkCmdSet` commands. It must have enabled the features for them.
    ///
    /// The viewport, scissor, line width, depth bias, blend constants, depth bounds and stencil masks and reference of
    /// Vulkan 1.0 are dynamic in every pipeline.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[repr(transparent)]
    pub struct DynamicStates: u32 {
        /// `vkCmdSetCullMode`.
        const CULL_MODE = 1 << 0;
        /// `vkCmdSetFrontFace`.
        const FRONT_FACE = 1 << 1;
        /// `vkCmdSetPrimitiveTopology`.
        const TOPOLOGY = 1 << 2;
        /// `vkCmdSetViewportWithCount` and `vkCmdSetScissorWithCount`.
        const VIEWPORT_COUNT = 1 << 3;
        /// The strides of `vkCmdBindVertexBuffers2`.
        const VERTEX_STRIDE = 1 << 4;
        /// `vkCmdSetDepthTestEnable`, `vkCmdSetDepthWriteEnable` and `vkCmdSetDepthCompareOp`.
        const DEPTH_TEST = 1 << 5;
        /// `vkCmdSetDepthBoundsTestEnable`.
        const DEPTH_BOUNDS_TEST = 1 << 6;
        /// `vkCmdSetStencilTestEnable` and `vkCmdSetStencilOp`.
        const STENCIL_TEST = 1 << 7;
        /// `vkCmdSetRasterizerDiscardEnable`.
        const DISCARD = 1 << 8;
        /// `vkCmdSetDepthBiasEnable`.
        const DEPTH_BIAS = 1 << 9;
        /// `vkCmdSetPrimitiveRestartEnable`.
        const PRIMITIVE_RESTART = 1 << 10;
        /// `vkCmdSetLogicOpEXT`.
        const LOGIC_OP = 1 << 11;
        /// `vkCmdSetPatchControlPointsEXT`.
        const PATCH_VERTICES = 1 << 12;
        /// `vkCmdSetVertexInputEXT`. Without the trait `scaled_vertex_formats`, give it a scaled format as its
        /// UINT or SINT twin.
        const VERTEX_INPUT = 1 << 13;
        /// `vkCmdSetDepthClampEnableEXT`.
        const DEPTH_CLAMP = 1 << 14;
        /// `vkCmdSetPolygonModeEXT`.
        const POLYGON_MODE = 1 << 15;
        /// `vkCmdSetLogicOpEnableEXT`.
        const LOGIC_OP_ENABLE = 1 << 16;
        /// `vkCmdSetColorBlendEnableEXT` and `vkCmdSetColorBlendEquationEXT`.
        const BLEND = 1 << 17;
        /// `vkCmdSetColorWriteMaskEXT`. Mask what it sets with [`Packet::color_components`](crate::Packet).
        const WRITE_MASK = 1 << 18;
        /// `vkCmdSetSampleMaskEXT`.
        const SAMPLE_MASK = 1 << 19;
        /// `vkCmdSetAlphaToCoverageEnableEXT`.
        const ALPHA_TO_COVERAGE = 1 << 20;
        /// `vkCmdSetAlphaToOneEnableEXT`.
        const ALPHA_TO_ONE = 1 << 21;

        /// All of `VK_EXT_extended_dynamic_state`.
        const EXTENDED = 0xff;
        /// What `VK_EXT_extended_dynamic_state2` always has.
        const EXTENDED_2 = 0x700;
    }
}

impl DynamicStates {
    /// The states as a pipeline lists them.
    pub(crate) fn to_vulkan(mut self) -> Vec<vk::DynamicState> {
        use vk::DynamicState as State;
        const STATES: [(DynamicStates, &[State]); 22] = [
            (DynamicStates::CULL_MODE, &[State::CULL_MODE]),
            (DynamicStates::FRONT_FACE, &[State::FRONT_FACE]),
            (DynamicStates::TOPOLOGY, &[State::PRIMITIVE_TOPOLOGY]),
            (DynamicStates::VIEWPORT_COUNT, &[State::VIEWPORT_WITH_COUNT, State::SCISSOR_WITH_COUNT]),
            (DynamicStates::VERTEX_STRIDE, &[State::VERTEX_INPUT_BINDING_STRIDE]),
            (
                DynamicStates::DEPTH_TEST,
                &[State::DEPTH_TEST_ENABLE, State::DEPTH_WRITE_ENABLE, State::DEPTH_COMPARE_OP],
            ),
            (DynamicStates::DEPTH_BOUNDS_TEST, &[State::DEPTH_BOUNDS_TEST_ENABLE]),
            (DynamicStates::STENCIL_TEST, &[State::STENCIL_TEST_ENABLE, State::STENCIL_OP]),
            (DynamicStates::DISCARD, &[State::RASTERIZER_DISCARD_ENABLE]),
            (DynamicStates::DEPTH_BIAS, &[State::DEPTH_BIAS_ENABLE]),
            (DynamicStates::PRIMITIVE_RESTART, &[State::PRIMITIVE_RESTART_ENABLE]),
            (DynamicStates::LOGIC_OP, &[State::LOGIC_OP_EXT]),
            (DynamicStates::PATCH_VERTICES, &[State::PATCH_CONTROL_POINTS_EXT]),
            (DynamicStates::VERTEX_INPUT, &[State::VERTEX_INPUT_EXT]),
            (DynamicStates::DEPTH_CLAMP, &[State::DEPTH_CLAMP_ENABLE_EXT]),
            (DynamicStates::POLYGON_MODE, &[State::POLYGON_MODE_EXT]),
            (DynamicStates::LOGIC_OP_ENABLE, &[State::LOGIC_OP_ENABLE_EXT]),
            (DynamicStates::BLEND, &[State::COLOR_BLEND_ENABLE_EXT, State::COLOR_BLEND_EQUATION_EXT]),
            (DynamicStates::WRITE_MASK, &[State::COLOR_WRITE_MASK_EXT]),
            (DynamicStates::SAMPLE_MASK, &[State::SAMPLE_MASK_EXT]),
            (DynamicStates::ALPHA_TO_COVERAGE, &[State::ALPHA_TO_COVERAGE_ENABLE_EXT]),
            (DynamicStates::ALPHA_TO_ONE, &[State::ALPHA_TO_ONE_ENABLE_EXT]),
        ];
        // Vulkan numbers its first nine states from the viewport and the scissor on.
        let first = if self.contains(Self::VIEWPORT_COUNT) { State::LINE_WIDTH } else { State::VIEWPORT };
        let always = (first.as_raw()..=State::STENCIL_REFERENCE.as_raw()).map(State::from_raw);
        if self.contains(Self::VERTEX_INPUT) {
            self.remove(Self::VERTEX_STRIDE);
        }
        let chosen = STATES.iter().filter(|(flag, _)| self.contains(*flag)).flat_map(|(_, states)| *states);
        always.chain(chosen.copied()).collect()
    }
}

impl FixedState {
    /// Resets what `dynamic` covers, so that states which differ only there are equal.
    pub fn mask_dynamic(&mut self, dynamic: DynamicStates) {
        use DynamicStates as D;
        if dynamic.is_empty() {
            return;
        }
        let is = |state| dynamic.contains(state);
        let Self { vertex_input, assembly, raster, multisample, depth_stencil, blend, targets: _ } = self;

        if is(D::VERTEX_INPUT) {
            *vertex_input = VertexInput::default();
        } else if is(D::VERTEX_STRIDE) {
            vertex_input.bindings.iter_mut().for_each(|binding| binding.stride = 0);
        }
        if is(D::TOPOLOGY) {
            assembly.topology = topology_class(assembly.topology);
        }
        assembly.primitive_restart &= !is(D::PRIMITIVE_RESTART);
        reset(is(D::PATCH_VERTICES), &mut assembly.patch_vertices, 3);

        let plain = Raster::default();
        reset(is(D::CULL_MODE), &mut raster.cull_mode, plain.cull_mode);
        reset(is(D::FRONT_FACE), &mut raster.front_face, plain.front_face);
        reset(is(D::POLYGON_MODE), &mut raster.polygon_mode, plain.polygon_mode);
        reset(is(D::VIEWPORT_COUNT), &mut raster.viewports, plain.viewports);
        raster.discard &= !is(D::DISCARD);
        raster.depth_bias &= !is(D::DEPTH_BIAS);
        raster.depth_clamp &= !is(D::DEPTH_CLAMP);

        reset(is(D::SAMPLE_MASK), &mut multisample.sample_mask, u16::MAX);
        multisample.alpha_to_coverage &= !is(D::ALPHA_TO_COVERAGE);
        multisample.alpha_to_one &= !is(D::ALPHA_TO_ONE);

        depth_stencil.depth_bounds_test &= !is(D::DEPTH_BOUNDS_TEST);
        if is(D::DEPTH_TEST) {
            depth_stencil.disable_depth();
        }
        if is(D::STENCIL_TEST) {
            depth_stencil.disable_stencil();
        }

        blend.logic_op_enable &= !is(D::LOGIC_OP_ENABLE);
        reset(is(D::LOGIC_OP), &mut blend.logic_op, vk::LogicOp::default());
        for target in &mut blend.targets {
            target.enable &= !is(D::BLEND);
            reset(is(D::WRITE_MASK), &mut target.write_mask, TargetBlend::default().write_mask);
        }
    }
}

impl DepthStencil {
    pub(super) fn disable_depth(&mut self) {
        (self.depth_test, self.depth_write, self.depth_compare) = (false, false, vk::CompareOp::default());
    }

    pub(super) fn disable_stencil(&mut self) {
        (self.stencil_test, self.front, self.back) = (false, StencilFace::default(), StencilFace::default());
    }
}

fn reset<T>(is_dynamic: bool, field: &mut T, value: T) {
    if is_dynamic {
        *field = value;
    }
}

/// A dynamic topology must stay within the class of the pipeline's. Strips stand for each, as they may restart.
fn topology_class(topology: vk::PrimitiveTopology) -> vk::PrimitiveTopology {
    use vk::PrimitiveTopology as Topology;
    match topology {
        Topology::LINE_LIST => Topology::LINE_STRIP,
        Topology::TRIANGLE_LIST | Topology::TRIANGLE_FAN => Topology::TRIANGLE_STRIP,
        Topology::LINE_LIST_WITH_ADJACENCY => Topology::LINE_STRIP_WITH_ADJACENCY,
        Topology::TRIANGLE_LIST_WITH_ADJACENCY => Topology::TRIANGLE_STRIP_WITH_ADJACENCY,
        other => other,
    }
}
