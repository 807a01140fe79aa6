//! Any text. What assembles must come back the same from its disassembly.

#![no_main]

use heaviside_fuzz::{files, seed};
use heaviside_recompiler::isa::{assemble, disassemble};

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let programs = files::SAMPLES.iter().flat_map(|pipeline| &pipeline.programs);
    programs.map(|program| program.disassemble().to_string().into_bytes()).filter(|text| text.len() < 2048)
}

libfuzzer_sys::fuzz_target!(init: seed("assembler", seeds()), |input: &[u8]| {
    let Some(Ok(assembly)) = str::from_utf8(input).ok().map(assemble) else { return };
    let listing = format!("{:#}", disassemble(assembly.stage, &assembly.code, assembly.start_offset));
    assert_eq!(assemble(&listing).unwrap_or_else(|error| panic!("{error}\n{listing}")).code, assembly.code, "{listing}");
});
