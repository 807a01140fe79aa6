use super::{assemble, disassemble};
use crate::isa::table::ENCODINGS;
use crate::{Header, Interpolation, OutputTopology, Stage};

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Bits of which a quarter, half or three quarters are set, since defaults are all zeros or all ones.
    fn bits(&mut self) -> u64 {
        match self.next() % 3 {
            0 => self.next() & self.next(),
            1 => self.next() | self.next(),
            _ => self.next(),
        }
    }
}

fn word(text: &str) -> u64 {
    let assembly = assemble(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    u64::from_le_bytes(assembly.code[8..16].try_into().unwrap())
}

fn text(word: u64) -> String {
    disassemble(Stage::Compute, &[0, word].map(u64::to_le_bytes).concat(), 0).lines.remove(0).text
}

#[test]
fn every_encoding_survives_a_round_trip() {
    let mut random = Random(1);
    for encoding in &ENCODINGS {
        let mut readable = 0;
        for round in 0..60 {
            let stray = if round % 4 == 0 { random.bits() >> 13 } else { 0 };
            let original = encoding.pattern | random.bits() & encoding.operand_bits | stray;
            let text = text(original);
            readable += usize::from(!text.starts_with(".word"));
            assert_eq!(word(&format!("L_0008: {text}")), original, "{text}");
        }
        assert!(readable > 0, "{} is never readable", encoding.definition.name);
    }
}

#[test]
fn whole_programs_survive_a_round_trip() {
    let mut random = Random(2);
    for round in 0..140 {
        let stage = Stage::ALL[round % Stage::ALL.len()];
        let mut code: Vec<u8> = (0..stage.header_bytes() / 8).flat_map(|_| random.bits().to_le_bytes()).collect();
        for index in 0..24 {
            let near_branch = 0xe240_0000_0007_000f | (random.next() % 32).wrapping_sub(16) << 43 >> 20;
            let word = match (index % 4, random.next() % 4) {
                (0, _) => random.next() >> 1,
                (_, 0) => near_branch,
                _ => random.next(),
            };
            code.extend(word.to_le_bytes());
        }
        let listing = format!("{:#}", disassemble(stage, &code, 0x30));
        let assembly = assemble(&listing).unwrap_or_else(|error| panic!("{error}\n{listing}"));
        assert_eq!((assembly.stage, assembly.code), (stage, code), "{listing}");
    }
}

/// The words are as compilers emit them.
#[test]
fn text_and_words_correspond() {
    for (expected_word, expected_text) in [
        (0xe300_0000_0007_000f, "EXIT"),
        (0x50b0_0000_0007_0f00, "NOP"),
        (0x4c59_5008_0048_0100, "@!P0 FADD.FTZ R0, -|R1|, c[0x2][0x10]"),
        (0x5c98_0780_0017_0000, "MOV R0, R1"),
        (0x0103_f800_0007_f003, "MOV32I R3, 0x3f800000"),
        (0x3968_003f_0007_0100, "FMUL R0, R1, -0.5"),
        (0x3870_003f_f807_0200, "DADD R0, R2, 1.5"),
        (0x3811_0000_0057_0100, "IADD R0, R1, -(0x5)"),
        (0x5b63_0380_0017_0007, "ISETP.LT.AND P0, PT, R0, R1, PT"),
        (0x5cb0_0180_0017_1a00, "F2I.S32.F32.TRUNC R0, R1"),
        (0xf0c8_0000_0217_0000, "S2R R0, SR_TID.X"),
        (0xeed5_2fff_ff07_0204, "LDG.E.64 R4, [R2-0x10]"),
        (0xef94_0030_0107_0100, "LDC R0, c[0x3][R1+0x10]"),
        (0xefd9_ff80_0807_ff00, "ALD.128 R0, a[0x80]"),
        (0xe043_ff88_0047_ff00, "IPA R0, a[0x80], R4"),
        (0xe240_0fff_ff87_000f, "BRA L_0008"),
        (0xe240_0fff_ff07_000f, "BRA L_0008 &group"),
    ] {
        assert_eq!(text(expected_word), expected_text);
        assert_eq!(word(&format!("L_0008: {expected_text}")), expected_word, "{expected_text}");
    }
}

#[test]
fn spellings_that_mean_the_same() {
    for (one, other) in [
        ("fadd.sat.ftz r0,r1,1", "FADD.FTZ.SAT R0, R1, 0x3f800000"),
        ("MOV32I R0, -2.5", "MOV32I R0, 0xc0200000"),
        ("MOV R0, 0xffffffff", "MOV R0, -1, 15"),
        ("LOP.AND R0, R1, ~R2", "LOP.AND PT, R0, R1, ~R2"),
        ("LDS R0, [ R1 + -4 ]", "LDS R0, [R1-0x4]"),
        ("HADD2 R0, -|R1.H0_H0|, R2", "HADD2 R0, -|R1|.H0_H0, R2"),
        ("XMAD R0, R1.H1, R2, RZ", "XMAD.U16.U16 R0, R1.H1, R2, R255"),
        ("DMUL R0, R2, 0x4000000000000000", "DMUL R0, R2, 2"),
    ] {
        assert_eq!(word(one), word(other), "{one}");
    }
}

#[test]
fn layout_and_comments_change_nothing() {
    let clean = assemble(".stage vertex\nloop:\nALD R0, a[0x80]\n@P0 BRA loop\nEXIT\n").unwrap();
    let messy = "\u{feff}\t.STAGE  Vertex # the stage\r\n\r\n/* two\r\nlines */ Loop : ald r0 , A[0X80];// one\r@p0\tbra LOOP; exit;";
    assert_eq!(assemble(messy).unwrap(), clean);
    assert_eq!(clean.label("LOOP"), Some(0x58));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, cause) in [
        ("FROB R0", "unknown instruction `FROB`"),
        ("FADD.WIDE R0, R1, R2", "`WIDE` is not a modifier"),
        ("FADD R0, R1", "operand 3 is missing"),
        ("FADD R0, R1, R2, R3", "operand 4, `R3`, has no place"),
        ("FADD R0, R256, R1", "operand 2, `R256`, should be a register"),
        ("FADD R0, R1, 0.1", "FADD32I has room"),
        ("FMUL R0, |R1|, R2", "`|` is not a modifier"),
        ("FFMA32I R0, R1, 2.0, R2", "same register as the destination"),
        ("MOV R0, c[0x1][0x2]", "multiple of 4"),
        ("MOV R0, 1.0", "MOV32I takes a float"),
        ("IMUL.U32 R0, R1, R2", "another of the modifiers U32, S32"),
        ("ISETP P0, PT, R0, R1, PT", "one of the modifiers F, LT"),
        ("@P0 SSY top", "cannot have a guard"),
        ("BRA nowhere", "no such label"),
        ("top:", "defined twice"),
        (".stage pixel", "not one of vertex_a, vertex"),
        (".writes_depth", "compute program has no header"),
        ("/* open", "no `*/`"),
    ] {
        let error = assemble(&format!("top: NOP\r\n\r\n{text}\r\nEXIT")).unwrap_err();
        assert!(error.line == 3 && error.cause.contains(cause), "{text}: {error}");
    }
}

