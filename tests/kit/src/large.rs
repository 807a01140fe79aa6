//! Compute programs far larger than any game's, in the shapes that make a recompiler slow.

use heaviside_recompiler::isa;

/// The instructions of a large real shader.
pub const REAL_INSTRUCTIONS: usize = 2000;

/// How a large program is built.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// No branches.
    Straight,
    /// Each `if` inside the one before.
    Nest,
    /// One `if` and `else` after another.
    Branches,
    /// One loop after another.
    Loops,
    /// Branches back and forth, to anywhere.
    Tangle,
    /// One loop with very many ways out.
    Breaks,
    /// A buffer and a texture access in every few instructions.
    Accesses,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 7] =
        [Self::Straight, Self::Nest, Self::Branches, Self::Loops, Self::Tangle, Self::Breaks, Self::Accesses];

    /// The machine code of about this many instructions, for NVN's conventions.
    pub fn code(self, instructions: usize) -> Vec<u8> {
        let units = instructions / 6;
        let mut text =
            String::from("LDC.64 R20, c[0][0x310]; LDG.E.128 R0, [R20]; LDG.E.128 R4, [R20+16]; PBK end\ntop:\n");
        let mut closing = Vec::new();
        for n in 0..units {
            let (a, b, c) = (n % 8, (n + 3) % 8, (n * 5 + 1) % 8);
            let (work, test) = (format!("XMAD R{a}, R{b}, R{c}, R{a}"), format!("ISETP.LT.AND P0, PT, R{b}, R{c}, PT"));
            let store = format!("STG.E [R20+{}], R{a}", n % 64 * 4);
            text += &match self {
                Self::Straight => format!(
                    "{work}; {test}; SEL R{b}, R{a}, R{b}, P0; FMUL R{c}, R{c}, R{a}; {work}; SHL R{a}, R{a}, 1"
                ),
                Self::Nest => {
                    closing.push(format!("L{n}: {work}; {store}\n"));
                    format!("{work}; {work}; {test}; @P0 BRA L{n}")
                }
                Self::Branches => format!("{test}; SSY L{n}; @P0 SYNC; {work}; {store}; SYNC; L{n}:"),
                Self::Loops => format!("L{n}: {work}; {store}; {work}; IADD R{b}, R{b}, 1; {test}; @P0 BRA L{n}"),
                Self::Tangle => format!("L{n}: {work}; {store}; {work}; {work}; {test}; @P0 BRA L{}", n * 7919 % units),
                Self::Breaks => format!("{work}; {store}; {work}; {work}; {test}; @P0 BRK"),
                Self::Accesses => format!(
                    "IADD R22.CC, R{a}, c[0][{}]; IADD.X R23, RZ, c[0][{}]; LDG.E R{b}, [R22]; \
                     TEX.2D.LZ R{c}, R{b}, RZ, {}, 1; {work}; {store}",
                    0x310 + n % 16 * 16,
                    0x314 + n % 16 * 16,
                    8 + n % 32 * 2
                ),
            };
            text.push('\n');
        }
        text.extend(closing.into_iter().rev());
        text += if matches!(self, Self::Breaks) { "BRA top\n" } else { "BRK\n" };
        text += "end: STG.E.128 [R20], R0; STG.E.128 [R20+16], R4; EXIT";
        isa::assemble(&text).expect("the text is well formed").code
    }
}
