//! Compute programs far larger than any game's, in the shapes that make a recompiler slow.

use heaviside_recompiler::limits::{self, Limit};
use heaviside_recompiler::{CompiledStage, Compiler, Launch, Profile, Result, ShaderState, Stage, isa};

use crate::heap;
use crate::pipeline::{GuestCode, Surroundings};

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

    /// A program of about this many instructions.
    pub fn code(self, instructions: usize) -> GuestCode {
        // With six instructions for each, the largest loop that is timed would have more exits than SPIR-V can join.
        let units = instructions / if matches!(self, Self::Breaks) { 7 } else { 6 };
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
                Self::Tangle => {
                    // One switch leads to all targets, and to the entry.
                    let target = n * 7919 % units.min(limits::SWITCH_CASES.most as usize - 1);
                    format!("L{n}: {work}; {store}; {work}; {work}; {test}; @P0 BRA L{target}")
                }
                Self::Breaks => format!("{work}; {store}; {work}; {work}; {work}; {test}; @P0 BRK"),
                Self::Accesses => format!(
                    "IADD R22.CC, R{a}, c[0][{}]; IADD.X R23, RZ, c[0][{}]; LDG.E R{b}, [R22]; \
                     LOP.AND R9, R{b}, 8; LDC R9, c[2][R9+{}]; TEX.B.2D.LZ R{c}, R{b}, R9, 1",
                    0x310 + n % 16 * 16,
                    0x314 + n % 16 * 16,
                    0x20 + n % 32 * 16
                ),
            };
            text.push('\n');
        }
        text.extend(closing.into_iter().rev());
        text += if matches!(self, Self::Breaks) { "BRA top\n" } else { "BRK\n" };
        text += "end: LOP.AND R9, R0, 24; LDC R9, c[2][R9+0x20]; TEX.B.2D.LZ R0, R2, R9, 1\n";
        text += "STG.E.128 [R20], R0; STG.E.128 [R20+16], R4; EXIT";
        compute(&text, Vec::new())
    }
}

fn compute(text: &str, literals: Vec<u8>) -> GuestCode {
    GuestCode { stage: Stage::Compute, code: isa::assemble(text).expect("the text is well formed").code, literals }
}

fn each(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

/// Reaches `body` under 2 to the power of `levels` control stacks, each of which needs a copy of it.
fn copied(levels: u32, body: &str) -> String {
    let forks = each(levels, |n| format!("ISETP.LT.AND P0, PT, R0, {n}, PT; @P0 BRA F{n}; SSY F{n}; F{n}:"));
    format!("LDC.64 R20, c[0][0x310]; LDG.E.128 R0, [R20]\n{forks}{body}; STG.E [R20], R0; EXIT")
}

/// Small programs that each go far past a limit, with that limit.
pub fn past_limits() -> Vec<(Limit, GuestCode)> {
    let pushes = |count| each(count, |n| format!("SSY S{n}; S{n}:"));
    let table =
        |last| format!("IMNMX.U32 R4, R0, {last}, PT; SHL R4, R4, 2; LDC R4, c[1][R4]; BRX R4, next; next: NOP");
    let calls = |levels| each(levels, |n| format!("C{n}: CAL C{0}; CAL C{0}; RET", n + 1)) + &format!("C{levels}: RET");
    let loops = each(2000, |n| format!("L{n}: NOP")) + &each(2000, |n| format!("@P0 BRA L{}", 1999 - n));
    let every_register = each(250, |n| format!("IADD R{n}, R{n}, c[3][0]"));
    let ways_out = |count| each(count, |_| "ISETP.LT.AND P0, PT, R0, R1, PT; IADD R0, R0, R2; @P0 BRK".into());
    let wide_loop = |n| format!("PBK E{n}; T{n}: @P1 BRK; {every_register}{}BRA T{n}; E{n}: NOP", ways_out(30_000));
    let many_calls = "CAL F;".repeat(17_000) + "EXIT; F:" + &"NOP;".repeat(20) + "RET";
    let programs = [
        (limits::CODE_BYTES, "JMP 0x1000000".into()),
        (limits::INSTRUCTIONS, copied(14, &"NOP;".repeat(1000))),
        (limits::BLOCKS, copied(30, "")),
        (limits::BLOCKS, pushes(980) + &copied(30, "")),
        (limits::STACK_DEPTH, pushes(2000) + "EXIT"),
        (limits::CALL_DEPTH, calls(100)),
        (limits::LOOP_DEPTH, loops + "EXIT"),
        (limits::JUMP_TABLE, copied(0, &table(10_000))),
        (limits::JUMP_TABLES, copied(8, &table(4000))),
        (limits::VALUES, copied(9, &"PRMT R0, R1, R0, R2;".repeat(1000))),
        (limits::VALUES, each(2, wide_loop) + "EXIT"),
        (limits::SWITCH_CASES, many_calls),
        (limits::LOOP_EDGES, format!("LDL R0, [R0]; PBK end; top: {}BRA top; end: EXIT", ways_out(33_000))),
        (limits::IDS, copied(9, &"F2I.S32.F32 R0, R0;".repeat(1200))),
        (limits::RESOURCES, each(2000, |n| format!("TEX.2D.LZ R0, R0, RZ, {n}, 1")) + "EXIT"),
    ];
    programs.into_iter().map(|(limit, text)| (limit, compute(&text, vec![0; 1 << 16]))).collect()
}

/// Translates for `nvidia` on a stack of 256 KiB. It also gives the peak of the heap, if [`heap::Counting`] counts it.
pub fn translate_on_small_stack(guest: &GuestCode) -> (Result<Vec<CompiledStage>>, i64) {
    let surroundings = Surroundings {
        profile: Profile::builtin("nvidia").expect("the name is built in"),
        state: ShaderState { launch: Launch { local_size: [64, 1, 1], ..Launch::default() }, ..ShaderState::default() },
        textures: Vec::new(),
        is_nvn: true,
    };
    let translate = || heap::with_peak(|| surroundings.translate(&mut Compiler::new(), std::slice::from_ref(guest)));
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, translate);
        thread.expect("a thread can be started").join().expect("translating does not panic")
    })
}
