//! Programs that inlining would blow up: each function calls the next from two places.

use crate::harness::Snippet;

fn chain(depth: u32) -> String {
    let mut code = String::from("MOV R1, RZ; CAL f0; IADD R1, R1, 1000; RET\n");
    for level in 0..depth {
        let (bit, next) = (1u32 << (level % 32), level + 1);
        code += &format!(
            "f{level}: LOP32I.AND R2, R0, {bit}; ISETP.NE.AND P0, PT, R2, RZ, PT; @P0 BRA set{level}
             CAL f{next}; ISCADD R1, R1, R1, 1; RET
             set{level}: CAL f{next}; IADD R1, R1, {next}; RET\n"
        );
    }
    code + &format!("f{depth}: IADD R1, R1, 7\n")
}

#[test]
fn each_call_returns_to_its_own_place() {
    let rows = [0, u32::MAX, 0x1234_5678, 0xdead_beef, 1, 1 << 23].map(|bits| vec![bits]);
    for depth in [3, 24] {
        let model = |bits: u32| {
            let unwind = |sum: u32, level: u32| {
                if bits >> level & 1 != 0 { sum.wrapping_add(level + 1) } else { sum.wrapping_mul(3) }
            };
            vec![(0..depth).rev().fold(7, unwind).wrapping_add(1000)]
        };
        let results = Snippet::new(&chain(depth), &["R0"], &["R1"]).run(&rows).unwrap();
        assert_eq!(results, rows.each_ref().map(|row| model(row[0])), "{depth} deep");
    }
}

#[test]
fn a_chain_past_the_limit_is_refused() {
    let error = Snippet::new(&chain(60), &["R0"], &["R1"]).run(&[vec![0]]).unwrap_err();
    assert!(format!("{error:#}").contains("more than 48 nested calls"), "{error:#}");
}
