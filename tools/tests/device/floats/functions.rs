//! The reciprocals that start a double's division and root.

use rustc_apfloat::ieee::Double;

use super::{Accepts, Checks, Wanted, operands};

pub fn checks() -> Checks {
    let mut checks = Checks::default();
    for (name, function) in [("RCP64H", f64::recip as fn(f64) -> f64), ("RSQ64H", |x| x.sqrt().recip())] {
        checks.add(format!("MUFU.{name} R9, R1; MOV R8, RZ"), move |[bits, ..]| {
            const UNIT: u64 = 1 << 32;
            let flushed = |x: f64| if x.is_subnormal() { 0f64.copysign(x) } else { x };
            let result = flushed(function(flushed(f64::from_bits(bits / UNIT * UNIT))));
            match result.to_bits() {
                _ if result.is_nan() => Wanted::new(Accepts::Nan(64)),
                bits if bits % UNIT == 0 => Wanted::bits(bits),
                bits => Wanted::new(Accepts::Between(bits - UNIT, bits + UNIT)),
            }
        });
    }
    checks
}

#[test]
fn the_high_word_of_a_reciprocal_is_right_to_its_last_bit() {
    checks().run(&operands::floats::<Double>(31));
}
