//! A translation leaves nothing behind, and depends on nothing that came before.

use heaviside_recompiler::{Compiler, Conventions, SliceEnvironment, Stage, isa};
use heaviside_testkit::pipeline::{GuestCode, Surroundings, random_programs};
use heaviside_testkit::program::{Mix, Program};
use heaviside_testkit::{Random, for_each_seed, heap};

#[test]
fn memory_stays_flat_over_100_000_parses() {
    let text =
        "LDC.64 R2, c[0][0x310]; top: TEX.2D.LZ R0, R0, RZ, 8, 1; @P0 BRA top; MOV32I R1, 0; STG.E.64 [R2], R0; EXIT";
    let (mut code, mut compiler) = (isa::assemble(text).unwrap().code, Compiler::new());
    let mut parse = |number: u32| {
        // Each program differs from the others, in MOV32I's immediate.
        code[43..46].copy_from_slice(&number.to_le_bytes()[..3]);
        let environment =
            &mut SliceEnvironment { conventions: Conventions::nvn(Stage::Compute), ..SliceEnvironment::new(&code) };
        compiler.parse(Stage::Compute, environment).unwrap()
    };
    let first = parse(1).heap_bytes();
    let before = heap::bytes_held();
    let kept = parse(2);
    assert!(heap::bytes_held() - before >= first as i64);
    drop(kept);
    (3..=100_000).for_each(|number| drop(parse(number)));
    assert_eq!(heap::bytes_held(), before);
}

#[test]
fn a_used_compiler_gives_what_a_new_one_does_even_after_a_failure() {
    let (mut used, mut failures) = (Compiler::new(), 0);
    for_each_seed(200, |seed| {
        let random = &mut Random::new(seed);
        let surroundings = Surroundings::random(random);
        let mut guest: Vec<GuestCode> = random_programs(random, 20).iter().map(GuestCode::from).collect();
        if random.one_in(2) {
            guest.iter_mut().for_each(|guest| guest.damage(random));
        }
        let result = surroundings.translate(&mut used, &guest);
        failures += usize::from(result.is_err());
        if result == surroundings.translate(&mut Compiler::new(), &guest) { Ok(()) } else { Err("they differ".into()) }
    });
    assert!(failures > 0);
}

#[test]
fn a_comparison_of_an_earlier_program_is_not_taken_for_a_flag_in_a_branch() {
    let listing = |compiler: &mut Compiler, middle: &str| {
        let text = format!("S2R R0, SR_TID.X; {middle} ISETP.EQ P0, PT, R0, RZ, PT; @P0 STS [RZ], R0; EXIT");
        let code = isa::assemble(&text).unwrap().code;
        compiler.parse(Stage::Compute, &mut SliceEnvironment::new(&code)).unwrap().ir_listing()
    };
    let branch = "ISETP.LT P1, PT, R0, 5, PT; @P1 BRA past; IADD RZ.CC, R0, RZ; STS [R0], R0; past:";
    // With one of these lengths, the comparison gets the number that the zero flag has in the branch.
    for length in 0..12 {
        let mut used = Compiler::new();
        listing(&mut used, &"IADD R1, R1, R0;".repeat(length));
        assert_eq!(listing(&mut used, branch), listing(&mut Compiler::new(), branch));
    }
}

#[test]
fn what_a_program_recorded_parses_to_the_same_program() {
    for_each_seed(30, |seed| {
        let guest = GuestCode::from(&Program::random(&mut Random::new(seed), Stage::Fragment, Mix::Anything, 30));
        let parse = |code: &[u8]| {
            let environment =
                &mut SliceEnvironment { constant_buffers: &[&[], &guest.literals], ..SliceEnvironment::new(code) };
            Compiler::new().parse(Stage::Fragment, environment).map_err(|error| error.to_string())
        };
        let program = parse(&guest.code)?;
        let recorded: Vec<u8> = program.code().iter().flat_map(|word| word.to_le_bytes()).collect();
        assert_eq!(parse(&recorded)?.ir_listing(), program.ir_listing());
        parse(&recorded[..recorded.len() - 8]).map_or(Ok(()), |_| Err("its extent is too long".into()))
    });
}
