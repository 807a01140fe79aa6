//! Constant buffers: what programs read, and what is uploaded and rewritten for that.

use heaviside::ash::vk;
use heaviside::recompiler::Stage;
use heaviside::{BufferRange, ConstantBuffer, Error};

use crate::kit::{Rig, Setup, bytes_of, fragment, painting, shade_bits, vertex};

#[test]
fn each_draw_sees_the_buffers_of_its_moment() {
    for setup in Setup::every_path() {
        let mut rig = Rig::new(setup);
        rig.bind_both(&vertex(4), &fragment(3));
        rig.draw();
        rig.bind_words(Stage::Vertex, 3, &[shade_bits(10)]);
        rig.draw();
        rig.bind_words(Stage::Fragment, 3, &[shade_bits(20)]);
        rig.draw();
        rig.context.bind_constant_buffer(Stage::VertexA, 3, ConstantBuffer::Unbound).unwrap();
        rig.draw();
        assert_eq!(rig.finish(), [[0, 0, 3, 4], [10, 0, 3, 4], [10, 20, 3, 4], [0, 20, 3, 4]]);
        assert_eq!(rig.pixel(), [0, 20, 3, 4]);
    }
}

#[test]
fn reads_past_the_end_give_zero() {
    let ones = bytes_of(&[shade_bits(255); 0x400]);
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        let reads =
            "MOV R0, c[0x3][0x10]; MOV R1, c[0x3][0x14]; MOV R4, c[0x4][0x0]; LDC R2, c[0x3][R4]; MOV R3, c[0x9][0x0]";
        rig.bind_both(&vertex(0), &painting(reads));
        let usage = vk::BufferUsageFlags::UNIFORM_BUFFER | vk::BufferUsageFlags::STORAGE_BUFFER;
        let range = BufferRange { buffer: rig.host.buffer(&ones, usage).unwrap().raw, offset: 0, size: 0x14 };
        let address = 0x9000_0000;
        rig.console.memory.insert(address, ones.clone());
        for buffer in [
            ConstantBuffer::Bytes(&ones[..0x14]),
            ConstantBuffer::Memory { address, size: 0x14 },
            ConstantBuffer::Device { address, range },
        ] {
            rig.context.bind_constant_buffer(Stage::Fragment, 3, buffer).unwrap();
            for offset in [0, 0x14, 0x800, 0xfff0] {
                rig.bind_words(Stage::Fragment, 4, &[offset]);
                rig.draw();
            }
            assert_eq!(rig.finish(), [[255, 0, 255, 0], [255, 0, 0, 0], [255, 0, 0, 0], [255, 0, 0, 0]]);
        }
    }
}

#[test]
fn unmapped_pages_of_a_buffer_read_zero() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &painting("MOV R0, c[0x3][0xffc]; MOV R1, c[0x3][0x1000]"));
    rig.console.memory.insert(0x9000_0000, bytes_of(&[shade_bits(7); 0x400]));
    let buffer = ConstantBuffer::Memory { address: 0x9000_0000, size: 0x1_0000 };
    rig.context.bind_constant_buffer(Stage::Fragment, 3, buffer).unwrap();
    assert_eq!(rig.pixel(), [7, 0, 0, 0]);
}

#[test]
fn a_range_that_the_gpu_wrote_is_bound_without_a_copy() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        rig.bind_both(&vertex(0), &fragment(0));
        let usage = vk::BufferUsageFlags::UNIFORM_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        let buffer = rig.host.buffer(&[0; 512], usage).unwrap().raw;
        // SAFETY: the range lies in the buffer.
        rig.host
            .run(|commands| unsafe { rig.host.raw().cmd_fill_buffer(commands, buffer, 256, 4, shade_bits(99)) })
            .unwrap();
        let range = BufferRange { buffer, offset: 256, size: 256 };
        rig.context.bind_constant_buffer(Stage::Fragment, 3, ConstantBuffer::Device { address: 0, range }).unwrap();
        assert_eq!(rig.pixel(), [0, 99, 0, 0]);
        assert_eq!(rig.context.counters().uploaded_bytes, 0);
    }
}

