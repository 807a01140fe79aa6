//! Floats of each width against LLVM's software floats, natively and through each lowering.

mod arithmetic;
mod conversions;
mod functions;
mod halves;
mod modules;
mod operands;

use std::fmt::Write;

use rustc_apfloat::{Float, Round};

use self::operands::Row;
use crate::harness::{Host, Snippet};

/// Between them: each width with and without its type, with and without float controls, and without 64-bit integers.
const PROFILES: [&str; 4] = ["device", "nvidia", "adreno", "minimal"];

const INPUTS: [&str; 6] = ["R0", "R1", "R2", "R3", "R4", "R5"];

const ROUNDINGS: [(&str, Round); 4] = [
    ("", Round::NearestTiesToEven),
    (".RM", Round::TowardNegative),
    (".RP", Round::TowardPositive),
    (".RZ", Round::TowardZero),
];

/// What an instruction leaves in its destination and the register after it.
#[derive(Clone, Copy)]
struct Wanted {
    accepts: Accepts,
    /// Whether only `exact_floats` promises it.
    needs_exact_floats: bool,
}

#[derive(Clone, Copy, Debug)]
enum Accepts {
    Bits(u64),
    /// Bits from the first to the second.
    Between(u64, u64),
    /// Any NaN of this many bits.
    Nan(usize),
    Anything,
}

impl Wanted {
    const ANYTHING: Self = Self::new(Accepts::Anything);

    const fn new(accepts: Accepts) -> Self {
        Self { accepts, needs_exact_floats: false }
    }

    fn bits(bits: impl Into<u64>) -> Self {
        Self::new(Accepts::Bits(bits.into()))
    }

    fn float<F: Float>(float: F) -> Self {
        if float.is_nan() && F::BITS > 16 { Self::new(Accepts::Nan(F::BITS)) } else { Self::bits(bits_of(float)) }
    }

    fn only_exactly_if(self, condition: bool) -> Self {
        Self { needs_exact_floats: self.needs_exact_floats || condition, ..self }
    }

    fn is_met_by(self, got: u64, exact_floats: bool) -> bool {
        match self.accepts {
            _ if self.needs_exact_floats && !exact_floats => true,
            Accepts::Bits(bits) => got == bits,
            Accepts::Between(low, high) => (low..=high).contains(&got),
            Accepts::Nan(32) => f32::from_bits(got as u32).is_nan(),
            Accepts::Nan(_) => f64::from_bits(got).is_nan(),
            Accepts::Anything => true,
        }
    }
}

/// A half's NaN is the console's.
fn bits_of<F: Float>(float: F) -> u64 {
    if float.is_nan() && F::BITS == 16 { 0x7fff } else { float.to_bits() as u64 }
}

fn float_of<F: Float>(bits: u64) -> F {
    F::from_bits(u128::from(bits) & ((1 << F::BITS) - 1))
}

fn flushed_if<F: Float>(flushes: bool, float: F) -> F {
    if flushes && float.is_denormal() { F::ZERO.copy_sign(float) } else { float }
}

/// Whether a driver that flushes denormals may have flushed it, or what rounded to it.
fn is_tiny<F: Float>(float: F) -> bool {
    float.is_denormal() || float.is_smallest_normalized()
}

type Model = Box<dyn Fn(Row) -> Wanted>;

/// Instructions that read R0, R2 and R4, or those pairs, and write R8 or that pair, each with its model.
#[derive(Default)]
struct Checks(Vec<(String, Model)>);

impl Checks {
    fn add(&mut self, code: impl Into<String>, model: impl Fn(Row) -> Wanted + 'static) {
        self.0.push((code.into(), Box::new(model)));
    }

    /// One program with every instruction, and the registers that hold their results.
    fn program(&self) -> (String, Vec<String>) {
        let mut code = String::new();
        for ((instruction, _), low) in self.0.iter().zip((10..).step_by(2)) {
            writeln!(code, "MOV R9, RZ; {instruction}; MOV R{low}, R8; MOV R{}, R9", low + 1).unwrap();
        }
        (code, (10..10 + 2 * self.0.len()).map(|number| format!("R{number}")).collect())
    }

    fn run(&self, rows: &[Row]) {
        let (code, outputs) = self.program();
        let outputs: Vec<&str> = outputs.iter().map(String::as_str).collect();
        let snippet = Snippet::new(&code, &INPUTS, &outputs);
        let words: Vec<_> =
            rows.iter().map(|row| row.map(|bits| [bits as u32, (bits >> 32) as u32]).concat()).collect();
        let wanted: Vec<Vec<_>> = self.0.iter().map(|(_, model)| rows.iter().copied().map(model).collect()).collect();

        let mut failures = String::new();
        for (profile, exact_floats) in PROFILES.into_iter().flat_map(|profile| [(profile, false), (profile, true)]) {
            let results = Snippet { host: Host::named(profile), exact_floats, ..snippet.clone() }.run(&words).unwrap();
            for (index, ((instruction, _), wanted)) in self.0.iter().zip(&wanted).enumerate() {
                let got =
                    |row: usize| u64::from(results[row][2 * index + 1]) << 32 | u64::from(results[row][2 * index]);
                if let Some(row) = (0..rows.len()).find(|&row| !wanted[row].is_met_by(got(row), exact_floats)) {
                    let (operands, got, wanted) = (rows[row], got(row), wanted[row].accepts);
                    let host = format!("{profile}{}", if exact_floats { ", exactly" } else { "" });
                    writeln!(failures, "{host}: {instruction} of {operands:x?} is {got:x}, not {wanted:x?}").unwrap();
                }
            }
        }
        assert!(failures.is_empty(), "\n{failures}");
    }
}
