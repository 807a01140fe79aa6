//! A game made of a suite's programs: the pipelines that it meets, and its answers.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use ash::vk;
use heaviside::recompiler::{CompareOp, ShaderState, Stage, TextureFacts};
use heaviside::{BlendEquation, ConstantBuffer, FixedState, GraphicsContext, Guest, GuestProgram, VertexAttribute};
use heaviside_tools::suite::FirstPipeline;
use xxhash_rust::xxh3::xxh3_64;

pub const STAGES: [Stage; 2] = [Stage::Vertex, Stage::Fragment];

/// A pipeline that the game meets. It has no fragment program in a depth-only pass.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Arrival {
    /// The cases that the vertex and the fragment program come from.
    cases: [Option<usize>; 2],
    pub state: ShaderState,
    pub fixed: FixedState,
}

impl Arrival {
    pub fn stages(&self) -> impl Iterator<Item = (Stage, usize)> {
        STAGES.into_iter().zip(self.cases).filter_map(|(stage, case)| Some((stage, case?)))
    }
}

/// Each case comes into play in turn, and those that are in play return in other pairings and states.
pub fn arrivals(scenes: &[FirstPipeline], count: usize) -> Vec<Arrival> {
    let mut draws = 0u64;
    let mut below = |limit: usize| {
        draws += 1;
        xxh3_64(&draws.to_le_bytes()) as usize % limit
    };
    let (mut seen, mut arrivals) = (HashSet::new(), Vec::new());
    for _ in 0..count * 100 {
        let in_play = 1 + arrivals.len() * scenes.len() / count;
        let material = if below(4) == 0 { in_play - 1 } else { below(in_play) };
        // Meshes that are skinned or instanced have other vertex programs with the same outputs.
        let outputs = |case: usize| scenes[case].case.programs[&Stage::Vertex].code.get(50..80);
        let meshes: Vec<_> = (0..in_play).filter(|&case| outputs(case) == outputs(material)).collect();
        let mesh = if below(2) == 0 { material } else { meshes[below(meshes.len())] };
        let arrival = vary(scenes, mesh, material, &mut below);
        if seen.insert(arrival.clone()) {
            arrivals.push(arrival);
        }
        if arrivals.len() == count {
            break;
        }
    }
    arrivals
}

fn vary(scenes: &[FirstPipeline], mesh: usize, material: usize, below: &mut impl FnMut(usize) -> usize) -> Arrival {
    use vk::{BlendFactor as Factor, Format};
    let (mut state, mut fixed) = (scenes[material].state.clone(), FixedState::default());
    let padding = [0, 0, 16][below(3)];
    for attribute in scenes[mesh].draw.iter().flat_map(|draw| &draw.attributes) {
        let location = usize::from(attribute.location);
        fixed.vertex_input.attributes[location] =
            VertexAttribute { format: attribute.format.vk, offset: padding, binding: attribute.location };
        fixed.vertex_input.bindings[location].per_instance = attribute.per_instance;
    }
    fixed.targets.depth_stencil = [Format::D32_SFLOAT, Format::D32_SFLOAT, Format::D16_UNORM][below(3)];
    let is_depth_only = below(8) == 0;
    if is_depth_only {
        state = ShaderState::default();
    } else {
        let colors = scenes[material].case.target.iter().flat_map(|target| &target.colors);
        fixed.targets.colors.iter_mut().zip(colors).for_each(|(format, given)| *format = given.vk);
        if state.targets[0] == Some(Default::default()) {
            let formats = [Format::R8G8B8A8_SRGB, Format::R16G16B16A16_SFLOAT, Format::B10G11R11_UFLOAT_PACK32];
            fixed.targets.colors[0] = formats[below(3)];
            if let Some(&destination) = [Factor::ONE_MINUS_SRC_ALPHA, Factor::ONE].get(below(4)) {
                let color = BlendEquation { source: Factor::SRC_ALPHA, destination, op: vk::BlendOp::ADD };
                (fixed.blend.targets[0].enable, fixed.blend.targets[0].color) = (true, color);
            } else if below(8) == 0 {
                state.alpha_test = CompareOp::Greater;
            }
        }
    }
    fixed.derive(&mut state);
    Arrival { cases: [Some(mesh), (!is_depth_only).then_some(material)], state, fixed }
}

/// Each program has 4 GiB to itself, and textures are those of the fragment program's case.
pub struct Game<'a> {
    scenes: &'a [FirstPipeline<'a>],
    textures: BTreeMap<u32, TextureFacts>,
}

impl<'a> Game<'a> {
    pub fn new(scenes: &'a [FirstPipeline<'a>]) -> Self {
        Self { scenes, textures: BTreeMap::new() }
    }

    fn address(case: usize, stage: Stage) -> u64 {
        (case as u64) << 33 | u64::from(stage == Stage::Fragment) << 32
    }

    pub fn bind(&mut self, context: &mut GraphicsContext, arrival: &Arrival) -> Result<()> {
        context.bind_program(Stage::Fragment, None);
        for (stage, case) in arrival.stages() {
            let environment = self.scenes[case].environment(stage);
            context.bind_program(stage, Some(GuestProgram::new(Self::address(case, stage), environment.conventions)));
            for (slot, bytes) in (0..).zip(environment.constant_buffers) {
                context.bind_constant_buffer(stage, slot, ConstantBuffer::Bytes(bytes))?;
            }
            self.textures = self.scenes[case].case.textures.iter().map(|it| (it.id, it.facts())).collect();
        }
        context.textures_changed();
        (*context.shader_state_mut(), *context.fixed_state_mut()) = (arrival.state.clone(), arrival.fixed);
        Ok(())
    }
}

impl Guest for Game<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let code = &self.scenes[(address >> 33) as usize].case.programs[&STAGES[(address >> 32 & 1) as usize]].code;
        let source = code.get(address as u32 as usize..).and_then(|rest| rest.get(..bytes.len()));
        source.map(|source| bytes.copy_from_slice(source)).is_some()
    }

    fn texture_facts(&mut self, handle: u32) -> Option<TextureFacts> {
        self.textures.get(&(handle & 0xf_ffff)).copied()
    }
}
