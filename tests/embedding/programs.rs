//! Which program a draw runs, and how little is done again when the guest changes one thing.

use std::sync::{Arc, Mutex};

use heaviside::recompiler::isa::assemble;
use heaviside::recompiler::{CompareOp, DepthMode, ErrorKind, Stage};
use heaviside::{Error, Replacement};

use crate::kit::console::FULL_SCREEN;
use crate::kit::{Rig, Setup, fragment, painting, shade, shade_bits, vertex};

#[test]
fn equal_code_at_another_address_shares_everything() {
    let mut rig = Rig::new(Setup::default());
    let [_, first] = rig.bind_both(&vertex(1), &fragment(2));
    let pipeline = rig.draw().pipeline();
    assert_eq!(rig.work_done(), [2, 2, 1]);
    rig.bind(&fragment(2));
    assert_eq!(rig.draw().pipeline(), pipeline);
    assert_eq!(rig.work_done(), [1, 0, 0]);
    rig.context.bind_program(Stage::Fragment, Some(first));
    rig.draw();
    assert_eq!(rig.work_done(), [0, 0, 0]);
}

#[test]
fn a_write_is_compared_before_anything_is_parsed() {
    let mut rig = Rig::new(Setup::default());
    let [_, program] = rig.bind_both(&vertex(1), &fragment(2));
    rig.draw();
    rig.done();

    rig.context.memory_written(program.address - 8, 8);
    rig.context.memory_written(program.address + 0x1000, u64::MAX);
    rig.draw();
    assert_eq!(rig.done().programs_rechecked, 0);

    rig.overwrite(program, &fragment(2));
    rig.draw();
    let done = rig.done();
    assert_eq!((done.programs_rechecked, done.programs_parsed), (1, 0));

    rig.overwrite(program, &fragment(3));
    rig.draw();
    assert_eq!(rig.work_done(), [1, 1, 1]);
    assert_eq!(rig.finish(), [[0, 0, 2, 1], [0, 0, 2, 1], [0, 0, 2, 1], [0, 0, 3, 1]]);
}

#[test]
fn another_thread_reports_a_write_to_a_program_that_is_not_bound() {
    let mut rig = Rig::new(Setup::default());
    let [_, program] = rig.bind_both(&vertex(1), &fragment(2));
    rig.draw();
    rig.bind(&fragment(5));
    rig.draw();
    rig.console.load(program.address, &fragment(3));
    let reporter = rig.context.write_reporter();
    // There are more reports than the reporter keeps apart.
    let report = move || (0..3000).for_each(|page| reporter.memory_written(program.address + 0x60 + (page << 32), 1));
    std::thread::spawn(report).join().unwrap();
    rig.context.bind_program(Stage::Fragment, Some(program));
    rig.draw();
    assert_eq!(rig.finish(), [[0, 0, 2, 1], [0, 0, 5, 1], [0, 0, 3, 1]]);
}

#[test]
fn a_write_reaches_a_bound_program_whose_address_was_forgotten() {
    let mut rig = Rig::new(Setup::with(|options| options.capacities.programs = 2));
    let program = rig.bind(&vertex(1));
    for mark in 1..=3 {
        rig.bind(&fragment(mark));
        rig.draw();
    }
    rig.overwrite(program, &vertex(9));
    assert_eq!(rig.pixel(), [0, 0, 3, 9]);
}

#[test]
fn a_changed_literal_never_meets_a_stale_shader() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &painting("MOV R0, c[0x1][0x4]"));
    for (unread, literal, work) in [(0, 10, [2, 2, 1]), (1, 10, [0, 0, 0]), (1, 20, [1, 1, 1]), (1, 10, [0, 0, 0])] {
        rig.bind_words(Stage::Fragment, 1, &[unread, shade_bits(literal)]);
        assert_eq!(rig.pixel(), [literal, 0, 0, 0]);
        assert_eq!(rig.work_done(), work);
    }
}

#[test]
fn a_changed_jump_table_never_meets_a_stale_shader() {
    let source = painting(&format!(
        "MOV R4, c[0x3][0x0]; IMNMX.U32 R4, R4, 1, PT; SHL R4, R4, 2; LDC R4, c[0x1][R4]; BRX R4, 0
        red: MOV32I R0, {0}; EXIT
        green: MOV32I R1, {0}; EXIT
        blue: MOV32I R2, {0}",
        shade(255)
    ));
    let assembly = assemble(&source).unwrap();
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &source);
    rig.bind_words(Stage::Fragment, 3, &[1]);
    assert!(
        matches!(rig.prepare(), Err(Error::Translation(error)) if matches!(error.kind, ErrorKind::UnreadableConstant(_)))
    );
    for table in [["red", "green"], ["red", "blue"], ["green", "red"]] {
        rig.bind_words(Stage::Fragment, 1, &table.map(|label| assembly.label(label).unwrap()));
        rig.draw();
    }
    assert_eq!(rig.finish(), [[0, 255, 0, 0], [0, 0, 255, 0], [255, 0, 0, 0]]);
}

