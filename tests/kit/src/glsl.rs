//! Random compute shaders in GLSL, whose results no correct compiler can change.
//!
//! Binding 0 is an array of [`BUFFER_WORDS`] words: eight for each thread, and then a few that all of them add to.

use std::ops::Range;

use crate::Random;

const THREADS: usize = 64;
/// The length of the buffer.
pub const BUFFER_WORDS: usize = THREADS * 8 + 4;

const PROLOGUE: &str = "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint w[]; };
shared uint exchange[64], totals[4];
uint t, a, b, c, d, array[4];
float x, y;
// Whole sixteenths below 256: sums and products of these are exact.
float tame(float f) { return floor(clamp(f, -255.0, 255.0) * 16.0) * 0.0625; }
";
const START: &str = "t = gl_LocalInvocationIndex;
a = w[t * 8]; b = w[t * 8 + 1]; c = w[t * 8 + 2]; d = w[t * 8 + 3];
array = uint[](w[t * 8 + 4], w[t * 8 + 5], w[t * 8 + 6], t);
x = tame(float(int(a) >> 20) * 0.125); y = float(b & 15u);
if (t < 4u) totals[t] = 0u;
barrier();
first();
exchange[t] = a ^ b;
barrier();
c += exchange[d & 63u] + totals[t & 3u];
barrier();
second();
w[t * 8] = a; w[t * 8 + 1] = b; w[t * 8 + 2] = c; w[t * 8 + 3] = d;
w[t * 8 + 4] = uint(int(x * 16.0)); w[t * 8 + 5] = uint(int(y * 16.0));
w[t * 8 + 6] = array[0] ^ array[1] * 3u ^ array[2] * 5u ^ array[3] * 7u;
";

/// In a pattern, `U`, `F` and `B` stand for expressions: unsigned, float and boolean. `V` is a variable.
#[rustfmt::skip]
const UNSIGNED: &[&str] = &[
    "(U + U)", "(U - U)", "(U * U)", "(U & U)", "(U | U)", "(U ^ U)", "(~U)", "(U << (U & 31u))", "(U >> (U & 31u))",
    "uint(int(U) >> (U & 31u))", "min(U, U)", "uint(max(int(U), int(U)))", "(U / (U | 1u))", "(U % 7u)",
    "uint(int(U) / 5)", "uint(bitCount(U))", "uint(findMSB(U))", "uint(findLSB(U))", "bitfieldReverse(U)",
    "bitfieldExtract(U, int(U & 15u), int(U & 15u))", "uint(bitfieldExtract(int(U), 5, 9))",
    "bitfieldInsert(U, U, int(U & 15u), 11)", "(B ? U : U)", "array[U & 3u]", "uint(int(F))", "uint(B)",
];
#[rustfmt::skip]
const FLOATS: &[&str] = &[
    "tame(F + F)", "tame(F - F)", "tame(F * F)", "min(F, F)", "max(F, -F)", "abs(F)", "fract(F)", "roundEven(F)",
    "trunc(F)", "step(F, F)", "float(U & 255u)", "(B ? F : F)", "clamp(F, 0.0, 1.0)",
];
#[rustfmt::skip]
const TRUTHS: &[&str] = &[
    "(U < U)", "(int(U) >= int(U))", "((U & 3u) == 0u)", "((U & 4u) != 0u)", "(F < F)", "(F != F)", "(B && B)", "(B || B)",
];
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "V = U;", "V += U;", "V ^= U;", "V = V * 33u + U;", "x = F;", "y = F;", "array[U & 3u] += U;", "w[t * 8 + 7] ^= U;",
    "atomicAdd(totals[U & 1u], U);", "atomicMax(totals[2], U);", "atomicXor(w[512u + (U & 3u)], U);",
];

/// A shader of about this many statements.
pub fn random_shader(random: &mut Random, statements: u32) -> String {
    let mut writer = Writer { random, text: PROLOGUE.into(), loops: 0 };
    for name in ["first", "second"] {
        writer.text += &format!("void {name}() {{\n");
        writer.block(statements / 2 + 1, false);
        writer.text += "}\n";
    }
    writer.text + "void main() {\n" + START + "}\n"
}

