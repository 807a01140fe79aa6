//! Programs that take NVIDIA's fragment lock, and barriers that not every thread reaches.

use std::sync::{Arc, Mutex};

use heaviside::BufferRange;
use heaviside::ash::vk;
use heaviside::recompiler::{CompiledStage, Launch, Stage};
use heaviside_testkit::module::Module;
use rspirv::spirv::Op;

use crate::kit::console::FULL_SCREEN;
use crate::kit::images::{OWN_PIXEL, Shape, grid};
use crate::kit::{Rig, Setup, bytes_of};

/// Routines that work as the compiler's do. `ticket` leaves the counter's address in R20 and R21, the step in R22 and
/// the fragment's turn in R23.
const ROUTINES: &str = "
ticket:
    S2R R24, SR_AFFINITY; S2R R25, SR_ORDERING_TICKET
    SHR.U32 R23, R25, 16; LOP32I.AND R22, R25, 0xfe00; IADD32I R22, R22, 0x200
    LOP32I.AND R24, R24, 0xff; LOP32I.AND R25, R25, 0xff; ISCADD R24, R24, R25, 8
    ISCADD R20.CC, R24, c[0x0][0x650], 2; IADD.X R21, RZ, c[0x0][0x654]
    RET
is_live:
    S2R R24, SR_THREAD_KILL; ISETP.EQ.U32.AND P5, PT, R24, RZ, PT; VOTE.ANY R24, PT, P5
    FLO.U32 R24, R24; S2R R25, SR_LANEID; ISETP.EQ.U32.AND P5, PT, R24, R25, PT
    RET
lock:
    CAL is_live; @!P5 RET
    LDG.E.CG R24, [R20]; SHR.U32 R24, R24, 16; ISETP.EQ.U32.AND P5, PT, R24, R23, PT; @P5 RET
poll:
    LDG.E.CG R24, [R20]; SHR.U32 R24, R24, 16; ISETP.EQ.U32.AND P5, PT, R24, R23, PT; @!P5 BRA poll
    RET
unlock:
    CAL is_live; @!P5 RET
    MEMBAR.VC
    VOTE.ALL R24, PT, PT; POPC R24, R24; IMUL R24, R24, R22; RED.E.ADD [R20], R24
    RET
";

/// Appends the primitive's number, as a digit, to the pixel's word.
const APPEND: &str =
    "SULD.P.2D R0, [R4], 0x8, 0x1; IPA.CONSTANT R1, a[0x80]; ISCADD R0, R0, R1, 4; SUST.P.2D [R4], R0, 0x8, 0x1";

/// A rig that keeps the last module that it translates.
fn watched(mut setup: Setup) -> (Rig, Arc<Mutex<Option<CompiledStage>>>) {
    let last = Arc::new(Mutex::new(None));
    let seen = last.clone();
    setup.options.on_module = Some(Arc::new(move |module| *seen.lock().unwrap() = Some(module.stage.clone())));
    (Rig::new(setup), last)
}

/// The operations of these kinds in a module, each with the number of constructs around it.
fn nesting(stage: &CompiledStage, kinds: &[Op]) -> Vec<(Op, usize)> {
    let (module, mut merges, mut found) = (Module::parse(&stage.spirv).unwrap(), Vec::new(), Vec::new());
    for instruction in module.instructions() {
        match instruction.class.opcode {
            Op::SelectionMerge | Op::LoopMerge => merges.push(instruction.operands[0].unwrap_id_ref()),
            Op::Label => merges.retain(|&merge| Some(merge) != instruction.result_id),
            op if kinds.contains(&op) => found.push((op, merges.len())),
            _ => {}
        }
    }
    found
}

/// Draws three triangles over the canvas, and gives the words of the pixels and the fragment module.
fn draw_locked(setup: Setup, body: &str) -> (Vec<u32>, CompiledStage) {
    let (mut rig, last) = watched(setup);
    let words = rig.words(Shape::square(Rig::SIDE), |_, _, _| 0);
    rig.set_texture(0, &words, false);
    // No poll of these counters would ever end, and no release may reach them.
    let counters = rig.host.buffer(&bytes_of(&[u32::MAX; 64]), vk::BufferUsageFlags::STORAGE_BUFFER).unwrap();
    rig.console.buffers.insert(0x1000, BufferRange { buffer: counters.raw, offset: 0, size: 256 });
    rig.bind_words(Stage::Fragment, 0, &[[0x1000, 0, 256, 0]; 0x66].concat());

    let corner = "ALD R0, a[0x2fc]; IMUL R8, R0, 11; SHR R8, R8, 5; IMUL R9, R8, -3; IADD R0, R0, R9";
    let vertex = FULL_SCREEN.replace("ALD R0, a[0x2fc]", corner) + "IADD R8, R8, 1; AST a[0x80], R8; EXIT";
    rig.bind_both(&vertex, &format!(".stage fragment; {OWN_PIXEL} CAL ticket; {body}\n EXIT; {ROUTINES}"));
    rig.picture(9);
    assert_eq!(rig.read_buffer(&counters), [u32::MAX; 64]);
    (rig.read_words(&words), last.lock().unwrap().take().unwrap())
}

