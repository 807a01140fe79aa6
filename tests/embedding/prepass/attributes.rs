//! What a vertex program reads when it runs in compute.

use heaviside::ash::vk::{self, Format, PrimitiveTopology as Topology};
use heaviside::{BufferRange, Draw, VertexAttribute, VertexBinding};
use heaviside_testkit::Random;

use super::native_and_emulated;
use crate::kit::feedback::{discarding, recording};
use crate::kit::{Rig, Setup, bytes_of};

const FORWARDING: &str = ".stage vertex; ALD.128 R0, a[0x90]; AST.128 a[0x80], R0; EXIT";
const ROW: [u32; 4] = [0x80, 0x84, 0x88, 0x8c];

fn bind_attribute(rig: &mut Rig, format: Format, offset: u16, binding: VertexBinding) {
    let input = &mut rig.context.fixed_state_mut().vertex_input;
    (input.attributes[1], input.bindings[2]) = (VertexAttribute { format, offset, binding: 2 }, binding);
}

fn fetch(rig: &mut Rig, mut draw: Draw, range: BufferRange) -> Vec<u32> {
    draw.vertex_buffers[2] = range;
    rig.capture_draw(draw, &[recording(0, &ROW)]).0.remove(0)
}

#[test]
fn every_format_reads_as_it_does_on_the_device() {
    let (mut rigs, mut random) = (native_and_emulated(Topology::POINT_LIST), Random::new(1));
    let edges = [0, u32::MAX, 0x8000_8000, 0x7fff_7fff, 0x8080_8080, 0x7f7f_7f7f].map(|word| [word; 5]).concat();
    let bytes = bytes_of(&[edges, (0..100).map(|_| random.bits() as u32).collect()].concat());
    let buffers = rigs.each_mut().map(|rig| (rig.bind(FORWARDING), rig.draw_buffer(&bytes)).1);
    let plain = Format::R8_UNORM.as_raw()..=Format::R32G32B32A32_SFLOAT.as_raw();
    let mut compared = 0;
    for format in plain.map(Format::from_raw).chain([Format::B10G11R11_UFLOAT_PACK32]) {
        let (name, device) = (format!("{format:?}"), rigs[0].host.device());
        // SAFETY: the physical device is the instance's.
        let offered = unsafe { device.instance().get_physical_device_format_properties(device.physical(), format) };
        if name.contains("SRGB") || !offered.buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
            continue;
        }
        let offset = if name.contains("32") {
            4
        } else if name.contains("16") {
            2
        } else {
            3
        };
        let [wanted, got] = [0, 1].map(|side| {
            bind_attribute(&mut rigs[side], format, offset, VertexBinding { stride: 20, ..Default::default() });
            fetch(&mut rigs[side], Draw::new(24), buffers[side].from(0))
        });
        // Vulkan leaves the rounding of a normalised number, and the bits of a NaN, to the device.
        let agree = |(&got, &wanted): (&u32, &u32)| {
            got.abs_diff(wanted) <= u32::from(name.contains("NORM"))
                || name.contains("FLOAT") && f32::from_bits(got).is_nan() && f32::from_bits(wanted).is_nan()
        };
        assert!(got.len() == 96 && got.iter().zip(&wanted).all(agree), "{name}\n{got:x?}\n{wanted:x?}");
        compared += 1;
    }
    assert!(compared >= 80, "{compared}");
    assert_eq!(rigs[1].manager.counters().modules_translated, 2);
}

#[test]
fn instances_step_by_their_divisor_from_the_first() {
    let mut rig = discarding(Setup::narrowed("minimal"), Topology::POINT_LIST);
    rig.bind(FORWARDING);
    let buffer = rig.draw_buffer(&bytes_of(&[9, 10, 11, 12, 13, 14, 15, 16]));
    for (divisor, wanted) in [(1, [12, 13, 14, 15]), (3, [12, 12, 12, 13]), (0, [12; 4])] {
        bind_attribute(&mut rig, Format::R32_UINT, 0, VertexBinding { stride: 4, per_instance: true, divisor });
        let got = fetch(&mut rig, Draw { first: 1, instances: 4, first_instance: 2, ..Draw::new(2) }, buffer.from(4));
        assert_eq!(got, wanted.map(|word| [word, 0, 0, 1].repeat(2)).concat());
    }
}

