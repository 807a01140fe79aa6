//! Random arithmetic, each instruction with its meaning in plain Rust. R24 to R28 are scratch.

use super::LITERALS;
use super::flow::Generator;
use super::machine::{Action, Guard, Thread};

type Binary<T = u32> = fn(T, T) -> T;

const BINARY: [(&str, Binary); 19] = [
    ("IADD {d}, {a}, {b}", u32::wrapping_add),
    ("IADD {d}, -{a}, {b}", |a, b| b.wrapping_sub(a)),
    ("IMUL {d}, {a}, {b}", u32::wrapping_mul),
    ("IMUL.U32.U32.HI {d}, {a}, {b}", |a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32),
    ("IMUL.HI {d}, {a}, {b}", |a, b| ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32),
    ("ISCADD {d}, {a}, {b}, 3", |a, b| (a << 3).wrapping_add(b)),
    ("LOP.AND {d}, {a}, {b}", |a, b| a & b),
    ("LOP.OR {d}, {a}, {b}", |a, b| a | b),
    ("LOP.XOR {d}, {a}, {b}", |a, b| a ^ b),
    ("LOP.XOR {d}, ~{a}, {b}", |a, b| !a ^ b),
    ("SHL {d}, {a}, {b}", u32::unbounded_shl),
    ("SHL.W {d}, {a}, {b}", u32::wrapping_shl),
    ("SHR.U32 {d}, {a}, {b}", u32::unbounded_shr),
    ("SHR {d}, {a}, {b}", |a, b| (a as i32).unbounded_shr(b) as u32),
    ("IMNMX.U32 {d}, {a}, {b}, PT", u32::min),
    ("IMNMX {d}, {a}, {b}, !PT", |a, b| (a as i32).max(b as i32) as u32),
    ("BFE.U32 {d}, {a}, {b}", |a, b| a.unbounded_shr(b & 0xff) & !u32::MAX.unbounded_shl(b >> 8 & 0xff)),
    ("MOV {d}, {b}", |_, b| b),
    ("POPC {d}, {b}", |_, b| b.count_ones()),
];

/// A source: its text, and where its value is.
#[derive(Clone, Copy)]
enum Source {
    Register(usize),
    Fixed(u32),
}

impl Source {
    fn of(self, thread: &Thread) -> u32 {
        match self {
            Self::Register(number) => thread.r[number],
            Self::Fixed(value) => value,
        }
    }
}

impl Generator<'_, '_> {
    fn source(&mut self) -> (String, Source) {
        let (register, index) = (self.register(), self.random.below(LITERALS));
        let immediate = match self.random.below(3) {
            0 => self.random.below(33) as i32,
            1 => (self.random.below(34) << 8 | self.random.below(34)) as i32,
            _ => (self.random.word() as i32) << 12 >> 12,
        };
        match self.random.below(4) {
            0 => (immediate.to_string(), Source::Fixed(immediate as u32)),
            1 => (format!("c[1][{}]", index * 4), Source::Fixed(self.program.literals[index as usize])),
            _ => (format!("R{register}"), Source::Register(register)),
        }
    }

    pub(super) fn arithmetic(&mut self) {
        let ([d, a, c], (text, b), guard) = ([(); 3].map(|()| self.register()), self.source(), self.guard());
        match self.random.below(16) {
            0 | 1 => self.comparison(),
            2 => self.addition(),
            3 => self.floats(),
            4 => {
                let choice = self.predicate();
                let select = Action::each(move |it| it.r[d] = if choice.holds(it) { it.r[a] } else { b.of(it) });
                self.add(guard, format!("SEL R{d}, R{a}, {text}, {}", choice.name()), select);
            }
            5 => {
                let b = self.register();
                let text = format!("XMAD R24, R{a}, R{b}, R{c}; XMAD.MRG R25, R{a}, R{b}.H1, RZ");
                let multiply = Action::each(move |it| it.r[d] = it.r[a].wrapping_mul(it.r[b]).wrapping_add(it.r[c]));
                self.add(Guard::default(), format!("{text}; XMAD.PSL.CBCC R{d}, R{a}.H1, R25.H1, R24"), multiply);
            }
            6 => {
                let table = self.random.below(256);
                let look_up = Action::each(move |it| {
                    let row =
                        |bit: u32| [it.r[a], b.of(it), it.r[c]].iter().fold(0, |row, word| row * 2 + (word >> bit & 1));
                    it.r[d] = (0..32).map(|bit| (table >> row(bit) & 1) << bit).sum();
                });
                self.add(guard, format!("LOP3.LUT R{d}, R{a}, {text}, R{c}, {table}"), look_up);
            }
            7 => {
                let insert = Action::each(move |it| {
                    let (position, length) = (b.of(it) & 0xff, b.of(it) >> 8 & 0xff);
                    let mask = (!u32::MAX.unbounded_shl(length)).unbounded_shl(position);
                    it.r[d] = it.r[c] & !mask | it.r[a].unbounded_shl(position) & mask;
                });
                self.add(guard, format!("BFI R{d}, R{a}, {text}, R{c}"), insert);
            }
            // Mixing keeps the registers from all becoming 0, and so keeps earlier mistakes in sight.
            8 | 9 => {
                let mix = Action::each(move |it| it.r[d] = (it.r[d] << 5).wrapping_add(it.r[d]) ^ it.r[a] >> 3);
                self.add(
                    Guard::default(),
                    format!("SHR.U32 R24, R{a}, 3; ISCADD R25, R{d}, R{d}, 5; LOP.XOR R{d}, R25, R24"),
                    mix,
                );
            }
            _ => {
                let (pattern, meaning) = self.random.pick(&BINARY);
                let text =
                    pattern.replace("{d}", &format!("R{d}")).replace("{a}", &format!("R{a}")).replace("{b}", &text);
                self.add(guard, text, Action::each(move |it| it.r[d] = meaning(it.r[a], b.of(it))));
            }
        }
    }