#[test]
fn only_the_bytes_that_are_read_are_uploaded() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &painting("MOV R0, c[0x3][0x8000]"));
    let mut words = [0; 0x4000];
    words[0x2000] = shade_bits(5);
    rig.bind_words(Stage::Fragment, 3, &words);
    rig.bind_words(Stage::Fragment, 4, &words);
    assert_eq!(rig.pixel(), [5, 0, 0, 0]);
    assert_eq!(rig.context.counters().uploaded_bytes, 16);
}

#[test]
fn what_did_not_change_is_not_written_again() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &fragment(0));
    rig.bind_words(Stage::Vertex, 3, &[shade_bits(1)]);
    rig.bind_words(Stage::Fragment, 3, &[shade_bits(2)]);
    let first = rig.draw();
    rig.bind_words(Stage::Vertex, 3, &[shade_bits(1)]);
    rig.bind_words(Stage::Fragment, 7, &[1]);
    rig.context.textures_changed();
    assert_eq!(rig.draw(), first);
    rig.bind_words(Stage::Vertex, 3, &[shade_bits(9)]);
    rig.draw();
    rig.context.fixed_state_mut().blend.targets[0].write_mask = vk::ColorComponentFlags::R;
    rig.draw();
    assert_eq!(rig.finish(), [[1, 2, 0, 0], [1, 2, 0, 0], [9, 2, 0, 0], [9, 0, 0, 0]]);
    let (prepared, recorded) = (rig.context.counters(), rig.recorder.counters());
    assert_eq!((prepared.uploaded_bytes, prepared.sets_changed), (3 * 16, 3));
    assert_eq!((recorded.sets_written, recorded.pipelines_bound), (3, 2));
}

#[test]
fn a_reported_write_reaches_a_bound_buffer() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &fragment(0));
    let address = 0x9000_0000;
    rig.context.bind_constant_buffer(Stage::Fragment, 3, ConstantBuffer::Memory { address, size: 4 }).unwrap();
    for level in [1, 2] {
        rig.console.memory.insert(address, bytes_of(&[shade_bits(level)]));
        rig.context.memory_written(address + 3, 1);
        rig.draw();
    }
    assert_eq!(rig.finish(), [[0, 1, 0, 0], [0, 2, 0, 0]]);
}

#[test]
fn a_slot_that_no_stage_has_is_refused() {
    let mut rig = Rig::new(Setup::default());
    assert!(matches!(
        rig.context.bind_constant_buffer(Stage::Vertex, 18, ConstantBuffer::Unbound),
        Err(Error::Invalid(_))
    ));
}

#[test]
fn a_range_without_a_size_is_refused() {
    let mut rig = Rig::new(Setup::default());
    let buffer =
        ConstantBuffer::Device { address: 0, range: BufferRange { size: vk::WHOLE_SIZE, ..Default::default() } };
    let refusal = rig.context.bind_constant_buffer(Stage::Vertex, 3, buffer).unwrap_err();
    assert!(refusal.to_string().contains("VK_WHOLE_SIZE"));
}

#[test]
fn packets_stand_alone() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        for level in 1..=4 {
            rig.bind_both(&vertex(0), &fragment(level % 2));
            rig.bind_words(Stage::Vertex, 3, &[shade_bits(level)]);
            rig.draw();
        }
        rig.packets.remove(1);
        rig.packets.reverse();
        assert_eq!(rig.finish(), [[4, 0, 0, 0], [3, 0, 1, 0], [1, 0, 1, 0]]);
    }
}

#[test]
fn invalidating_binds_everything_again_after_a_blit() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &fragment(1));
    rig.bind_words(Stage::Vertex, 3, &[shade_bits(8)]);
    let own = rig.draw();
    rig.bind(&fragment(2));
    rig.bind_words(Stage::Vertex, 3, &[shade_bits(9)]);
    let (blit, mut blitter) = (rig.draw(), rig.context.recorder());
    // SAFETY: the tick is never retired, and `paint` waits.
    let picture = rig.canvas.paint(&rig.host, |commands| unsafe {
        rig.recorder.record(commands, &own)?;
        blitter.record(commands, &blit)?;
        rig.recorder.invalidate();
        rig.recorder.record(commands, &own)?;
        rig.host.raw().cmd_draw(commands, 3, 1, 0, 0);
        Ok(())
    });
    assert_eq!(picture.unwrap()[0], [8, 0, 1, 0]);
}