#[test]
fn what_lies_past_a_range_reads_as_zeros() {
    let mut rig = discarding(Setup::narrowed("minimal"), Topology::POINT_LIST);
    rig.bind(FORWARDING);
    bind_attribute(&mut rig, Format::R8G8_UINT, 1, VertexBinding { stride: 3, ..Default::default() });
    let range = BufferRange { size: 8, ..rig.draw_buffer(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]).from(1) };
    let nothing = [0, 0, 0, 1];
    assert_eq!(fetch(&mut rig, Draw::new(3), range), [[2, 3, 0, 1], [5, 6, 0, 1], nothing].concat());
    // This vertex's offset wraps round to that of the first.
    assert_eq!(fetch(&mut rig, Draw { first: 0x5555_5555, ..Draw::new(1) }, range), nothing);
    assert_eq!(fetch(&mut rig, Draw::new(1), BufferRange::default()), nothing);
    // An index past its buffer is 0.
    let indices = rig.draw_buffer(&bytes_of(&[1])).from(0);
    assert_eq!(fetch(&mut rig, Draw { indices, index_bytes: 4, ..Draw::new(2) }, range), [5, 6, 0, 1, 2, 3, 0, 1]);
}

#[test]
fn all_32_buffers_fit_a_device_with_four_storage_descriptors() {
    let mut rig = discarding(Setup::narrowed("minimal"), Topology::POINT_LIST);
    let addresses: Vec<u32> = (0x80..0x280).step_by(16).collect();
    let copies: String = addresses.iter().map(|at| format!("ALD R0, a[{at:#x}]; AST a[{at:#x}], R0\n")).collect();
    rig.bind(&format!(".stage vertex; {copies} EXIT"));
    let mut draw = Draw::new(1);
    for (number, range) in draw.vertex_buffers.iter_mut().enumerate() {
        let attribute = VertexAttribute { format: Format::R32_UINT, offset: 0, binding: number as u8 };
        rig.context.fixed_state_mut().vertex_input.attributes[31 - number] = attribute;
        *range = rig.draw_buffer(&bytes_of(&[number as u32])).from(0);
    }
    assert_eq!(rig.capture_draw(draw, &[recording(0, &addresses)]).0, [Vec::from_iter((0..32).rev())]);
}

#[test]
fn a_ballot_has_the_bit_of_the_lane_that_asks() {
    for profile in ["moltenvk", "minimal"] {
        let mut rig = discarding(Setup::narrowed(profile), Topology::POINT_LIST);
        rig.bind(
            ".stage vertex; S2R R1, SR_LANEID; VOTE.ANY R0, PT, PT; SHR.U32 R0, R0, R1; LOP.AND R0, R0, 1
            AST a[0x80], R0; EXIT",
        );
        assert_eq!(rig.capture(70, &[recording(0, &[0x80])]).0, [[1; 70]]);
    }
}

#[test]
fn draw_parameters_come_from_the_draw() {
    let mut rig = discarding(Setup::narrowed("minimal"), Topology::POINT_LIST);
    rig.context.shader_state_mut().host_draw_parameters = true;
    rig.context.push_constants_mut().draw_index = 6;
    rig.bind(
        ".stage vertex; MOV R0, c[0x0][0x640]; MOV R1, c[0x0][0x644]; MOV R2, c[0x0][0x648]; AST.96 a[0x80], R0; EXIT",
    );
    let draw = Draw { first: 4, first_instance: 5, ..Draw::new(1) };
    assert_eq!(rig.capture_draw(draw, &[recording(0, &ROW[..3])]).0, [[4, 5, 6]]);
}
