//! Seeded random choices.

use std::ops::Range;

/// The words at which arithmetic changes its behaviour.
#[rustfmt::skip]
const EDGES: [u32; 16] = [
    0, 1, 2, 31, 32, 33, 0xff, 0x7fff, 0x8000, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, 0xffff_0000, !1, !0,
];

/// A source of choices that gives the same ones on every machine.
#[derive(Clone, Debug)]
pub struct Random<'a> {
    state: u64,
    script: &'a [u8],
}

impl<'a> Random<'a> {
    /// The choices that follow from `seed`.
    pub fn new(seed: u64) -> Self {
        Self { state: seed, script: &[] }
    }

    /// Takes a byte of `script` for each choice while it lasts, so that a fuzzer's small change has a small effect.
    pub fn scripted(script: &'a [u8]) -> Self {
        Self { state: 0, script }
    }

    /// 64 bits, by SplitMix64.
    pub fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = self.state ^ self.script.split_off_first().map_or(0, |&byte| byte.into());
        let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// A number from 0 up to, and without, `end`.
    pub fn below(&mut self, end: u32) -> u32 {
        (self.bits() % u64::from(end)) as u32
    }

    /// A number of the range.
    pub fn within(&mut self, range: Range<u32>) -> u32 {
        range.start + self.below(range.end - range.start)
    }

    /// True once in `times`.
    pub fn one_in(&mut self, times: u32) -> bool {
        self.below(times) == 0
    }

    /// One of the items.
    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize].clone()
    }

    /// A word that is often small, or at an edge of some integer type.
    pub fn word(&mut self) -> u32 {
        match self.below(4) {
            0 => self.pick(&EDGES),
            1 => self.below(64),
            _ => self.bits() as u32,
        }
    }
}

/// Checks the first `usual` seeds, or those that `HEAVISIDE_SEEDS=FIRST..END` names.
///
/// # Panics
/// With the first few failures.
pub fn for_each_seed(usual: u64, mut check: impl FnMut(u64) -> Result<(), String>) {
    let seeds = std::env::var("HEAVISIDE_SEEDS").map_or(0..usual, |text| {
        let bounds = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
        bounds.expect("HEAVISIDE_SEEDS must be like 0..1000")
    });
    let failures = seeds.filter_map(|seed| {
        // If the driver crashes, `--nocapture` shows where.
        eprint!("{seed} ");
        check(seed).err().map(|failure| format!("seed {seed}: {failure}"))
    });
    let failures: Vec<String> = failures.take(3).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}