#[test]
fn only_the_changed_half_of_a_vertex_program_is_parsed_again() {
    let mut rig = Rig::new(Setup::default());
    rig.bind(&fragment(0));
    let first_halves =
        [1, 2].map(|mark| rig.load(&format!("{FULL_SCREEN} MOV32I R0, {}; AST a[0x80], R0; EXIT", shade(mark))).1);
    let second_halves =
        [3, 4].map(|mark| rig.load(&format!(".stage vertex; MOV32I R0, {}; AST a[0x90], R0; EXIT", shade(mark))).1);
    for (a, b, parsed, combined) in [(0, 0, 3, 1), (1, 0, 1, 1), (1, 1, 1, 1), (0, 1, 0, 1), (0, 0, 0, 0), (1, 1, 0, 0)]
    {
        rig.context.bind_program(Stage::VertexA, Some(first_halves[a]));
        rig.context.bind_program(Stage::Vertex, Some(second_halves[b]));
        assert_eq!(rig.pixel(), [1 + a as u8, 0, 0, 3 + b as u8]);
        let done = rig.done();
        assert_eq!(
            (done.programs_parsed, done.programs_combined, done.modules_translated),
            (parsed, combined, parsed / 3 + combined)
        );
    }
    rig.context.bind_program(Stage::VertexA, None);
    rig.bind(&vertex(7));
    assert_eq!(rig.pixel(), [0, 0, 0, 7]);
}

#[test]
fn a_change_of_state_recompiles_only_the_stages_that_read_it() {
    let stages = Arc::new(Mutex::new(Vec::new()));
    let seen = stages.clone();
    let mut setup = Setup::minimal();
    setup.options.on_module = Some(Arc::new(move |translation| seen.lock().unwrap().push(translation.stage.stage)));
    let mut rig = Rig::new(setup);
    rig.bind_both(&vertex(100), &fragment(1));
    let mut translated_after = |change: fn(&mut Rig)| {
        change(&mut rig);
        rig.draw();
        std::mem::take(&mut *stages.lock().unwrap())
    };
    assert_eq!(translated_after(|_| {}), [Stage::Vertex, Stage::Fragment]);
    assert_eq!(
        translated_after(|rig| rig.context.shader_state_mut().alpha_test = CompareOp::Greater),
        [Stage::Fragment]
    );
    assert_eq!(translated_after(|rig| rig.context.push_constants_mut().alpha_reference = 0.5), []);
    assert_eq!(
        translated_after(|rig| rig.context.shader_state_mut().depth_mode = DepthMode::MinusOneToOne),
        [Stage::Vertex]
    );
    assert_eq!(
        translated_after(
            |rig| rig.context.shader_state_mut().tessellation.output = heaviside::recompiler::TessOutput::Lines
        ),
        []
    );
    assert_eq!(rig.work_done()[2], 3);
    assert_eq!(rig.finish()[..3], [[0, 0, 1, 100], [0, 0, 1, 100], [0; 4]]);
}

#[test]
fn a_bad_program_fails_its_draws_and_no_others() {
    let mut rig = Rig::new(Setup::for_discard());
    assert!(matches!(rig.prepare(), Err(Error::Invalid(_))));
    let [_, bad] = rig.bind_both(&vertex(1), &painting(".word 0xffffffffffffffff"));
    for _ in 0..3 {
        let Err(Error::Translation(error)) = rig.prepare() else { panic!("the draw did not fail") };
        assert_eq!((error.stage, error.kind), (Stage::Fragment, ErrorKind::UnknownInstruction));
    }
    assert_eq!(rig.done().programs_parsed, 2);

    rig.context.fixed_state_mut().raster.discard = true;
    assert_eq!(rig.pixel(), [0; 4]);
    rig.context.fixed_state_mut().raster.discard = false;
    assert!(rig.prepare().is_err());
    rig.overwrite(bad, &fragment(2));
    assert_eq!(rig.pixel(), [0, 0, 2, 1]);
}

#[test]
fn code_that_is_mapped_later_is_found() {
    let mut rig = Rig::new(Setup::default());
    let [_, program] = rig.bind_both(&vertex(1), &fragment(2));
    let code = rig.console.memory.remove(&program.address).unwrap();
    assert!(matches!(rig.prepare(), Err(Error::Translation(error)) if error.kind == ErrorKind::Truncated));
    rig.console.memory.insert(program.address, code);
    assert_eq!(rig.pixel(), [0, 0, 2, 1]);
}

#[test]
fn a_dumped_shader_can_be_replaced_by_its_hash() {
    let folder = tempfile::tempdir().unwrap();
    let mut rig = Rig::new(Setup::with(|options| options.dump_folder = Some(folder.path().join("shaders"))));
    // The hash and the contents of the one fragment file with this extension that has appeared, which is then removed.
    let take = |extension: &str| {
        let files = std::fs::read_dir(folder.path().join("shaders")).unwrap().map(|file| file.unwrap().path());
        let mut named = files.map(|path| (path.file_name().unwrap().to_str().unwrap().to_owned(), path));
        let (name, path) = named.find(|(name, _)| name.contains(".fragment.") && name.ends_with(extension)).unwrap();
        let contents = std::fs::read(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        (u64::from_str_radix(&name[..16], 16).unwrap(), contents)
    };
    rig.bind_both(&vertex(0), &fragment(9));
    rig.draw();
    let ((_, code), (_, spirv)) = (take(".bin"), take(".spv"));
    let spirv = spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    rig.bind(&fragment(1));
    rig.draw();
    let (hash, _) = take(".bin");

    for replacement in [Some(Replacement::Spirv(spirv)), None, Some(Replacement::Code(code.into())), None] {
        // SAFETY: the two programs differ only in a constant.
        unsafe { rig.manager.replace(hash, replacement) };
        rig.draw();
    }
    assert_eq!(rig.finish().iter().map(|pixel| pixel[2]).collect::<Vec<_>>(), [9, 1, 9, 1, 9, 1]);
}
