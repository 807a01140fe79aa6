//! Which stages the programs of a pipeline take on a device.

use crate::lower::routed_stage;
use crate::prepass::Prepass;
use crate::{Compiler, Profile, Program, ShaderState, StageState};

/// One module of a pipeline, for [`Compiler::compile_stage`].
#[derive(Debug)]
pub struct LinkedStage {
    /// Its program.
    pub source: StageSource,
    /// What else its SPIR-V depends on.
    pub state: StageState,
}

/// Where the program of a [`LinkedStage`] comes from.
#[derive(Debug)]
pub enum StageSource {
    /// It is the guest's, at this index among those that were linked.
    Guest(usize),
    /// The device needs it besides those. It has no textures, and equal states come with equal programs.
    Generated(Box<Program>),
}

impl StageSource {
    /// The program, given those that were linked.
    pub fn program<'a>(&'a self, programs: &[&'a Program]) -> &'a Program {
        match self {
            Self::Guest(index) => programs[*index],
            Self::Generated(program) => program,
        }
    }
}

impl Compiler {
    /// The modules that `programs` take on a device, in the order that they run. The programs are in pipeline order,
    /// with VertexA combined.
    ///
    /// That is one for each, unless the device needs more: the vertex program that draws the result of a
    /// [prepass](crate::prepass), or a geometry program to set the layer or the viewport.
    pub fn link(&mut self, programs: &[&Program], state: &ShaderState, profile: &Profile) -> Vec<LinkedStage> {
        let guest =
            |index| LinkedStage { source: StageSource::Guest(index), state: StageState::new(programs, index, state) };
        let prepass = Prepass::new(programs, state, profile);
        if prepass.is_none() && routed_stage(programs, profile).is_none() {
            return (0..programs.len()).map(guest).collect();
        }

        let passes = prepass.as_ref().map_or(0, Prepass::passes);
        let pass = |index| LinkedStage {
            source: StageSource::Guest(index),
            state: StageState::of_pass(programs, index, state),
        };
        let mut sources: Vec<_> = (passes..programs.len()).map(StageSource::Guest).collect();
        if let Some(prepass) = &prepass {
            sources.insert(0, StageSource::Generated(Box::new(prepass.redraw())));
        }
        let drawing: Vec<_> = sources.iter().map(|source| source.program(programs)).collect();
        if let Some((index, router)) = routed_stage(&drawing, profile).zip(self.router()) {
            sources.insert(index + 1, StageSource::Generated(Box::new(router)));
        }
        let drawing: Vec<_> = sources.iter().map(|source| source.program(programs)).collect();
        let states: Vec<_> = (0..drawing.len())
            .map(|index| match &prepass {
                Some(prepass) => prepass.drawing_state(&drawing, index),
                None => StageState::new(&drawing, index, state),
            })
            .collect();
        let drawing = sources.into_iter().zip(states).map(|(source, state)| LinkedStage { source, state });
        (0..passes).map(pass).chain(drawing).collect()
    }
}
