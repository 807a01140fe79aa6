//! A long run in which pipelines are evicted and programs overwritten while earlier frames are still in flight.

use std::collections::VecDeque;

use heaviside::recompiler::Stage;
use heaviside::{Capacities, GuestProgram, Packet};

use super::canvas::Pixel;
use super::faulty_driver::faults;
use super::{Rig, Setup, fragment, shade_bits, vertex};

const FRAMES_IN_FLIGHT: usize = 2;

pub struct Soak {
    pub rig: Rig,
    /// Each stage's programs, with their marks. A pipeline is one of each.
    programs: [Vec<(GuestProgram, u8)>; 2],
    in_flight: VecDeque<(Vec<Packet>, Vec<Pixel>)>,
    random: u64,
}

impl Soak {
    /// The caches hold a tenth of the `programs` squared pipelines, and under half of the programs.
    pub fn new(programs: u8, mut setup: Setup) -> Self {
        let count = usize::from(programs);
        let pipelines = count * count / 10;
        setup.options.capacities = Capacities { programs: count, modules: count, libraries: count, pipelines };
        let mut rig = Rig::wrapped(setup);
        let programs = [vertex, fragment].map(|source| (0..programs).map(|it| (rig.load(&source(it)).1, it)).collect());
        Self { rig, programs, in_flight: VecDeque::new(), random: 1 }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % limit
    }

    /// Prepares a frame of draws among the `spread` pipelines from `first` on, and checks an earlier frame.
    pub fn frame(&mut self, draws: usize, first: usize, spread: usize) {
        let count = self.programs[0].len();
        let mut expected = Vec::with_capacity(draws);
        for draw in 0..draws {
            let pipeline = (first + self.below(spread)) % (count * count);
            let chosen = [pipeline / count, pipeline % count];
            if draw == draws / 2 {
                self.overwrite_fragment(chosen[1]);
            }
            let mut pixel = [0; 4];
            for (index, stage) in [Stage::Vertex, Stage::Fragment].into_iter().enumerate() {
                let ((program, mark), level) = (self.programs[index][chosen[index]], self.below(256) as u8);
                self.rig.context.bind_program(stage, Some(program));
                self.rig.bind_words(stage, 3, &[shade_bits(level)]);
                (pixel[index], pixel[3 - index]) = (level, mark);
            }
            self.rig.draw();
            expected.push(pixel);
        }
        self.in_flight.push_back((std::mem::take(&mut self.rig.packets), expected));
        self.rig.context.set_tick(self.rig.context.tick() + 1);
        if self.in_flight.len() > FRAMES_IN_FLIGHT {
            self.check_oldest();
        }
    }

    fn overwrite_fragment(&mut self, index: usize) {
        let (program, mark) = &mut self.programs[1][index];
        *mark ^= 0x80;
        self.rig.overwrite(*program, &fragment(*mark));
    }

    fn check_oldest(&mut self) {
        let Some((packets, expected)) = self.in_flight.pop_front() else { return };
        assert_eq!(self.rig.submit(&packets, |_, _| {}).unwrap(), expected, "at tick {}", packets[0].tick());
        self.rig.context.retire(packets[0].tick());
    }

    /// The Vulkan objects that Heaviside has made and not destroyed.
    pub fn live_objects(&self) -> isize {
        faults(self.rig.host.raw().handle(), |faults| faults.live_objects)
    }

    pub fn drain(&mut self) {
        (0..FRAMES_IN_FLIGHT).for_each(|_| self.check_oldest());
    }
}
