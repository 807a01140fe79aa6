//! Libraries, workers, and threads that want the same thing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use heaviside::ash::vk;
use heaviside::recompiler::Stage;

use crate::kit::canvas::Canvas;
use crate::kit::{Rig, Setup, fragment, vertex};

#[test]
fn known_stages_are_only_linked() {
    for render_pass in [false, true] {
        let mut rig = Rig::new(Setup { render_pass, ..Setup::default() });
        assert!(rig.manager.uses_libraries());
        let [first_vertex, _] = rig.bind_both(&vertex(1), &fragment(2));
        rig.draw();
        rig.bind_both(&vertex(3), &fragment(4));
        rig.draw();
        assert_eq!(rig.done().libraries_compiled, 4);

        rig.context.bind_program(Stage::Vertex, Some(first_vertex));
        rig.packets.push(rig.context.try_prepare_draw(&mut rig.console).unwrap().unwrap());
        rig.context.fixed_state_mut().blend.targets[0].write_mask = vk::ColorComponentFlags::A;
        rig.draw();
        let done = rig.done();
        assert_eq!((done.modules_translated, done.libraries_compiled, done.pipelines_linked), (0, 0, 2));
        assert_eq!(rig.finish(), [[0, 0, 2, 1], [0, 0, 4, 3], [0, 0, 4, 1], [0, 0, 0, 1]]);
    }
}

#[test]
fn the_optimised_pipeline_is_swapped_in_and_the_linked_one_retires() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(1), &fragment(2));
    let linked = rig.draw().pipeline();
    assert_eq!(rig.draw().pipeline(), linked);
    assert!(rig.manager.work() && !rig.manager.work());
    assert_ne!(rig.draw().pipeline(), linked);
    assert_eq!((rig.done().pipelines_optimized, rig.context.counters().pipelines_in_flight), (1, 2));
    assert_eq!(rig.finish(), [[0, 0, 2, 1]; 3]);
    assert_eq!(rig.context.counters().pipelines_in_flight, 0);
}

#[test]
fn without_libraries_a_pipeline_is_compiled_once() {
    for setup in [Setup::with(|options| options.libraries = false), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        rig.bind_both(&vertex(1), &fragment(2));
        assert_eq!(rig.pixel(), [0, 0, 2, 1]);
        let done = rig.done();
        assert_eq!((done.pipelines_compiled, done.libraries_compiled, rig.manager.pending_jobs()), (1, 0, 0));
    }
}

#[test]
fn a_draw_that_will_not_wait_is_served_first_by_the_emulators_workers() {
    let wakings = Arc::new(AtomicUsize::new(0));
    let woken = wakings.clone();
    let wake = move || _ = woken.fetch_add(1, Ordering::Relaxed);
    let mut rig = Rig::new(Setup::with(|options| options.on_work = Some(Arc::new(wake))));
    rig.bind_both(&vertex(1), &fragment(2));
    rig.draw();
    // A worker was asked to compile one of the two libraries, and comes too late.
    assert!(rig.manager.work());
    assert_eq!(rig.done().libraries_compiled, 2);
    rig.manager.warm(|| None, drop);
    rig.bind(&fragment(3));
    for _ in 0..3 {
        assert_eq!(rig.context.try_prepare_draw(&mut rig.console), Ok(None));
    }
    assert_eq!((rig.manager.pending_jobs(), wakings.load(Ordering::Relaxed)), (3, 4));

    assert!(rig.manager.work());
    rig.packets.push(rig.context.try_prepare_draw(&mut rig.console).unwrap().unwrap());
    assert_eq!(rig.finish(), [[0, 0, 2, 1], [0, 0, 3, 1]]);
    assert_eq!(rig.done().pipelines_optimized, 0);
}

#[test]
fn its_own_workers_make_a_wanted_pipeline() {
    let mut rig = Rig::new(Setup::with(|options| options.worker_threads = 2));
    rig.bind_both(&vertex(1), &fragment(2));
    let packet = std::iter::repeat_with(|| rig.context.try_prepare_draw(&mut rig.console).unwrap());
    let packet = packet.inspect(|_| std::thread::yield_now()).flatten().next();
    rig.packets.extend(packet);
    assert_eq!(rig.finish(), [[0, 0, 2, 1]]);
}

#[test]
fn a_callback_that_panics_does_not_stop_the_workers() {
    let rig = Rig::new(Setup::with(|options| options.worker_threads = 1));
    let (sender, receiver) = std::sync::mpsc::channel();
    rig.manager.warm(|| panic!("on purpose"), drop);
    rig.manager.warm(|| None, move |outcome| sender.send(outcome).unwrap());
    assert!(receiver.recv().unwrap().is_err());
    rig.manager.wait_idle();
}

#[test]
fn eight_threads_compile_each_thing_once() {
    const THREADS: u8 = 8;
    const SHARED: u8 = 3;
    for libraries in [true, false] {
        let mut rig = Rig::new(Setup::with(|options| (options.libraries, options.worker_threads) = (libraries, 2)));
        let start = Barrier::new(THREADS.into());
        let play = |thread: u8| {
            let canvas =
                Canvas::new(&rig.host, Rig::SIDE, vk::Format::D16_UNORM, vk::SampleCountFlags::TYPE_1, false).unwrap();
            let mut own = Rig::sharing(&rig.host, canvas, rig.manager.clone()).unwrap();
            own.bind(&vertex(1));
            start.wait();
            let marks: Vec<_> = (0..SHARED).map(|step| (step + thread) % SHARED).chain([100 + thread]).collect();
            for &mark in &marks {
                own.bind(&fragment(mark));
                if thread.is_multiple_of(2) {
                    own.context.try_prepare_draw(&mut own.console).unwrap();
                }
                own.draw();
            }
            assert_eq!(own.finish(), marks.iter().map(|&mark| [0, 0, mark, 1]).collect::<Vec<_>>());
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|thread| drop(scope.spawn(move || play(thread)))));
        rig.manager.wait_idle();

        let (done, pipelines) = (rig.done(), u64::from(SHARED + THREADS));
        assert_eq!(done.modules_translated, pipelines + 1);
        let made = [done.libraries_compiled, done.pipelines_linked, done.pipelines_optimized, done.pipelines_compiled];
        assert_eq!(made, if libraries { [pipelines + 1, pipelines, pipelines, 0] } else { [0, 0, 0, pipelines] });
    }
}

#[test]
fn the_pipeline_that_was_used_longest_ago_is_evicted() {
    let mut rig = Rig::new(Setup::with(|options| options.capacities.pipelines = 2));
    rig.bind(&vertex(0));
    let programs = [0, 1, 2].map(|mark| rig.load(&fragment(mark)).1);
    for (mark, made) in [(0, 1), (1, 1), (0, 0), (2, 1), (0, 0), (1, 1)] {
        rig.context.bind_program(Stage::Fragment, Some(programs[mark]));
        rig.draw();
        assert_eq!(rig.work_done()[2], made);
    }
    assert_eq!(rig.manager.counters().pipelines_evicted, 2);
    assert_eq!(rig.finish().iter().map(|pixel| pixel[2]).collect::<Vec<_>>(), [0, 1, 0, 2, 0, 1]);
}
