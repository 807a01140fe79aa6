//! Records of pipelines, and making pipelines from them.

use std::sync::{Arc, Mutex};

use heaviside::ash::vk;
use heaviside::recompiler::{CompareOp, Stage, TextureFacts};
use heaviside::{DynamicStates, PipelineRecord, PipelineSink, Sighting, Warmed};

use crate::kit::canvas::Pixel;
use crate::kit::console::{FULL_SCREEN, View};
use crate::kit::{Rig, Setup, fragment, heap, painting, shade_bits, vertex};

#[derive(Default)]
struct Log(Mutex<Vec<Sighting>>);

impl PipelineSink for Log {
    fn pipeline_used(&self, sighting: Sighting) {
        self.0.lock().unwrap().push(sighting);
    }
}

impl Log {
    fn rig(mut setup: Setup) -> (Rig, Arc<Self>) {
        let log = Arc::new(Self::default());
        setup.options.sink = Some(log.clone());
        (Rig::new(setup), log)
    }

    /// The records, after a trip through a file's worth of text.
    fn records(&self) -> Vec<PipelineRecord> {
        let records: Vec<_> = self.0.lock().unwrap().iter().map(Sighting::to_record).collect();
        serde_json::from_str(&serde_json::to_string(&records).unwrap()).unwrap()
    }
}

/// Four pipelines, with a literal, a texture, state, two vertex programs and a dispatch among them.
fn play(rig: &mut Rig) -> Vec<Pixel> {
    let texture = rig.host.texel(vk::Format::R8G8B8A8_UNORM, vk::ClearColorValue { float32: [1.0; 4] }).unwrap();
    rig.console.textures.insert(0, (TextureFacts::default(), View::Image(texture.view)));
    rig.bind("EXIT");
    rig.dispatch();
    rig.bind_words(Stage::Fragment, 1, &[shade_bits(7)]);
    rig.bind_both(&vertex(1), &painting("TEX.2D.LZ R0, R2, RZ, 0x8, 0x1; MOV R1, c[0x1][0x0]"));
    rig.draw();
    rig.draw();
    rig.context.shader_state_mut().alpha_test = CompareOp::GreaterEqual;
    rig.context.fixed_state_mut().blend.targets[0].write_mask = vk::ColorComponentFlags::G;
    rig.draw();
    let (_, first_half) = rig.load(&format!("{FULL_SCREEN} EXIT"));
    rig.context.bind_program(Stage::VertexA, Some(first_half));
    rig.draw();
    rig.finish()
}

#[test]
fn a_warmed_run_makes_nothing_at_a_draw_on_any_device() {
    let (mut rig, log) = Log::rig(Setup::default());
    let pixels = play(&mut rig);
    assert_eq!(pixels, [[255, 7, 0, 0], [255, 7, 0, 0], [0, 7, 0, 0], [0, 7, 0, 0]]);
    let records = log.records();
    assert_eq!(records.len(), 4);

    for setup in [Setup::default(), Setup::minimal()] {
        let (mut rig, log) = Log::rig(setup);
        for record in records.iter().cloned() {
            rig.manager.warm(|| Some(record), drop);
        }
        rig.manager.wait_idle();
        assert_eq!(rig.done().pipelines_compiled, 4);
        assert!(log.records().is_empty());

        assert_eq!(play(&mut rig), pixels);
        let done = rig.done();
        assert_eq!((done.modules_translated, done.draws_unready, rig.manager.pending_jobs()), (0, 0, 0));
        assert_eq!(log.records(), records);
        assert!(log.0.lock().unwrap().iter().all(Sighting::was_warmed));
    }
}

#[test]
fn a_record_keeps_the_state_that_was_dynamic() {
    let (mut rig, log) = Log::rig(Setup::with(|options| options.dynamic_states = DynamicStates::CULL_MODE));
    rig.bind_both(&vertex(1), &fragment(2));
    rig.context.fixed_state_mut().raster.cull_mode = vk::CullModeFlags::BACK;
    rig.prepare().unwrap();
    assert_eq!(log.records()[0].fixed, *rig.context.fixed_state());
}

/// The records of draws with `fragment(0)`, `fragment(1)` and so on.
fn records_of_marks(count: u8) -> Vec<PipelineRecord> {
    let (mut rig, log) = Log::rig(Setup::default());
    for mark in 0..count {
        rig.bind_both(&vertex(1), &fragment(mark));
        rig.prepare().unwrap();
    }
    log.records()
}

#[test]
fn a_draw_does_not_wait_for_the_queue() {
    let mut rig = Rig::new(Setup::with(|options| options.libraries = false));
    for record in records_of_marks(4) {
        rig.manager.warm(|| Some(record), drop);
    }
    rig.bind_both(&vertex(1), &fragment(1));
    assert_eq!(rig.pixel(), [0, 0, 1, 1]);
    assert_eq!(rig.done().pipelines_compiled, 1);
    assert!(rig.manager.work() && rig.manager.work());
    assert_eq!(rig.done().pipelines_compiled, 1);
    assert_eq!((rig.manager.cancel_warming(), rig.manager.pending_jobs()), (2, 0));
}

#[test]
fn warming_more_than_fits_keeps_the_first() {
    let mut rig = Rig::new(Setup::with(|options| options.capacities.pipelines = 3));
    for record in records_of_marks(6) {
        assert_eq!(rig.manager.warm_now(&record), Ok(Warmed::Ready));
    }
    for mark in 0..2 {
        rig.bind_both(&vertex(1), &fragment(mark));
        rig.draw();
    }
    assert_eq!(rig.done().draws_unready, 0);
}

#[test]
fn programs_that_span_much_take_the_room_of_many() {
    let (mut rig, log) = Log::rig(Setup::default());
    let gap = "NOP\n".repeat(24 << 10);
    rig.bind_both(&vertex(1), &painting(&format!("BRA far\n{gap} far: MOV R0, c[0x1][0x0]")));
    rig.bind_words(Stage::Fragment, 1, &[0]);
    rig.prepare().unwrap();
    let mut record = log.records().remove(0);
    let bytes = size_of_val(record.programs[1].code.as_slice());
    assert!(bytes > 256 << 10);

    let rig = Rig::new(Setup::with(|options| options.capacities.programs = 20));
    let before = heap::bytes_held();
    for literal in 0..16 {
        record.programs[1].constants[0].1 = literal;
        assert_eq!(rig.manager.warm_now(&record), Ok(Warmed::Ready));
    }
    let held = (heap::bytes_held() - before) as usize;
    assert!(held < 8 * bytes, "{held} bytes are held for programs of {bytes}");
}

#[test]
fn a_damaged_record_is_an_error_and_an_incomplete_one_is_put_off() {
    let (mut rig, log) = Log::rig(Setup::default());
    play(&mut rig);
    let whole = log.records().pop().unwrap();
    let warm = |damage: fn(&mut PipelineRecord)| {
        let mut record = whole.clone();
        damage(&mut record);
        rig.manager.warm_now(&record)
    };
    assert_eq!(warm(|record| record.textures.clear()), Ok(Warmed::Incomplete));
    let damages: [fn(&mut PipelineRecord); 6] = [
        |record| record.programs.clear(),
        |record| record.programs.reverse(),
        |record| drop(record.programs.remove(1)),
        |record| drop(record.programs.drain(..2)),
        |record| record.programs[2].code.truncate(11),
        |record| record.fixed.raster.polygon_mode = vk::PolygonMode::from_raw(77),
    ];
    for damage in damages {
        assert!(warm(damage).is_err());
    }
}
