//! Recording in one run of a game, and warming in the next.

use std::time::{Duration, Instant};

use heaviside::ash::vk;
use heaviside::cache::{CacheFile, Origin, Progress};
use heaviside::recompiler::{TextureFacts, TextureType};

use crate::kit::console::View;
use crate::kit::{Setup, painting, vertex};
use crate::{Place, Session, numbered, records};

fn played(marks: std::ops::Range<u8>) -> Place {
    let place = Place::new();
    Session::new(&place.path).draw(marks);
    place
}

#[test]
fn a_second_run_makes_nothing_at_a_draw_on_any_device() {
    let place = played(0..5);
    for setup in Setup::every_path().into_iter().chain([Setup::with(|options| options.worker_threads = 3)]) {
        let mut session = Session::with(&place.path, setup);
        assert_eq!(session.warm(), [5, 0, 0]);
        session.rig.done();
        session.draw(0..5);
        let done = session.rig.done();
        assert_eq!((done.modules_translated, done.draws_unready), (0, 0));
        assert_eq!(session.take_events(), []);
    }
    let entries = CacheFile::open(&place.path).unwrap().entries().unwrap();
    assert_eq!(entries.iter().map(|entry| entry.uses).collect::<Vec<_>>(), [6; 5]);
    assert_eq!(place.file_names(), ["title.db"]);
}

#[test]
fn pipelines_reach_the_file_without_a_flush() {
    let place = Place::new();
    let mut session = Session::new(&place.path);
    session.draw(0..2);
    let start = Instant::now();
    while records(&place.path).len() < 2 {
        assert!(start.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn leftovers_in_the_vertex_input_make_no_new_entry() {
    let place = played(0..1);
    let mut session = Session::new(&place.path);
    session.rig.context.fixed_state_mut().vertex_input.bindings[5].stride = 12;
    session.draw(0..1);
    drop(session);
    assert_eq!(records(&place.path).len(), 1);
}

#[test]
fn a_draw_goes_before_the_queue_and_warming_can_be_cancelled() {
    let place = played(0..6);
    let mut session = Session::with(&place.path, Setup::with(|options| options.libraries = false));
    let warming = session.cache.warm(&session.rig.manager).unwrap();
    session.draw([5]);
    assert!(session.rig.manager.work() && session.rig.manager.work());
    warming.cancel();
    session.rig.manager.wait_idle();
    assert_eq!(warming.progress(), Progress { total: 6, ready: 2, cancelled: 4, ..Progress::default() });
    assert_eq!(session.rig.done().pipelines_compiled, 3);
    session.draw(0..2);
    assert_eq!(session.rig.done().draws_unready, 0);

    let abandoned = session.cache.warm(&session.rig.manager).unwrap();
    drop(session);
    assert_eq!(abandoned.progress().cancelled, 6);
}

#[test]
fn warming_follows_the_players_settings() {
    let place = played(0..2);
    let mut session = Session::new(&place.path);
    session.cache.warm_with(&session.rig.manager, |record| record.state.resolution_scaling = true).unwrap();
    session.rig.manager.wait_idle();
    session.rig.context.shader_state_mut().resolution_scaling = true;
    session.draw(0..2);
    assert_eq!(session.rig.done().draws_unready, 0);
}

fn draw_with_a_texture(session: &mut Session) {
    let rig = &mut session.rig;
    let texture = rig.host.texel(vk::Format::R8G8B8A8_UNORM, vk::ClearColorValue { float32: [1.0; 4] }).unwrap();
    let facts = TextureFacts { shape: Some(TextureType::D2), ..TextureFacts::default() };
    rig.console.textures.insert(0, (facts, View::Image(texture.view)));
    rig.bind_both(&vertex(1), &painting("TEX.2D.LZ R0, R2, RZ, 0x8, 0x1"));
    assert_eq!(rig.pixel(), [255, 0, 0, 0]);
}

#[test]
fn what_cannot_be_warmed_is_kept_and_its_next_use_completes_it() {
    let first = Place::new();
    draw_with_a_texture(&mut Session::new(&first.path));
    let whole = records(&first.path).remove(0);
    let (mut unasked, mut guessed) = (whole.clone(), whole.clone());
    unasked.textures.clear();
    guessed.textures[0].facts.unnormalized = true;

    for (record, origin, outcome) in [(unasked, Origin::Used, [0, 1, 1]), (guessed, Origin::Imported, [1, 0, 1])] {
        let (place, before) = (Place::new(), [record, numbered(0)]);
        CacheFile::create(&place.path).unwrap().add(&before, origin).unwrap();
        let mut session = Session::new(&place.path);
        assert_eq!(session.warm(), outcome);
        assert_eq!(records(&place.path), before);
        draw_with_a_texture(&mut session);
        drop(session);
        assert_eq!(records(&place.path), [whole.clone(), numbered(0)]);
    }
}
