//! What a long run must not do: allocate at each draw, grow, or free what is still in flight.

use heaviside::ConstantBuffer;
use heaviside::ash::vk;
use heaviside::recompiler::Stage;

use crate::kit::soak::Soak;
use crate::kit::{Rig, Setup, fragment, heap, vertex};

#[test]
fn steady_draws_allocate_nothing() {
    let mut rig = Rig::new(Setup::default());
    rig.bind(&vertex(1));
    let programs = [1, 2].map(|mark| rig.load(&fragment(mark)).1);
    let mut frame = || {
        for draw in 0..3000u32 {
            match draw % 4 {
                0 => rig.context.bind_program(Stage::Fragment, Some(programs[draw as usize / 4 % 2])),
                1 => rig
                    .context
                    .bind_constant_buffer(Stage::Vertex, 3, ConstantBuffer::Bytes(&draw.to_le_bytes()))
                    .unwrap(),
                2 => rig.context.fixed_state_mut().depth_stencil.depth_test ^= true,
                _ => {}
            }
            rig.prepare().unwrap();
        }
        rig.context.retire(rig.context.tick());
    };
    (0..4).for_each(|_| frame());
    let before = heap::allocations();
    (0..4).for_each(|_| frame());
    assert_eq!(heap::allocations(), before);
}

#[test]
fn eviction_and_writes_keep_pictures_right_and_memory_flat() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut soak = Soak::new(7, setup);
        let mut lap = || {
            (0..49).step_by(4).for_each(|first| soak.frame(250, first, 3));
            // Some pipelines are swapped for optimised ones while the linked ones are in flight.
            soak.rig.manager.wait_idle();
            soak.frame(250, 48, 3);
            soak.drain();
            assert_eq!(soak.rig.context.counters().pipelines_in_flight, 0);
            (heap::bytes_held(), soak.live_objects())
        };
        lap();
        let ((early_bytes, early_objects), (bytes, objects)) = (lap(), lap());
        assert!(bytes - early_bytes < 32 << 10, "the heap grew from {early_bytes} to {bytes} bytes");
        assert!(objects - early_objects < 8, "{early_objects} Vulkan objects became {objects}");
        assert!(soak.rig.manager.counters().pipelines_evicted > 100);
    }
}

#[test]
fn the_ring_grows_for_a_burst_and_shrinks_after_it() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(1), &crate::kit::painting("MOV R4, c[0x4][0x0]; LDC R0, c[0x3][R4]"));
    let mut frame = |draws: u32| {
        for draw in 0..draws {
            rig.bind_words(Stage::Fragment, 3, &[draw; 0x4000]);
            rig.prepare().unwrap();
        }
        let blocks = rig.context.counters().ring_blocks;
        rig.context.retire(rig.context.tick());
        blocks
    };
    assert!(frame(160) >= 20);
    frame(16);
    assert!(frame(16) <= 8);
}

/// The other tests rely on the layers to see a hazard.
#[test]
fn synchronisation_is_validated() {
    let host = Setup::default().host();
    let buffer = host.buffer(&[0; 4], vk::BufferUsageFlags::TRANSFER_DST).unwrap();
    // SAFETY: two unordered writes of the same value do no harm.
    host.run(|commands| (0..2).for_each(|_| unsafe { host.raw().cmd_fill_buffer(commands, buffer.raw, 0, 4, 1) }))
        .unwrap();
    assert!(host.owned.take_messages().concat().contains("WRITE_AFTER_WRITE"));
}
