//! An error names the stage, the address, the instruction and the cause.

use heaviside_recompiler::{
    Bindings, Compiler, Error, ErrorKind, Launch, Profile, ShaderState, SliceEnvironment, Stage, StageInput, isa,
};

/// Translates programs for `minimal`, and gives the error.
fn error(programs: &[(Stage, &[u8])], state: &ShaderState) -> Error {
    let mut compiler = Compiler::new();
    let parsed = programs.iter().map(|(stage, code)| compiler.parse(*stage, &mut SliceEnvironment::new(code)));
    let compiled = parsed.collect::<Result<Vec<_>, _>>().and_then(|programs| {
        let inputs: Vec<_> = programs.iter().map(|program| StageInput { program, textures: &[] }).collect();
        compiler.compile(&inputs, state, &Profile::builtin("minimal").unwrap(), &mut Bindings::single_set())
    });
    compiled.unwrap_err()
}

fn code(text: &str) -> Vec<u8> {
    isa::assemble(text).unwrap().code
}

#[test]
fn the_instruction_at_fault_is_named() {
    for (stage, text, cause) in [
        ("fragment", "here: .word 0xffffffffffffffff", "unknown instruction"),
        ("vertex", "here: IPA.PASS R0, a[0x80]", "this stage cannot run this instruction"),
        ("fragment", "here: LDS R0, [0]", "this stage cannot run this instruction"),
        ("geometry", "here: SYNC", "nothing on the control stack"),
        ("tess_eval", "SSY end; here: BRK", "nothing on the control stack"),
        ("compute", "here: BRA -0x100", "a branch leads before the code"),
        ("compute", "here: BRA 0x14", "between two instructions"),
        ("compute", "LDL R0, [0]; here: BRX R0, 0", "without a bounded table"),
        ("vertex_a", "here: BRA c[4][8]", "c[0x4][0x8], which could not be read"),
        ("compute", "again: NOP; here: CAL again", "recursion"),
        ("tess_control", "here: BPT 0", "a breakpoint"),
        ("compute", "here: TEX.ARRAY_3D R0, R0, R0, 0, 1", "no such form"),
        ("compute", "LDC R0, c[0][0]; here: STG [R1], R0", "needs the trait `address_table`"),
    ] {
        let assembly = isa::assemble(&format!(".stage {stage}; NOP; NOP; NOP; {text}; end: EXIT")).unwrap();
        let (address, state) = (assembly.label("here").unwrap(), ShaderState::default());
        let word = u64::from_le_bytes(*assembly.code[address as usize..].first_chunk().unwrap());
        let message = error(&[(assembly.stage, &assembly.code)], &state).to_string();
        let place = format!("{stage} program at {address:#x} ({word:016x}): ");
        assert!(message.starts_with(&place) && message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn code_that_is_cut_anywhere_is_truncated_there() {
    let code = code(".stage vertex; NOP; NOP; NOP; NOP; NOP; EXIT");
    for length in 0..code.len() {
        let error = error(&[(Stage::Vertex, &code[..length])], &ShaderState::default());
        let missing = error.address.unwrap() as usize + 8;
        assert!(
            error.kind == ErrorKind::Truncated && (length + 1..=length + 16).contains(&missing),
            "{length}: {error}"
        );
    }
}

#[test]
fn a_header_must_be_of_its_stage() {
    let error = error(&[(Stage::Vertex, &code(".stage fragment; EXIT"))], &ShaderState::default());
    assert!(matches!(error, Error { stage: Stage::Vertex, address: Some(0), kind: ErrorKind::BadHeader(_), .. }));
}

#[test]
fn a_fault_in_the_first_half_of_a_vertex_program_is_its_own() {
    let halves = [code(".stage vertex_a; LDG.E R0, [RZ]; AST a[0x80], R0; EXIT"), code(".stage vertex; EXIT")];
    let error = error(&[(Stage::VertexA, &halves[0]), (Stage::Vertex, &halves[1])], &ShaderState::default());
    assert_eq!((error.stage, error.address), (Stage::VertexA, Some(0x58)));
}

#[test]
fn stages_must_come_in_order() {
    let programs = [code(".stage fragment; EXIT"), code(".stage vertex; EXIT")];
    let error = error(&[(Stage::Fragment, &programs[0]), (Stage::Vertex, &programs[1])], &ShaderState::default());
    assert!(error.to_string().contains("must come in order"), "{error}");
}

#[test]
fn local_memory_has_a_limit() {
    let state = ShaderState { launch: Launch { local_bytes: u32::MAX, ..Launch::default() }, ..ShaderState::default() };
    let error = error(&[(Stage::Compute, &code("STL [0], R0; EXIT"))], &state);
    assert!(error.to_string().ends_with("more than 524288 bytes of local memory"), "{error}");
}

#[test]
fn a_workgroup_past_the_device_names_the_limit() {
    let (mut compiler, mut profile) = (Compiler::new(), Profile::default());
    profile.traits.limits.workgroup_threads = 256;
    let program = &compiler.parse(Stage::Compute, &mut SliceEnvironment::new(&code("EXIT"))).unwrap();
    let [fits, too_large] = [16, 17].map(|rows| {
        let state =
            ShaderState { launch: Launch { local_size: [16, rows, 1], ..Launch::default() }, ..ShaderState::default() };
        compiler.compile(&[StageInput { program, textures: &[] }], &state, &profile, &mut Bindings::single_set())
    });
    assert!(fits.is_ok());
    assert!(too_large.unwrap_err().to_string().contains("limits.workgroup_threads"));
}

#[test]
fn sizes_that_the_console_lacks_are_refused() {
    let deep = ShaderState { launch: Launch { local_size: [1, 1, 65], ..Launch::default() }, ..ShaderState::default() };
    for (stage, text, cause) in [
        (Stage::Compute, "EXIT", "at most 64 threads deep"),
        (Stage::Geometry, ".stage geometry; .threads_per_primitive 33; EXIT", "at most 32 invocations"),
        (Stage::Geometry, ".stage geometry; .max_output_vertices 1025; EXIT", "at most 1024 vertices"),
    ] {
        let error = error(&[(stage, &code(text))], &deep);
        assert!(error.to_string().contains(cause), "{error}");
    }
}
