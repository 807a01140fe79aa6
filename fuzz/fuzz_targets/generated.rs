//! Well-formed pipelines with wild control flow. The bytes steer the generator.

#![no_main]

use heaviside_fuzz::{assert_valid, seed};
use heaviside_recompiler::Compiler;
use heaviside_testkit::Random;
use heaviside_testkit::pipeline::{GuestCode, Surroundings, random_programs};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let mut random = Random::new(0);
    (0..32).map(move |_| (0..2048).map(|_| random.bits() as u8).collect())
}

libfuzzer_sys::fuzz_target!(init: seed("generated", seeds()), |input: &[u8]| {
    let random = &mut Random::scripted(input);
    let surroundings = Surroundings::random(random);
    let guest: Vec<GuestCode> = random_programs(random, 32).iter().map(GuestCode::from).collect();
    if let Ok(stages) = surroundings.translate(&mut Compiler::new(), &guest) {
        assert_valid(&stages, &surroundings.profile);
    }
});
