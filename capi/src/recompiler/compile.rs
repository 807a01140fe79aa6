//! Compiling the programs of a pipeline.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use heaviside_recompiler::{self as rust, BindingPoint, Bindings, CompiledStage, DescriptorKind, Stage};

use super::profile::Profile;
use super::program::{Compiler, Program};
use super::reflection::{Module, Resource, Tables};
use super::state::ShaderState;
use super::texture::TextureFacts;
use crate::arguments::{create, give, required, slice};
use crate::failure::{Failure, Outcome, Status, destroy, with};

/// A program to compile, with the facts of its textures.
#[repr(C)]
pub struct StageInput<'a> {
    /// The program.
    pub program: Option<&'a Program>,
    /// The facts for each of `HvProgramInfo.textures`. Those left out are unknown.
    pub textures: *const TextureFacts,
    /// How many there are.
    pub texture_count: usize,
}

/// A pipeline to compile.
#[repr(C)]
pub struct CompileInfo<'a> {
    /// The programs in pipeline order, or a compute program alone. A VertexA program is combined with the next.
    pub stages: *const StageInput<'a>,
    /// How many there are.
    pub stage_count: usize,
    /// The state around them.
    pub state: Option<&'a ShaderState>,
    /// The device.
    pub profile: Option<&'a Profile>,
    /// The emulator's own numbering, which is asked once for each descriptor of each stage. If it is null, all stages
    /// number on through set 0, and the pools are in set 2.
    pub number: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            stage: Stage,
            kind: DescriptorKind,
            resource: *const Resource,
        ) -> BindingPoint,
    >,
    /// What `number` gets.
    pub user: *mut c_void,
    /// Without `number`: whether the fragment stage has set 1 to itself, as pipeline libraries want.
    pub split_sets: bool,
}

/// The modules of a pipeline, in pipeline order. They may include a stage that stands in for a missing trait.
pub struct Modules(Vec<(Tables, CompiledStage)>);

/// Compiles the programs of a pipeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_compile(
    compiler: Option<&mut Compiler>,
    info: Option<&CompileInfo>,
    out: Option<&mut MaybeUninit<Option<Box<Modules>>>>,
) -> Status {
    create(out, || {
        let &CompileInfo { stages, stage_count, state, profile, number, user, split_sets } = required!(info);
        let input = |&StageInput { program, textures, texture_count }| -> Outcome<(_, Vec<_>)> {
            // SAFETY: the pointer comes with its count.
            let facts = unsafe { slice(textures, texture_count, "textures") }?.iter().map(|&facts| facts.try_into());
            Ok((&required!(program).parsed, facts.collect::<Outcome<_>>()?))
        };
        // SAFETY: as above.
        let inputs = unsafe { slice(stages, stage_count, "stages") }?.iter().map(input).collect::<Outcome<Vec<_>>>()?;
        let inputs: Vec<_> = inputs.iter().map(|(program, textures)| rust::StageInput { program, textures }).collect();

        let mut number = number.map(|it| {
            // SAFETY: the callback comes with its `user`.
            move |stage, kind, resource: &rust::Resource| unsafe { it(user, stage, kind, &(*resource).into()) }
        });
        let mut bindings = match &mut number {
            Some(number) => Bindings::custom(number),
            None if split_sets => Bindings::split_sets(),
            None => Bindings::single_set(),
        };
        let stages = required!(compiler).0.compile(
            &inputs,
            &required!(state).try_into()?,
            &required!(profile).0,
            &mut bindings,
        )?;
        if stages.iter().any(|stage| stage.reflection.pass.is_some()) {
            let why = "on this profile the first stages must run in compute, which only the graphics context arranges";
            return Err(Failure::new(Status::Unsupported, why));
        }
        Ok(Modules(stages.into_iter().map(|stage| (Tables::new(&stage.reflection), stage)).collect()))
    })
}

/// How many modules there are.
#[unsafe(no_mangle)]
pub extern "C" fn hv_modules_count(modules: Option<&Modules>) -> usize {
    with(modules, |modules| modules.0.len())
}

/// Gives one module. Its pointers last as long as `modules`.
#[unsafe(no_mangle)]
pub extern "C" fn hv_modules_get(
    modules: Option<&Modules>,
    index: usize,
    out: Option<&mut MaybeUninit<Module>>,
) -> Status {
    give(out, || {
        let found = required!(modules).0.get(index).map(|(tables, stage)| tables.module(stage));
        found.ok_or_else(|| Failure::argument(format_args!("there is no module {index}")))
    })
}

/// Destroys modules.
#[unsafe(no_mangle)]
pub extern "C" fn hv_modules_destroy(modules: Option<Box<Modules>>) {
    destroy(modules);
}