#[test]
fn damaged_text_never_panics() {
    let mut random = Random(3);
    let pieces = ["", "é", "-", "|", "(", ")", "[", "]", ".", ",", "@", "&", ":", " ", "99999999999999999999", "0x"];
    for encoding in ENCODINGS.iter().cycle().take(3000) {
        let mut text = text(encoding.pattern | random.bits() & encoding.operand_bits);
        let at = random.next() as usize % text.len();
        text.replace_range(at..=at, pieces[random.next() as usize % pieces.len()]);
        assert!(assemble(&text).map_or_else(|error| error.line == 1, |assembly| assembly.code.len() == 32), "{text}");
    }
}

#[test]
fn the_header_follows_the_code_unless_directives_say_otherwise() {
    let header = |text: &str| Header::from_bytes(&assemble(text).unwrap().code).unwrap();
    let vertex = header(".stage vertex; ALD.64 R0, a[0x90]; AST.128 a[0x70], R0; STL [0x10], R0; EXIT");
    assert_eq!(vertex.stage(), Some(Stage::Vertex));
    assert_eq!(vertex.inputs().iter().collect::<Vec<_>>(), [0x90, 0x94]);
    assert_eq!(vertex.outputs().iter().collect::<Vec<_>>(), [0x70, 0x74, 0x78, 0x7c]);
    assert_eq!(vertex.local_bytes(), 32);

    let code = "IPA.PASS R0, a[0x7c]; IPA R1, a[0x80], R0; IPA.PASS R2, a[0x84]; EXIT";
    let derived = header(&format!(".stage fragment; {code}"));
    assert_eq!(derived.inputs().iter().collect::<Vec<_>>(), [0x7c, 0x80, 0x84]);
    assert_eq!(
        [0x80, 0x84].map(|at| derived.interpolation(at).unwrap()),
        [Interpolation::Perspective, Interpolation::Linear]
    );
    let divided =
        header(".stage fragment; IPA.PASS R0, a[0x7c]; IPA.PASS R1, a[0x80]; MUFU.RCP R0, R0; FMUL R0, R0, R1");
    assert_eq!(divided.interpolation(0x80), Some(Interpolation::Perspective));
    let given = header(&format!(".stage fragment; .input a[0x80].y, flat; .color_mask 0x3f; .writes_depth; {code}"));
    assert_eq!(given.inputs().iter().collect::<Vec<_>>(), [0x84]);
    assert_eq!(given.interpolation(0x84), Some(Interpolation::Flat));
    assert_eq!((given.color_components(), given.writes_depth()), (0x3f, true));

    let geometry = header(".stage geometry; .output_topology points; OUT.EMIT R0, RZ, RZ; OUT.EMIT R0, R0, RZ; EXIT");
    assert_eq!((geometry.output_topology(), geometry.max_output_vertices()), (Some(OutputTopology::Points), 2));
}
