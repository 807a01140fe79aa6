//! Streams, counters and full buffers, and stores to guest memory.

use heaviside::ash::vk::PrimitiveTopology as Topology;
use heaviside::recompiler::{FeedbackBuffer, Stage};
use heaviside::{BufferRange, Draw, FeedbackTarget};

use super::NUMBERING;
use crate::kit::feedback::{SKIP, UNTOUCHED, discarding, recording};
use crate::kit::host::Buffer;
use crate::kit::{Rig, Setup, bytes_of};

#[test]
fn skipped_words_and_padding_stay_and_unwritten_ones_have_their_defaults() {
    let mut rig = discarding(Setup::narrowed("minimal"), Topology::POINT_LIST);
    rig.bind(NUMBERING);
    let padded = FeedbackBuffer { stride: 20, ..recording(0, &[0x8c, SKIP, 0x80, 0x90]) };
    let (got, _) = rig.capture(2, &[FeedbackBuffer::default(), padded, recording(1, &[0x80])]);
    let one = 1f32.to_bits();
    assert_eq!(got, [vec![], vec![one, UNTOUCHED, 0, 0, UNTOUCHED, one, UNTOUCHED, 1, 0], vec![]]);
}

#[test]
fn each_stream_goes_to_its_buffers_on_a_device_with_only_one() {
    for profile in ["mali", "minimal"] {
        let mut rig = discarding(Setup::narrowed(profile), Topology::POINT_LIST);
        rig.bind_both(
            NUMBERING,
            ".stage geometry; .output_topology points; .max_output_vertices 2
            ALD R2, a[0x80]; AST a[0x80], R2; OUT.EMIT R3, RZ, R2
            IADD R2, R2, 16; AST a[0x80], R2; OUT.EMIT R3, RZ, 1; EXIT",
        );
        let (got, _) = rig.capture(5, &[1, 0, 3].map(|stream| recording(stream, &[0x80])));
        assert_eq!(got, [vec![16, 1, 17, 18, 19, 20], vec![0, 4], vec![3]]);
    }
}

#[test]
fn a_counter_carries_on_until_a_primitive_no_longer_fits_every_buffer() {
    let mut rig = discarding(Setup::narrowed("minimal"), Topology::LINE_LIST);
    rig.bind(NUMBERING);
    rig.context.shader_state_mut().feedback = vec![recording(0, &[0x80]), recording(0, &[0x80, SKIP])];
    let [short, long] = [(); 2].map(|()| rig.draw_buffer(&bytes_of(&[UNTOUCHED; 20])));
    let counters = rig.draw_buffer(&bytes_of(&[77, 4, 0]));
    let mut draw = Draw::new(4);
    draw.feedback[0] = FeedbackTarget { range: BufferRange { size: 32, ..short.from(4) }, counter: counters.from(4) };
    draw.feedback[1] = FeedbackTarget { range: long.from(0), counter: counters.from(8) };
    for (first, held) in [(10, [77, 20, 32]), (20, [77, 28, 48]), (30, [77, 28, 48])] {
        rig.execute(Draw { first, ..draw });
        assert_eq!(rig.read_buffer(&counters), held);
    }
    assert_eq!(rig.read_buffer(&short)[..9], [UNTOUCHED, UNTOUCHED, 10, 11, 12, 13, 20, 21, UNTOUCHED]);
    let evens: Vec<_> = rig.read_buffer(&long).into_iter().step_by(2).take(7).collect();
    assert_eq!(evens, [10, 11, 12, 13, 20, 21, UNTOUCHED]);
}

/// Code that counts its threads in word 0 of the stage's first storage buffer, and stores R0 + 100 to word R0 + 1.
fn storing(descriptor: u32) -> String {
    format!(
        "MOV R2, c[0x0][{descriptor:#x}]; MOV R3, c[0x0][{:#x}]; MOV R1, 1; RED.E.ADD [R2], R1
        ISCADD R2.CC, R0, R2, 2; IADD.X R3, R3, RZ; IADD R1, R0, 100; STG.E [R2+0x4], R1",
        descriptor + 4
    )
}

fn bind_storage(rig: &mut Rig, stage: Stage, descriptor: usize, address: u32) -> Buffer {
    let buffer = rig.draw_buffer(&[0; 24]);
    rig.console.buffers.insert(address.into(), buffer.from(0));
    rig.bind_words(stage, 0, &[vec![0; descriptor / 4], vec![address, 0, 24]].concat());
    buffer
}

#[test]
fn both_stages_store_once_for_each_vertex_and_invocation() {
    for profile in ["mali", "minimal"] {
        let mut rig = discarding(Setup::narrowed(profile), Topology::LINE_STRIP);
        let of_vertices = bind_storage(&mut rig, Stage::Vertex, 0x110, 0x1000_0000);
        let of_primitives = bind_storage(&mut rig, Stage::Geometry, 0x410, 0x2000_0000);
        rig.bind(&format!(".stage vertex; ALD R0, a[0x2fc]; {}; EXIT", storing(0x110)));
        let draw = Draw { first: 1, instances: 2, ..Draw::new(3) };
        rig.execute(draw);
        assert_eq!(rig.read_buffer(&of_vertices), [6, 0, 101, 102, 103, 0]);

        rig.bind(NUMBERING);
        rig.bind(&format!(".stage geometry; .threads_per_primitive 5; ALD R0, a[0x60]; {}; EXIT", storing(0x410)));
        rig.execute(draw);
        assert_eq!(rig.read_buffer(&of_primitives), [20, 100, 101, 0, 0, 0]);
    }
}
