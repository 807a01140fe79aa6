//! A driver that fails, at each call in turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use heaviside::ash::vk;
use heaviside::recompiler::Stage;
use heaviside::vulkan::DefaultMemory;
use heaviside::{Error, MappedMemory, UploadMemory};

use crate::kit::canvas::Pixel;
use crate::kit::faulty_driver::{faults, wrap};
use crate::kit::host::Host;
use crate::kit::{Rig, Setup, fragment, painting, shade_bits, vertex};

const PIXELS: [Pixel; 2] = [[0, 9, 2, 1], [9, 0, 0, 0]];

/// Draws with two pipelines, and uploads enough for the ring to grow. It can be run again after a failure.
fn play(rig: &mut Rig) -> Result<Vec<Pixel>, Error> {
    rig.packets.clear();
    rig.bind("EXIT");
    rig.context.prepare_dispatch(&mut rig.console, Default::default())?;
    rig.bind_both(&vertex(1), &fragment(2));
    rig.bind_words(Stage::Fragment, 3, &[shade_bits(9)]);
    let first = rig.prepare()?;
    rig.bind(&painting("MOV R4, c[0x4][0x0]; LDC R0, c[0x3][R4]"));
    for level in 0..10 {
        rig.bind_words(Stage::Fragment, 3, &[shade_bits(level); 0x4000]);
        rig.prepare()?;
    }
    let packets = [first, rig.prepare()?];
    rig.submit(&packets, |_, _| {}).map_err(|failure| *failure.downcast().unwrap())
}

/// Has `count` calls from each call on fail with `result`, and gives the rig, if it could be made, with its error.
fn fail_each_call(setup: Setup, count: usize, result: vk::Result, mut check: impl FnMut(Option<&mut Rig>, Error)) {
    let host = setup.host();
    let (device, handle) = (wrap(&host), host.raw().handle());
    for call in 0usize.. {
        faults(handle, |faults| (faults.calls, faults.failing) = (0, Some((call..call.saturating_add(count), result))));
        match Rig::on(&host, &device, setup.clone()) {
            Err(error) => check(None, error),
            Ok(mut rig) => match play(&mut rig) {
                Err(error) => check(Some(&mut rig), error),
                Ok(pixels) => assert_eq!(pixels, PIXELS),
            },
        }
        assert_nothing_is_left(&host);
        if faults(handle, |faults| faults.calls) <= call {
            assert!(call > 20, "only {call} calls were wrapped");
            return;
        }
    }
}

fn assert_nothing_is_left(host: &Host) {
    assert_eq!(faults(host.raw().handle(), |faults| faults.live_objects), 0);
    assert_eq!(host.owned.take_messages(), [""; 0]);
}

#[test]
fn running_out_of_memory_is_an_error_that_passes() {
    for setup in [Setup::default(), Setup::minimal()] {
        fail_each_call(setup, 1, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, |rig, error| {
            assert!(matches!(error, Error::OutOfMemory(_)), "{error}");
            rig.into_iter().for_each(|rig| assert_eq!(play(rig).unwrap(), PIXELS));
        });
    }
}

#[test]
fn a_lost_device_is_an_error_and_all_can_be_dropped() {
    let setup = Setup::with(|options| options.worker_threads = 1);
    fail_each_call(setup, usize::MAX, vk::Result::ERROR_DEVICE_LOST, |rig, error| {
        // Vulkan does not let an allocation report the loss, and the allocator does not expect it to.
        assert!(matches!(error, Error::DeviceLost | Error::Driver { call: "vkAllocateMemory", .. }), "{error}");
        rig.into_iter().for_each(|rig| assert!(play(rig).is_err()));
    });
}

fn faulty_rig(setup: Setup) -> Rig {
    let mut rig = Rig::wrapped(setup);
    rig.bind_both(&vertex(1), &fragment(2));
    rig
}

fn fail_all(rig: &Rig, result: Option<vk::Result>) {
    faults(rig.host.raw().handle(), |faults| faults.failing = result.map(|result| (0..usize::MAX, result)));
}

#[test]
fn a_pipeline_that_the_driver_refuses_is_not_tried_at_each_draw() {
    let mut rig = faulty_rig(Setup::default());
    rig.draw();
    let good = *rig.context.fixed_state();
    rig.context.fixed_state_mut().blend.targets[0].enable = true;
    fail_all(&rig, Some(vk::Result::ERROR_UNKNOWN));
    let refused = Err(Error::Driver { call: "vkCreateGraphicsPipelines", result: vk::Result::ERROR_UNKNOWN });
    assert_eq!(rig.prepare(), refused);
    fail_all(&rig, None);
    assert_eq!(rig.prepare(), refused);
    *rig.context.fixed_state_mut() = good;
    assert_eq!(rig.pixel(), [0, 0, 2, 1]);
}

#[test]
fn a_workers_failure_reaches_the_draw() {
    let mut rig = faulty_rig(Setup::default());
    assert_eq!(rig.context.try_prepare_draw(&mut rig.console), Ok(None));
    fail_all(&rig, Some(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
    rig.manager.wait_idle();
    fail_all(&rig, None);
    assert!(matches!(rig.context.try_prepare_draw(&mut rig.console), Err(Error::OutOfMemory(_))));
    rig.manager.wait_idle();
    assert!(rig.context.try_prepare_draw(&mut rig.console).unwrap().is_some());
}

#[test]
fn so_does_a_callbacks_panic_on_a_worker() {
    let mut rig = faulty_rig(Setup::with(|options| options.render_pass = Some(Arc::new(|_| panic!("on purpose")))));
    assert_eq!(rig.context.try_prepare_draw(&mut rig.console), Ok(None));
    rig.manager.wait_idle();
    let error = rig.context.try_prepare_draw(&mut rig.console).unwrap_err();
    assert!(error.to_string().contains("a callback panicked"), "{error}");
}

#[test]
fn a_pipeline_that_cannot_be_optimised_stays_linked() {
    let mut rig = faulty_rig(Setup::default());
    let linked = rig.draw().pipeline();
    fail_all(&rig, Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    rig.manager.wait_idle();
    fail_all(&rig, None);
    assert_eq!(rig.draw().pipeline(), linked);
    assert_eq!(rig.finish(), [[0, 0, 2, 1]; 2]);
}

#[test]
fn the_emulators_allocator_gets_back_all_that_it_gave() {
    struct Counted(DefaultMemory, AtomicIsize);
    // SAFETY: the default allocator does the work.
    unsafe impl UploadMemory for Counted {
        fn allocate(&self, requirements: vk::MemoryRequirements) -> heaviside::Result<MappedMemory> {
            self.0.allocate(requirements).inspect(|_| _ = self.1.fetch_add(1, Ordering::Relaxed))
        }

        fn free(&self, memory: MappedMemory) {
            self.1.fetch_sub(1, Ordering::Relaxed);
            self.0.free(memory);
        }
    }
    let host = Setup::default().host();
    let memory = Arc::new(Counted(DefaultMemory::new(host.device()).unwrap(), AtomicIsize::new(0)));
    let mut rig = Rig::on(&host, host.device(), Setup::with(|options| options.memory = Some(memory.clone()))).unwrap();
    assert_eq!(play(&mut rig).unwrap(), PIXELS);
    assert!(memory.1.load(Ordering::Relaxed) > 0);
    drop(rig);
    assert_eq!(memory.1.load(Ordering::Relaxed), 0);
}
