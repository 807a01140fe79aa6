//! Any bytes as one program. The first names its stage, and the next eight choose the device and the state.

#![no_main]

use heaviside_fuzz::{assert_valid, files, seed};
use heaviside_recompiler::{Compiler, Stage};
use heaviside_testkit::Random;
use heaviside_testkit::pipeline::{GuestCode, Surroundings};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let programs = files::SAMPLES.iter().flat_map(|pipeline| &pipeline.programs).filter(|it| it.code.len() < 2048);
    programs.zip(0u64..).map(|(it, number)| [&[it.stage as u8][..], &number.to_le_bytes(), &it.code].concat())
}

libfuzzer_sys::fuzz_target!(init: seed("code", seeds()), |input: &[u8]| {
    let Some((&[stage, ref choices @ ..], code)) = input.split_first_chunk::<9>() else { return };
    let surroundings = Surroundings::random(&mut Random::new(u64::from_le_bytes(*choices)));
    let stage = Stage::ALL[usize::from(stage) % Stage::ALL.len()];
    let guest = GuestCode { stage, code: code.to_vec(), literals: code.to_vec() };
    if let Ok(stages) = surroundings.translate(&mut Compiler::new(), &[guest]) {
        assert_valid(&stages, &surroundings.profile);
    }
});
