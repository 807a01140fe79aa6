//! Each test of the flags against each of their states, as the console answers.

use crate::harness::Snippet;

#[test]
fn every_test_in_every_state() {
    let tests = |flags: u32| {
        let [z, s, c, o] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
        [
            ("LT", (s && !z) ^ o),
            ("EQ", z && !s),
            ("LE", s ^ (z || o)),
            ("GT", s == o && !z),
            ("NE", !z),
            ("GE", s == o),
            ("NUM", !(s && z)),
            ("NAN", s && z),
            ("LTU", s ^ o),
            ("EQU", z),
            ("LEU", (s ^ o) || z),
            ("GTU", s == (z || o)),
            ("NEU", s || !z),
            ("GEU", (z || !s) ^ o),
            ("LO", !c),
            ("HS", c),
            ("LS", z || !c),
            ("HI", c && !z),
            ("SFF", !s),
            ("SFT", s),
            ("OFF", !o),
            ("OFT", o),
            ("RLE", s || z),
            ("RGT", !s && !z),
            ("F", false),
        ]
    };
    let mut code = String::from("MOV R0, RZ; MOV R1, RZ\n");
    for (index, (name, _)) in tests(0).into_iter().enumerate() {
        let bit = 1 << index;
        code += &format!("CSETP.{name}.AND P0, PT, PT; @P0 LOP32I.OR R0, R0, {bit}\n");
        code += &format!("BRA.{name} on{bit}; LOP32I.OR R1, R1, {bit}; on{bit}: LOP32I.XOR R1, R1, {bit}\n");
    }
    let rows: Vec<[u32; 1]> = (0..16).map(|flags| [flags]).collect();
    for folded in [false, true] {
        let results = Snippet { folded, ..Snippet::new(&code, &["CC"], &["R0", "R1"]) }.run(&rows).unwrap();
        for (flags, got) in (0..).zip(results) {
            let wanted = (0..).zip(tests(flags)).map(|(index, (_, holds))| u32::from(holds) << index).sum::<u32>();
            assert_eq!(got, [wanted; 2], "flags {flags:04b}");
        }
    }
}
