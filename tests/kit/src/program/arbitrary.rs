//! Random instruction words, of every operation and with any modifiers.

use std::sync::LazyLock;

use heaviside_recompiler::isa::{self, Instruction, Opcode};
use heaviside_recompiler::{Compiler, SliceEnvironment, Stage};

use super::Mix;
use super::flow::Generator;
use super::machine::{Action, Guard};
use crate::Random;

/// Each operation that leaves control flow alone, with the values of a word's top 16 bits that decode to it.
static PREFIXES: LazyLock<Vec<(Opcode, Vec<u64>)>> = LazyLock::new(|| {
    let mut prefixes: Vec<(Opcode, Vec<u64>)> = Vec::new();
    for word in (0..1 << 16).map(|top| top << 48) {
        let Some(opcode) = Instruction::decode(word).map(|it| it.opcode()) else { continue };
        match prefixes.iter_mut().find(|(known, _)| *known == opcode) {
            Some((_, words)) => words.push(word),
            None if is_within(opcode, Opcode::Bra, Opcode::Exit) => {}
            None => prefixes.push((opcode, vec![word])),
        }
    }
    prefixes
});

fn is_within(opcode: Opcode, first: Opcode, last: Opcode) -> bool {
    (first as u8..=last as u8).contains(&(opcode as u8))
}

/// A word whose registers, constants and attributes are mostly among the few that other instructions use.
fn word(random: &mut Random, opcode: Opcode, prefixes: &[u64]) -> u64 {
    use Opcode::*;
    let sparse = if random.one_in(2) { random.bits() } else { u64::MAX };
    let mut word = random.pick(prefixes) | (random.bits() & sparse) >> 16;
    let mut set = |position: u32, width: u32, value: u32| {
        word = word & !(((1 << width) - 1) << position) | u64::from(value) << position;
    };
    for position in [8, 20, 39] {
        if !random.one_in(6) {
            set(position + 3, 5, 0);
        }
    }
    // The result stays clear of the fuel and the addresses.
    if !matches!(opcode, Isetp | Psetp | Csetp | Vsetp | Fsetp | Dsetp | Hsetp2) {
        set(3, 5, 0);
    }
    if !random.one_in(4) {
        set(16, 4, 7);
    }
    match opcode {
        Ald | Ast if !random.one_in(4) => set(8, 8, 0xff),
        Ipa if !random.one_in(4) => set(28, 11, random.below(256) * 4),
        _ if random.one_in(3) => set(24, 15, 1 << 10),
        _ => {}
    }
    word
}

fn parses(stage: Stage, text: &str) -> bool {
    let code = isa::assemble(&format!(".stage {stage}; MOV R0, c[3][0]; R2P.PR R0, 0x7f; {text}; EXIT"))
        .expect("any word assembles")
        .code;
    Compiler::new().parse(stage, &mut SliceEnvironment::new(&code)).is_ok()
}

impl Generator<'_, '_> {
    pub(super) fn arbitrary(&mut self) {
        loop {
            let (opcode, prefixes) = &PREFIXES[self.random.below(PREFIXES.len() as u32) as usize];
            if self.mix == Mix::Integers && !is_within(*opcode, Opcode::I2i, Opcode::R2p) {
                continue;
            }
            let word = word(self.random, *opcode, prefixes);
            let text = format!(".word {word:#018x}");
            if Instruction::decode(word).is_some_and(|it| it.opcode() == *opcode) && parses(self.program.stage, &text) {
                let listing = isa::disassemble(Stage::Compute, &[0, word].map(u64::to_le_bytes).concat(), 0);
                return self.add(Guard::default(), listing.lines[0].text.clone(), Action::Unknown);
            }
        }
    }
}