    fn addition(&mut self) {
        let ([d, a, b], guard) = ([(); 3].map(|()| self.register()), self.guard());
        let (subtracts, extended) = (self.random.one_in(2), self.random.one_in(3));
        let (suffix, flags) = if extended { (".X", "") } else { ("", ".CC") };
        let text = format!("IADD{suffix} R{d}{flags}, R{a}, {}R{b}", if subtracts { "-" } else { "" });
        let add = Action::each(move |it| {
            let (a, b) = (it.r[a], if subtracts { !it.r[b] } else { it.r[b] });
            let carry = if extended { it.carry } else { subtracts };
            let sum = u64::from(a) + u64::from(b) + u64::from(carry);
            it.r[d] = sum as u32;
            if !extended {
                (it.zero, it.sign, it.carry) = (sum as u32 == 0, (sum as i32) < 0, sum >> 32 != 0);
                it.overflow = i64::from(a as i32) + i64::from(b as i32) + i64::from(carry) != i64::from(sum as i32);
            }
        });
        self.add(guard, text, add);
    }

    pub(super) fn comparison(&mut self) {
        let (p, a, (text, b), guard) = (self.random.below(4) as usize, self.register(), self.source(), self.guard());
        if self.random.one_in(2) {
            let bit = 1 << self.random.below(8);
            let test = Action::each(move |it| it.p[p] = it.r[a] & bit != 0);
            return self.add(guard, format!("LOP.AND.NZ P{p}, RZ, R{a}, {bit}"), test);
        }
        let (outcomes, signed, other) = (self.random.within(1..7), self.random.one_in(2), self.guard());
        let (name, sign) =
            (["LT", "EQ", "LE", "GT", "NE", "GE"][outcomes as usize - 1], if signed { "" } else { ".U32" });
        let combiners: [(_, Binary<bool>); 2] = [("AND", |a, b| a && b), ("XOR", |a, b| a != b)];
        let (combiner, combine) = self.random.pick(&combiners);
        let compare = Action::each(move |it| {
            let order = if signed { (it.r[a] as i32).cmp(&(b.of(it) as i32)) } else { it.r[a].cmp(&b.of(it)) };
            it.p[p] = combine(outcomes >> (order as i32 + 1) & 1 != 0, other.holds(it));
        });
        self.add(guard, format!("ISETP.{name}{sign}.{combiner} P{p}, PT, R{a}, {text}, {}", other.name()), compare);
    }

    /// One operation on each byte of a register as a float. Every result is exact.
    fn floats(&mut self) {
        let [d, a, b] = [(); 3].map(|()| self.register());
        let operations: [(_, Binary<i32>); 5] = [
            ("FADD.FTZ {x}, {x}, -R28", |x, y| x - y),
            ("FMUL.FTZ {x}, {x}, R28", |x, y| x * y),
            ("FFMA.FTZ {x}, {x}, R28, {x}", |x, y| x * y + x),
            ("FMNMX {x}, |{x}|, R28, PT", |x, y| x.abs().min(y)),
            ("FSETP.LT.AND P5, PT, {x}, R28, PT; @P5 FMUL {x}, {x}, -2", |x, y| if x < y { x * -2 } else { x }),
        ];
        let (pattern, meaning) = self.random.pick(&operations);
        let mut text = format!("I2F.F32.S8 R28, R{b}");
        for (byte, selector) in ["", ".B1", ".B2", ".B3"].into_iter().enumerate() {
            let x = format!("R{}", 24 + byte);
            text += &format!("; I2F.F32.S8 {x}, R{a}{selector}; {}; F2I.S32.F32 {x}, {x}", pattern.replace("{x}", &x));
        }
        text += &format!("; ISCADD R24, R25, R24, 8; ISCADD R24, R26, R24, 16; ISCADD R{d}, R27, R24, 24");
        let apply = Action::each(move |it| {
            let results = it.r[a].to_be_bytes().map(|byte| meaning((byte as i8).into(), (it.r[b] as i8).into()));
            it.r[d] = results.into_iter().fold(0, |sum: i32, result| (sum << 8).wrapping_add(result)) as u32;
        });
        self.add(Guard::default(), text, apply);
    }
}
