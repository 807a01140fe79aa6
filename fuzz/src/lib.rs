//! What the fuzz targets share: their first inputs, and their checks.

#[allow(dead_code, reason = "the command's tests use the rest")]
#[path = "../../tools/tests/command/files/mod.rs"]
pub mod files;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use heaviside_recompiler::{Bindings, CompiledStage, Compiler, Profile, StageInput};
use heaviside_testkit::module::Module;
use heaviside_tools::formats::{Hints, Pipeline, Reader, Source};
use heaviside_tools::replay::Validator;

const SAMPLE_SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/sample.jsonl.gz");

/// Puts a target's first inputs where `cargo fuzz run` looks for them.
pub fn seed(target: &str, inputs: impl IntoIterator<Item = Vec<u8>>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    std::fs::create_dir_all(&folder).unwrap();
    for (number, input) in inputs.into_iter().enumerate() {
        std::fs::write(folder.join(format!("seed{number}")), input).unwrap();
    }
}

/// Panics unless each module passes `spirv-val` and keeps the rules that it doesn't know of.
pub fn assert_valid(stages: &[CompiledStage], profile: &Profile) {
    thread_local!(static VALIDATORS: RefCell<HashMap<(u32, bool), Validator>> = RefCell::default());
    VALIDATORS.with_borrow_mut(|validators| {
        let traits = &profile.traits;
        let key = (traits.spirv as u32, traits.variable_offsets);
        let validator = validators.entry(key).or_insert_with(|| Validator::new(traits).unwrap());
        for stage in stages {
            validator.check(&stage.spirv).unwrap_or_else(|error| panic!("{error:#}"));
            Module::parse(&stage.spirv).and_then(|module| module.check(profile)).unwrap();
        }
    });
}

/// Reads the pipelines of a file, and translates the first few: their state is the file's too.
pub fn read_and_translate(source: Source) {
    let pipelines = Reader::new(source, &Hints::default()).into_iter().flatten().take(64).flatten();
    let (compiler, profile) = (&mut Compiler::new(), Profile::builtin("nvidia").unwrap());
    for (_, pipeline) in pipelines.enumerate().filter(|(index, _)| *index < 2) {
        translate(compiler, &pipeline, &profile).into_iter().for_each(|stages| assert_valid(&stages, &profile));
    }
}

fn translate(compiler: &mut Compiler, pipeline: &Pipeline, profile: &Profile) -> Option<Vec<CompiledStage>> {
    let mut parsed = Vec::new();
    for mut guest in &pipeline.programs {
        let program = compiler.parse(guest.stage, &mut guest).ok()?;
        let facts: Vec<_> = program.textures().iter().map(|texture| guest.facts(texture).unwrap_or_default()).collect();
        parsed.push((program, facts));
    }
    let inputs: Vec<_> = parsed.iter().map(|(program, textures)| StageInput { program, textures }).collect();
    compiler.compile(&inputs, &pipeline.state, profile, &mut Bindings::single_set()).ok()
}