#[test]
fn the_lock_becomes_one_interlock_that_every_fragment_passes() {
    let locked = format!("CAL lock; {APPEND}; CAL unlock");
    let left = "ISETP.LT.AND P0, PT, R4, 8, PT";
    let spill = "STL.64 [0x8], R20; MOV R20, RZ; MOV R21, RZ; LDL.64 R20, [0x8]";
    type WordOfColumn = fn(u32) -> u32;
    let cases: [(_, WordOfColumn); 7] = [
        (locked.clone(), |_| 0x123),
        (format!("{spill}; {locked}"), |_| 0x123),
        (format!("CAL lock; {APPEND}"), |_| 0x123),
        (format!("{locked}; {locked}"), |_| 0x11_2233),
        (format!("{left}; @P0 EXIT; {locked}"), |x| if x < 8 { 0 } else { 0x123 }),
        (format!("{left}; @P0 KIL; {locked}"), |x| if x < 8 { 0 } else { 0x123 }),
        (
            format!("{left}; CAL lock; {APPEND}; @P0 EXIT; {APPEND}; CAL unlock"),
            |x| if x < 8 { 0x123 } else { 0x11_2233 },
        ),
    ];
    let (begin, end) = (Op::BeginInvocationInterlockEXT, Op::EndInvocationInterlockEXT);
    for (body, wanted) in cases {
        let (words, module) = draw_locked(Setup::default(), &body);
        assert_eq!(words, grid(Rig::SIDE, |x, _| wanted(x)), "{body}");
        assert_eq!(nesting(&module, &[begin, end, Op::Return]), [(begin, 0), (end, 0), (Op::Return, 0)], "{body}");
        let order = nesting(&module, &[begin, end, Op::ImageRead, Op::ImageWrite]);
        assert_eq!([order[0].0, order[order.len() - 1].0], [begin, end], "{body}");
    }
}

#[test]
fn without_the_trait_the_lock_is_left_out_and_reported() {
    let add = "CAL lock; IPA.CONSTANT R0, a[0x80]; SURED.P.2D.ADD [R4], R0, 0x8; CAL unlock";
    for profile in ["amd", "adreno"] {
        let (words, module) = draw_locked(Setup::narrowed(profile), add);
        assert_eq!(words, grid(Rig::SIDE, |_, _| 6));
        assert!(module.reflection.approximations.iter().any(|it| it.what.contains("fragment_interlock")));
    }
}

#[test]
fn a_barrier_that_some_threads_never_reach_is_moved_to_where_all_do() {
    // Each of the first 48 threads gets the number of its mirror image among them.
    let exchange =
        "SHL R1, R4, 2; STS [R1], R4; BAR.SYNC 0; IADD R1, -R1, 188; LDS R0, [R1]; SUST.P.2D [R4], R0, 0x8, 0x1";
    for branch in ["EXIT", "BRA end"] {
        let (mut rig, last) = watched(Setup::narrowed("intel"));
        let words = rig.words(Shape::square(64), |_, _, _| 99);
        rig.set_texture(0, &words, false);
        rig.bind(&format!(
            "S2R R4, SR_TID.X; MOV R5, RZ; ISETP.GE.AND P0, PT, R4, 48, PT; @P0 {branch}; {exchange}; end: NOP; EXIT"
        ));
        rig.launch(Launch { local_size: [64, 1, 1], shared_bytes: 256, local_bytes: 0 });
        assert_eq!(rig.read_words(&words)[..64], (0..48).rev().chain([99; 16]).collect::<Vec<_>>());
        let found = nesting(last.lock().unwrap().as_ref().unwrap(), &[Op::ControlBarrier, Op::Return]);
        assert_eq!(found, [(Op::ControlBarrier, 0), (Op::Return, 0)], "{branch}");
    }
}

#[test]
fn a_barrier_in_a_branch_that_the_whole_workgroup_takes_stays_there() {
    let (mut rig, last) = watched(Setup::narrowed("intel"));
    rig.bind("ISETP.NE.AND P0, PT, RZ, c[0x3][0x0], PT; @P0 BAR.SYNC 0; EXIT");
    rig.launch(Launch { local_size: [64, 1, 1], ..Launch::default() });
    assert_eq!(nesting(last.lock().unwrap().as_ref().unwrap(), &[Op::ControlBarrier]), [(Op::ControlBarrier, 1)]);
}
