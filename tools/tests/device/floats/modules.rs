//! What modules hold for devices whose float controls the test device lacks.

use heaviside_recompiler::{Compiler, Profile};
use heaviside_testkit::module::Module;
use heaviside_tools::replay::Validator;
use rspirv::dr::Operand;
use rspirv::spirv::{ExecutionMode, Op};
use rustc_apfloat::ieee::{Double, Half, Single};

use super::{arithmetic, conversions, functions, halves};
use crate::harness::{Snippet, empty_case};

fn builtin(name: &str) -> Profile {
    Profile::builtin(name).unwrap()
}

/// The valid module of a snippet that reads R0 to R5.
fn translate(code: &str, outputs: &[&str], profile: &Profile, exact_floats: bool) -> Module {
    let (snippet, rows) = (Snippet { exact_floats, ..Snippet::new(code, &super::INPUTS, outputs) }, [[0; 6]]);
    let mut case = empty_case();
    snippet.add_to(&mut case, &snippet.assemble(&rows).unwrap(), &rows);
    let spirv = &case.first_pipeline().translate(&mut Compiler::default(), profile).unwrap()[0].spirv;
    Validator::new(&profile.traits).unwrap().check(spirv).unwrap();
    Module::parse(spirv).unwrap()
}

/// What `code`, which writes R8, has in its function bodies over a program that only passes its inputs on, less casts.
fn cost(code: &str, profile: &Profile, exact_floats: bool) -> Vec<Op> {
    let operations = |code| {
        let module = translate(code, &["R0", "R1", "R2", "R3", "R4", "R5", "R8"], profile, exact_floats);
        let bodies = module.instructions().map(|it| it.class.opcode).skip_while(|&op| op != Op::Function);
        bodies.filter(|&op| op != Op::Bitcast).collect::<Vec<_>>()
    };
    let mut added = operations(code);
    for op in operations("MOV R8, R0") {
        added.remove(added.iter().position(|&other| other == op).unwrap());
    }
    added
}

#[test]
fn common_instructions_cost_one_operation_on_every_device() {
    for name in Profile::BUILTIN_NAMES {
        let code = "FFMA.FTZ R8, R0, R1, R2; FMUL.FTZ R8, R8, R3; FADD.FTZ R8, R8, R4; MUFU.RCP R8, R8";
        assert_eq!(cost(code, &builtin(name), false), [Op::ExtInst, Op::FMul, Op::FAdd, Op::FDiv], "{name}");
        for other in ["1.0", "RZ"] {
            let cost = cost(&format!("FSET.GT.FTZ.AND R8, R0, {other}, PT"), &builtin(name), false);
            assert!(matches!(cost[..], [_, Op::Select]), "{name}: {cost:?}");
        }
    }
}

#[test]
fn float_controls_follow_the_program_and_spare_it_all_code() {
    for (flush, mode) in [(".FTZ", ExecutionMode::DenormFlushToZero), ("", ExecutionMode::DenormPreserve)] {
        let code = format!("FADD{flush} R8, R0, R1; FSET.LT{flush}.AND R8, R8, R2, PT");
        let module = translate(&code, &["R8"], &builtin("radv"), false);
        assert!(module.instructions().any(|it| it.operands.contains(&Operand::ExecutionMode(mode))));
        assert_eq!(cost(&code, &builtin("radv"), true), [Op::FAdd, Op::FOrdLessThan, Op::Select]);
    }
}

#[test]
fn an_exact_multiply_add_uses_the_extension_where_there_is_one() {
    let mut profile = builtin("radv");
    (profile.traits.fused_multiply_add, profile.quirks.splits_multiply_add) = (true, true);
    assert_eq!(cost("FFMA.FTZ R8, R0, R1, R2", &profile, true), [Op::FmaKHR]);
}

#[test]
fn every_instruction_is_valid_with_denormal_modes() {
    for checks in [
        arithmetic::rounded::<Single>(),
        arithmetic::rounded::<Double>(),
        arithmetic::ordered::<Single>(),
        arithmetic::ordered::<Double>(),
        conversions::to_whole::<Single>(&[32, 64]),
        conversions::from_integers::<Half>(&[32]),
        halves::checks(),
        functions::checks(),
    ] {
        let (code, outputs) = checks.program();
        let outputs: Vec<&str> = outputs.iter().map(String::as_str).collect();
        for (name, exact_floats) in [("radv", false), ("radv", true), ("mali", false), ("intel", true)] {
            translate(&code, &outputs, &builtin(name), exact_floats);
        }
    }
}
