//! Random float code in lanes of four, as compilers make of vector source, but in any order and with lanes gone astray.
//!
//! R32 to R47 hold four vectors. The first two stay within ±16, and each later one is made only of those before it and
//! of [`FLOAT_ROWS`]. So all values are small whole numbers, and every result is exact.

use super::flow::Generator;
use super::machine::{Action, Guard, Thread};

/// The contents of `c[3]`.
pub const FLOAT_ROWS: [[f32; 4]; 4] =
    [[1.0, -2.0, 3.0, 5.0], [-7.0, 4.0, 0.0, 2.0], [6.0, -1.0, -3.0, 8.0], [2.0, 7.0, -5.0, -4.0]];

const FIRST_REGISTER: usize = 32;

type Meaning = fn([f32; 3]) -> f32;

const OPERATIONS: [(&str, Meaning); 10] = [
    ("FADD.FTZ {d}, {a}, {b}", |[a, b, _]| a + b),
    ("FADD {d}, {a}, -{b}", |[a, b, _]| a - b),
    ("FADD.FTZ {d}, -{a}, |{b}|", |[a, b, _]| b.abs() - a),
    ("FMUL.FTZ {d}, {a}, {b}", |[a, b, _]| a * b),
    ("FMUL {d}, {a}, -{b}", |[a, b, _]| a * -b),
    ("FMUL.FTZ.SAT {d}, {a}, {b}", |[a, b, _]| (a * b).clamp(0.0, 1.0)),
    ("FFMA.FTZ {d}, {a}, {b}, {c}", |[a, b, c]| a * b + c),
    ("FFMA.FTZ {d}, {a}, {b}, -{c}", |[a, b, c]| a * b - c),
    ("FMNMX.FTZ {d}, {a}, {b}, PT", |[a, b, _]| a.min(b)),
    ("FMNMX {d}, {a}, {b}, !PT", |[a, b, _]| a.max(b)),
];

#[derive(Clone, Copy)]
enum Float {
    /// An index into [`Thread::floats`].
    Register(usize),
    Constant(usize),
    Immediate(f32),
}

impl Float {
    fn of(self, thread: &Thread) -> f32 {
        match self {
            Self::Register(index) => thread.floats[index],
            Self::Constant(index) => FLOAT_ROWS.as_flattened()[index],
            Self::Immediate(value) => value,
        }
    }

    fn text(self) -> String {
        match self {
            Self::Register(index) => format!("R{}", FIRST_REGISTER + index),
            Self::Constant(index) => format!("c[3][{}]", index * 4),
            Self::Immediate(value) => format!("{value:?}"),
        }
    }
}

/// The text and the action of a step, for each of its lanes.
type Step = [(String, Action); 4];

impl Generator<'_, '_> {
    pub(super) fn vector_code(&mut self) {
        let home = self.random.below(2) as usize;
        let mut steps = Vec::from_iter(self.random.one_in(2).then(|| self.fill(home)));
        steps.extend([self.vector_operation(2), self.vector_operation(3), clamp(3, home)]);
        let observed = self.random.below(4) as usize;
        steps.push(self.observe(observed));

        let mut order: Vec<[usize; 2]> = (0..steps.len() * 4).map(|index| [index / 4, index % 4]).collect();
        match self.random.below(4) {
            0 => order.sort_by_key(|&[_, lane]| lane),
            1 => order.sort_by_key(|&[step, lane]| [step, 3 - lane]),
            _ => {}
        }
        for _ in 0..self.random.below(3) {
            let [first, second] = [(); 2].map(|()| self.random.below(order.len() as u32) as usize);
            order.swap(first, second);
        }
        let mut lanes = order.iter().map(|&[step, lane]| steps[step][lane].clone());
        if self.random.one_in(2) {
            let (skipped, past) = (self.random.below(order.len() as u32) as usize, self.new_label());
            self.branch_if(past, false);
            lanes.by_ref().take(skipped).for_each(|lane| self.add_lane(lane));
            self.label(past);
        }
        lanes.for_each(|lane| self.add_lane(lane));
    }

    /// A few lanes are left out, or have a guard.
    fn add_lane(&mut self, (text, action): (String, Action)) {
        let guard = if self.random.one_in(24) && !text.contains(';') { self.predicate() } else { Guard::default() };
        if !self.random.one_in(12) {
            self.add(guard, text, action);
        }
    }

    /// Mostly the lanes in their order, but also one for all, or any.
    fn swizzle(&mut self) -> [usize; 4] {
        match self.random.below(6) {
            0 | 1 => [self.random.below(4) as usize; 4],
            2 => [(); 4].map(|()| self.random.below(4) as usize),
            _ => [0, 1, 2, 3],
        }
    }

    fn registers_before(&mut self, vector: usize) -> [Float; 4] {
        let source = if self.random.one_in(2) { vector - 1 } else { self.random.below(vector as u32) as usize };
        self.swizzle().map(|lane| Float::Register(source * 4 + lane))
    }

    fn vector_operation(&mut self, vector: usize) -> Step {
        let ((pattern, meaning), row) = (self.random.pick(&OPERATIONS), self.random.below(4) as usize);
        let b = match self.random.below(4) {
            0 => self.registers_before(vector),
            // An immediate takes no sign or bars.
            1 if pattern.contains(" {b}") => self.swizzle().map(|lane| Float::Immediate(FLOAT_ROWS[row][lane])),
            _ => self.swizzle().map(|lane| Float::Constant(row * 4 + lane)),
        };
        let (a, c) = (self.registers_before(vector), self.registers_before(vector));
        std::array::from_fn(|lane| {
            let (d, sources) = (vector * 4 + lane, [a[lane], b[lane], c[lane]]);
            let operands = ["{a}", "{b}", "{c}"].into_iter().zip(sources).chain([("{d}", Float::Register(d))]);
            let text = operands.fold(pattern.to_owned(), |text, (name, float)| text.replace(name, &float.text()));
            (text, Action::each(move |it| it.floats[d] = meaning(sources.map(|source| source.of(it)))))
        })
    }

    /// Loads a row that differs between the threads.
    fn fill(&mut self, vector: usize) -> Step {
        let a = self.register();
        std::array::from_fn(|lane| {
            let d = vector * 4 + lane;
            let text = format!("LOP.AND R24, R{a}, 48; LDC {}, c[3][R24+{}]", Float::Register(d).text(), lane * 4);
            (text, Action::each(move |it| it.floats[d] = FLOAT_ROWS[it.r[a] as usize / 16 % 4][lane]))
        })
    }

    /// Mixes a vector into one of the results.
    fn observe(&mut self, vector: usize) -> Step {
        let d = self.register();
        std::array::from_fn(|lane| {
            let float = Float::Register(vector * 4 + lane);
            let text = format!("F2I.S32.F32 R24, {}; ISCADD R{d}, R24, R{d}, {}", float.text(), lane * 4);
            (text, Action::each(move |it| it.r[d] = it.r[d].wrapping_add_signed((float.of(it) as i32) << (lane * 4))))
        })
    }
}

fn clamp(from: usize, to: usize) -> Step {
    std::array::from_fn(|lane| {
        let (source, d) = (Float::Register(from * 4 + lane), to * 4 + lane);
        let text =
            format!("FMNMX R24, {}, 16.0, PT; FMNMX {}, R24, -16.0, !PT", source.text(), Float::Register(d).text());
        (text, Action::each(move |it| it.floats[d] = source.of(it).clamp(-16.0, 16.0)))
    })
}