/// Drops the statements of a [`random_shader`] for as long as it still `fails`.
pub fn shrunk(source: &str, mut fails: impl FnMut(&String) -> bool) -> String {
    let mut lines: Vec<&str> = source.split_inclusive('\n').collect();
    let main = lines.iter().position(|line| line.starts_with("void main")).unwrap_or(0);
    for index in (PROLOGUE.lines().count()..main).rev() {
        if lines[index].ends_with(";\n") && !lines[index].contains(['{', '}']) {
            let line = lines.remove(index);
            if !fails(&lines.concat()) {
                lines.insert(index, line);
            }
        }
    }
    lines.concat()
}

struct Writer<'a, 'script> {
    random: &'a mut Random<'script>,
    text: String,
    /// The loops around this point.
    loops: u32,
}

impl Writer<'_, '_> {
    fn expand(&mut self, pattern: &str, depth: u32) {
        let mut before = ' ';
        for letter in pattern.chars() {
            let is_leaf = depth == 0 || self.random.one_in(4);
            let inner: Option<String> = match letter {
                _ if before.is_alphanumeric() => None,
                'V' => Some(self.random.pick(&["a", "b", "c", "d"]).into()),
                'U' if is_leaf && self.random.one_in(4) => Some(format!("{}u", self.random.word())),
                'U' => Some(self.random.pick(if is_leaf { &["a", "b", "c", "d", "t"] } else { UNSIGNED }).into()),
                'F' => Some(self.random.pick(if is_leaf { &["x", "y", "1.5"] } else { FLOATS }).into()),
                'B' => Some(self.random.pick(if is_leaf { &TRUTHS[..4] } else { TRUTHS }).into()),
                _ => None,
            };
            match inner {
                Some(inner) => self.expand(&inner, depth.saturating_sub(1)),
                None => self.text.push(letter),
            }
            before = letter;
        }
    }

    fn line(&mut self, pattern: &str) {
        self.expand(pattern, 2);
        self.text.push('\n');
    }

    fn blocks(&mut self, heads: &[&str], sizes: Range<u32>, in_switch: bool) {
        for head in heads {
            self.line(head);
            let size = self.random.within(sizes.clone());
            self.block(size, in_switch);
        }
    }

    fn block(&mut self, mut statements: u32, in_switch: bool) {
        while statements > 0 {
            let size = if self.random.one_in(3) { self.random.below(statements) + 1 } else { 1 };
            statements -= size;
            match self.random.below(if size > 1 { 6 } else { 16 }) {
                0 | 1 if size > 1 => {
                    self.blocks(&["if (B) {", "} else {"], 0..size, in_switch);
                    self.line("}");
                }
                2 if size > 1 => {
                    let heads =
                        ["switch (U & 7u) { case 0u: case 5u:", "break; case 1u:", "case 2u:", "break; default:"];
                    self.blocks(&heads, 1..size / 2 + 2, true);
                    self.line("break; }");
                }
                _ if size > 1 && self.loops < 3 => self.repeat(size - 1),
                0 if self.loops > 0 || in_switch => self.line("if (B) break;"),
                1 if self.loops > 0 => self.line("if (B) continue;"),
                2 => self.line("if (B && B) return;"),
                _ => {
                    let statement = self.random.pick(STATEMENTS);
                    self.line(statement);
                }
            }
        }
    }

    fn repeat(&mut self, statements: u32) {
        let (head, tail) = self.random.pick(&[
            ("for (uint i = U & 7u; i > 0u; i--) { a += i;", "}"),
            ("{ uint n = 0u; do {", "} while (++n < 5u && B); }"),
            ("for (uint n = 0u; n < 9u && B; n++) {", "}"),
        ]);
        self.loops += 1;
        self.blocks(&[head], statements..statements + 1, false);
        self.loops -= 1;
        self.line(tail);
    }
}
