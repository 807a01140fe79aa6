//! The guest state that reaches the SPIR-V.

use std::mem::MaybeUninit;

use heaviside_recompiler::{
    self as rust, AttributeSet, AttributeType, CompareOp, ComponentType, DepthMode, InputTopology, Launch,
    PushConstants, TessDomain, TessOutput, TessSpacing, Tessellation,
};

use crate::arguments::Checked;
use crate::failure::{Failure, Outcome};

/// What transform feedback writes to one buffer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FeedbackBuffer {
    /// The bytes from one vertex to the next.
    pub stride: u32,
    /// The vertex stream that it records.
    pub stream: u8,
    /// The words of a vertex.
    pub word_count: u8,
    /// For each of them, the attribute's address divided by 4; 0xff skips the word.
    pub words: [u8; 128],
}

/// Everything besides programs, textures and the device that the SPIR-V of a pipeline depends on.
/// Start from `hv_shader_state_default`.
#[repr(C)]
pub struct ShaderState {
    /// The type of each vertex attribute.
    pub attributes: [MaybeUninit<AttributeType>; 32],
    /// Whether the driver's draw parameter words are stale, as in an indirect draw, and come from the host instead.
    pub host_draw_parameters: bool,
    /// The primitives drawn.
    pub topology: MaybeUninit<InputTopology>,
    /// The shape that is tessellated.
    pub tess_domain: MaybeUninit<TessDomain>,
    /// How its edges are divided.
    pub tess_spacing: MaybeUninit<TessSpacing>,
    /// What the tessellator makes.
    pub tess_output: MaybeUninit<TessOutput>,
    /// The attributes that a passthrough geometry program hands on.
    pub passthrough: AttributeSet,
    /// The transform feedback buffers in order.
    pub feedback: [FeedbackBuffer; 4],
    /// How many of them there are; 0 when feedback is off.
    pub feedback_count: u8,
    /// The range of clip-space depth.
    pub depth_mode: MaybeUninit<DepthMode>,
    /// Whether the viewport transform is on. When it is off, positions count pixels.
    pub viewport_transform: bool,
    /// Whether points take the size in the push constants, whatever the program writes.
    pub fixed_point_size: bool,
    /// The clip distances that are enabled, one bit each.
    pub clip_distances: u8,
    /// Whether back faces take the back colours.
    pub two_sided_color: bool,
    /// Whether the legacy colours are flat.
    pub flat_color: bool,
    /// Whether the Y-direction register reads -1.0 rather than 1.0.
    pub y_negate: bool,
    /// Whether depth and stencil are tested before the fragment program.
    pub early_z: bool,
    /// The test that target 0's alpha must pass against the reference in the push constants.
    pub alpha_test: MaybeUninit<CompareOp>,
    /// Whether alpha-to-coverage is dithered, which the shader then does by discarding.
    pub alpha_dither: bool,
    /// The components of each colour target.
    pub targets: [MaybeUninit<ComponentType>; 8],
    /// The colour targets that are there, one bit each.
    pub target_mask: u8,
    /// Whether output 1 is the second source of target 0's blend.
    pub dual_source: bool,
    /// The sizes of a compute launch.
    pub launch: Launch,
    /// Whether to include the code that follows the resolution scale in the push constants.
    pub resolution_scaling: bool,
    /// Whether to pay for the console's last bit: denormals in arithmetic, and multiply-adds that round once.
    pub exact_floats: bool,
    /// Whether to name resources, and mark instructions with their guest addresses as line numbers.
    pub debug_names: bool,
}

impl TryFrom<&ShaderState> for rust::ShaderState {
    type Error = Failure;

    fn try_from(it: &ShaderState) -> Outcome<Self> {
        let (mut attributes, mut targets) = ([AttributeType::Disabled; 32], [None; 8]);
        for (attribute, given) in attributes.iter_mut().zip(it.attributes) {
            *attribute = given.checked()?;
        }
        for index in (0..targets.len()).filter(|index| it.target_mask >> index & 1 != 0) {
            targets[index] = Some(it.targets[index].checked()?);
        }
        let buffer = |it: &FeedbackBuffer| {
            let words = first(&it.words, it.word_count, "word_count")?.to_vec();
            Ok(rust::FeedbackBuffer { stream: it.stream, stride: it.stride, words })
        };
        Ok(Self {
            attributes,
            host_draw_parameters: it.host_draw_parameters,
            topology: it.topology.checked()?,
            tessellation: Tessellation {
                domain: it.tess_domain.checked()?,
                spacing: it.tess_spacing.checked()?,
                output: it.tess_output.checked()?,
            },
            passthrough: it.passthrough,
            feedback: first(&it.feedback, it.feedback_count, "feedback_count")?
                .iter()
                .map(buffer)
                .collect::<Outcome<_>>()?,
            depth_mode: it.depth_mode.checked()?,
            viewport_transform: it.viewport_transform,
            fixed_point_size: it.fixed_point_size,
            clip_distances: it.clip_distances,
            two_sided_color: it.two_sided_color,
            flat_color: it.flat_color,
            y_negate: it.y_negate,
            early_z: it.early_z,
            alpha_test: it.alpha_test.checked()?,
            alpha_dither: it.alpha_dither,
            targets,
            dual_source: it.dual_source,
            launch: it.launch,
            resolution_scaling: it.resolution_scaling,
            exact_floats: it.exact_floats,
            debug_names: it.debug_names,
        })
    }
}

fn first<'a, T>(all: &'a [T], count: u8, name: &str) -> Outcome<&'a [T]> {
    all.get(..count.into()).ok_or_else(|| Failure::argument(format_args!("`{name}` is above {}", all.len())))
}

/// Triangles with float attributes and eight float targets, the viewport transform on, and nothing else.
#[unsafe(no_mangle)]
pub extern "C" fn hv_shader_state_default() -> ShaderState {
    let it = rust::ShaderState::default();
    ShaderState {
        attributes: it.attributes.map(MaybeUninit::new),
        host_draw_parameters: it.host_draw_parameters,
        topology: MaybeUninit::new(it.topology),
        tess_domain: MaybeUninit::new(it.tessellation.domain),
        tess_spacing: MaybeUninit::new(it.tessellation.spacing),
        tess_output: MaybeUninit::new(it.tessellation.output),
        passthrough: it.passthrough,
        feedback: [FeedbackBuffer { stride: 0, stream: 0, word_count: 0, words: [0; 128] }; 4],
        feedback_count: 0,
        depth_mode: MaybeUninit::new(it.depth_mode),
        viewport_transform: it.viewport_transform,
        fixed_point_size: it.fixed_point_size,
        clip_distances: it.clip_distances,
        two_sided_color: it.two_sided_color,
        flat_color: it.flat_color,
        y_negate: it.y_negate,
        early_z: it.early_z,
        alpha_test: MaybeUninit::new(it.alpha_test),
        alpha_dither: it.alpha_dither,
        targets: it.targets.map(|target| MaybeUninit::new(target.unwrap_or_default())),
        target_mask: u8::MAX,
        dual_source: it.dual_source,
        launch: it.launch,
        resolution_scaling: it.resolution_scaling,
        exact_floats: it.exact_floats,
        debug_names: it.debug_names,
    }
}

/// Sizes and scales of 1, and otherwise zeros.
#[unsafe(no_mangle)]
pub extern "C" fn hv_push_constants_default() -> PushConstants {
    PushConstants::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_is_the_recompilers() {
        assert_eq!(rust::ShaderState::try_from(&hv_shader_state_default()).ok(), Some(rust::ShaderState::default()));
    }
}
