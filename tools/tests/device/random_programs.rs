//! Random assembled programs: they translate to valid modules, and give the right results however they are translated.

use anyhow::{Context, Error, Result, bail};
use heaviside_recompiler::{Compiler, ErrorKind, Profile, Stage};
use heaviside_testkit::module::Module;
use heaviside_testkit::pipeline::{GuestCode, Surroundings, random_programs};
use heaviside_testkit::program::{FLOAT_ROWS, Mix, Program, ROW_WORDS};
use heaviside_testkit::{Random, for_each_seed};
use heaviside_tools::replay::Validator;
use heaviside_tools::suite::{Bytes, Step};

use crate::harness::{Host, bytes, empty_case, guest_code, report, words};

/// More than a warp, and not a whole number of them.
const THREADS: usize = 40;
const ROWS: u64 = 0x12_3456_7800;

type Rows = Vec<[u32; ROW_WORDS]>;

/// With `known_literals` the recompiler folds what comes from `c[1]`, and otherwise the device computes with it.
fn run(program: &Program, rows: &Rows, host: Host, known_literals: bool) -> Result<Rows> {
    let (assembly, mut case) = (program.assemble(), empty_case());
    let mut code = guest_code(&assembly);
    (code.local_size, code.local_bytes, code.shared_bytes) =
        (Some([rows.len() as u32, 1, 1]), 32, rows.len() as u32 * 64);
    case.programs.insert(Stage::Compute, code);
    case.compiler = if known_literals { "nvn" } else { "" }.into();
    let descriptor = [&[0; 0x310 / 4][..], &[ROWS as u32, (ROWS >> 32) as u32, size_of_val(&rows[..]) as u32]].concat();
    let floats: Vec<u32> = FLOAT_ROWS.as_flattened().iter().map(|float| float.to_bits()).collect();
    case.steps = vec![
        Step::Cbuf { stage: Stage::Compute, index: 0, data: bytes(&descriptor) },
        Step::Cbuf { stage: Stage::Compute, index: 1, data: Bytes(program.literals(&assembly)) },
        Step::Cbuf { stage: Stage::Compute, index: 3, data: bytes(&floats) },
        Step::Memory { address: ROWS, data: bytes(rows.as_flattened()) },
        Step::Dispatch { groups: [1; 3] },
    ];
    Ok(words(&host.run(&case)?.memory[&ROWS]).as_chunks().0.to_vec())
}

/// Runs a program without optimisations, and with them under some profile, against the interpreter or else each other.
fn compare(seed: u64, mix: Mix) -> Result<(), String> {
    let random = &mut Random::new(seed);
    let rows: Rows = (0..THREADS).map(|_| std::array::from_fn(|_| random.word())).collect();
    let other = Host::named(if random.one_in(2) { "device" } else { random.pick(&Profile::BUILTIN_NAMES) });
    let check = |program: &Program| {
        let mut wanted = (mix != Mix::Integers).then(|| rows.clone());
        wanted.iter_mut().for_each(|rows| program.interpret(rows));
        for host in [Host { optimize: false, ..Host::DEVICE }, other] {
            let got = run(program, &rows, host, host.optimize).with_context(|| format!("{host:?}"))?;
            let wanted = wanted.get_or_insert_with(|| got.clone());
            if let Some(row) = (0..THREADS).find(|&row| got[row] != wanted[row]) {
                bail!(
                    "{host:?}: thread {row}\nfrom   {:x?}\ngot    {:x?}\nwanted {:x?}",
                    rows[row],
                    got[row],
                    wanted[row]
                );
            }
        }
        Ok(())
    };
    let statements = random.within(4..if mix == Mix::Warps { 16 } else { 60 });
    report(Program::random(random, Stage::Compute, mix, statements), |program, fails| program.shrunk(fails), check)
}

#[test]
fn wild_control_flow_agrees_with_the_interpreter() {
    for_each_seed(30, |seed| compare(seed, Mix::Modelled));
}

#[test]
fn lanes_meet_where_the_interpreter_has_them_meet() {
    for_each_seed(15, |seed| compare(seed, Mix::Warps));
}

#[test]
fn any_integer_instruction_is_the_same_folded_and_on_every_profile() {
    for_each_seed(30, |seed| compare(seed, Mix::Integers));
}

/// Gives the number of modules, which is 0 where the pipeline is rightly refused.
fn validate(
    surroundings: &Surroundings,
    programs: &[Program],
    damage: Option<u64>,
    validator: &Validator,
) -> Result<usize> {
    let mut guest: Vec<GuestCode> = programs.iter().map(GuestCode::from).collect();
    if let Some(random) = &mut damage.map(Random::new) {
        let index = random.below(guest.len() as u32) as usize;
        guest[index].damage(random);
    }
    let translated = std::panic::catch_unwind(|| surroundings.translate(&mut Compiler::new(), &guest));
    match translated.ok().context("it panicked")? {
        Ok(stages) => stages
            .iter()
            .try_for_each(|stage| {
                validator.check(&stage.spirv)?;
                Module::parse(&stage.spirv).and_then(|module| module.check(&surroundings.profile)).map_err(Error::msg)
            })
            .map(|()| stages.len()),
        Err(_) if damage.is_some() => Ok(0),
        // The state is random too, and need not suit the device or the programs.
        Err(error) if matches!(error.kind, ErrorKind::MissingTrait(_)) || error.address.is_none() => Ok(0),
        Err(error) => Err(error.into()),
    }
}

#[test]
fn any_pipeline_is_valid_under_any_profile() {
    let (mut pipelines, mut modules) = (0, 0);
    for_each_seed(100, |seed| {
        let random = &mut Random::new(seed);
        let (surroundings, mut programs) = (Surroundings::random(random), random_programs(random, 24));
        let (validator, damage) =
            (Validator::new(&surroundings.profile.traits).unwrap(), random.one_in(3).then_some(seed));
        if let Ok(valid) = validate(&surroundings, &programs, damage, &validator) {
            (pipelines, modules) = (pipelines + 1, modules + valid);
            return Ok(());
        }
        for index in 0..programs.len() {
            programs[index] = programs[index].clone().shrunk(|smaller| {
                let mut programs = programs.clone();
                programs[index] = smaller.clone();
                validate(&surroundings, &programs, damage, &validator).is_err()
            });
        }
        let listing: String = programs.iter().map(Program::to_string).collect();
        validate(&surroundings, &programs, damage, &validator)
            .map(drop)
            .map_err(|error| format!("{error:#}\n{listing}"))
    });
    eprintln!("\n{modules} valid modules of {pipelines} pipelines");
    assert!(modules >= pipelines / 2, "too many pipelines are refused");
}
