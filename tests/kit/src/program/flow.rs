//! Generates the control flow. R20 is the fuel that every backward branch spends, and P6 says whether to take one.

use std::ops::Range;

use heaviside_recompiler::Stage;

use super::machine::{Action, FlagTest, Guard, Kind};
use super::{LITERALS, Line, Mix, Program, REGISTERS, memory};
use crate::Random;

const FUNCTIONS: u32 = 3;
/// The label of the code that stores the results. Those of the functions come before it.
const FINISH: u32 = FUNCTIONS;
const FUELLED: Guard = Guard(Some((6, true)));
const ALWAYS: (&str, FlagTest) = ("", |_| true);
const FLAG_TESTS: [(&str, FlagTest); 5] = [
    (".NE", |it| !it.zero),
    (".EQU", |it| it.zero),
    (".GE", |it| it.sign == it.overflow),
    (".LO", |it| !it.carry),
    (".HI", |it| it.carry && !it.zero),
];

pub struct Generator<'a, 'script> {
    pub random: &'a mut Random<'script>,
    pub program: Program,
    pub mix: Mix,
    /// What every run-time address in its own memory is a multiple of, as in arrays of vectors.
    pub stride: usize,
    labels: u32,
    /// The entries that the current function has on the control stack.
    stack: Vec<Kind>,
    /// The functions that it may call.
    callees: Range<u32>,
}

pub fn generate(random: &mut Random, program: Program, mix: Mix, statements: u32) -> Program {
    let stride = random.pick(&[1, 1, 8, 16]);
    let mut generator =
        Generator { random, program, mix, stride, labels: FINISH + 1, stack: Vec::new(), callees: 0..FUNCTIONS };
    let (stage, fuel) = (generator.program.stage, generator.random.within(4..24));
    let (start, finish) = ends(stage);
    generator.fixed(format!("{start}; MOV R20, {fuel}"), Action::each(move |thread| thread.fuel = fuel as i32));
    if mix != Mix::Warps && generator.random.one_in(8) {
        generator.add(Guard::default(), too_many_calls(), Action::each(|_| {}));
    }
    (0..3).for_each(|_| generator.comparison());
    generator.region(statements);
    generator.label(FINISH);
    generator.fixed(format!("{finish}; EXIT"), Action::Exit);
    for function in 0..FUNCTIONS {
        (generator.stack, generator.callees) = (vec![Kind::Return], function + 1..FUNCTIONS);
        generator.label(function);
        generator.region(statements / 8);
        generator.pop(Kind::Return);
    }
    generator.program
}

/// Calls that never run, but that are too many to inline, so that all functions are shared instead.
fn too_many_calls() -> String {
    let calls: String =
        (0..5).map(|level| format!("C{level}: {}RET; ", format!("CAL C{}; ", level + 1).repeat(4))).collect();
    format!(
        "ISETP.NE.AND P4, PT, R19, -1, PT; @P4 BRA past; CAL C0; BRA past; {calls}C5: {}RET; past: NOP",
        "NOP; ".repeat(48)
    )
}

/// The code that fills the registers, and that which makes results of them.
fn ends(stage: Stage) -> (String, &'static str) {
    let (inputs, outputs) = ("ALD.128 R0, a[0x80]; ALD.128 R4, a[0x90]", "AST.128 a[0x70], R0; AST.128 a[0x80], R4");
    match stage {
        Stage::Compute => (memory::prologue(), "STG.E.128 [R22], R0; STG.E.128 [R22+16], R4"),
        Stage::Fragment => {
            (".color_mask 0xff; IPA.PASS R0, a[0x70]; IPA.CONSTANT R1, a[0x80]; IPA R4, a[0x94], R0".into(), "")
        }
        Stage::Geometry => (inputs.into(), "AST.128 a[0x70], R0; AST.128 a[0x80], R4; OUT.EMIT R0, RZ, RZ"),
        _ => (inputs.into(), outputs),
    }
}

impl Generator<'_, '_> {
    fn fixed(&mut self, text: String, action: Action) {
        self.program.lines.push(Line { guard: Guard::default(), text, action, number: self.program.lines.len() });
    }

    pub fn add(&mut self, guard: Guard, text: String, action: Action) {
        let number = self.program.lines.len();
        self.program.lines.push(Line { guard, text, action, number });
        self.program.optional.push(number..number + 1);
    }

    pub fn register(&mut self) -> usize {
        self.random.below(REGISTERS) as usize
    }

    pub fn predicate(&mut self) -> Guard {
        Guard(Some((self.random.below(4) as usize, self.random.one_in(2))))
    }

    /// The guard of an instruction that mostly has none.
    pub fn guard(&mut self) -> Guard {
        if self.random.one_in(4) { self.predicate() } else { Guard::default() }
    }

    pub fn new_label(&mut self) -> u32 {
        self.labels += 1;
        self.labels - 1
    }

    pub fn label(&mut self, label: u32) {
        self.fixed(format!("L{label}:"), Action::Label(label));
    }

    /// A guard and a test of the flags. A branch `backwards` spends fuel.
    fn condition(&mut self, backwards: bool) -> (Guard, (&'static str, FlagTest)) {
        if self.random.one_in(2) {
            self.comparison();
        }
        let test = if self.random.one_in(5) { self.random.pick(&FLAG_TESTS) } else { ALWAYS };
        if !backwards {
            return (self.predicate(), test);
        }
        let wish = if self.random.one_in(3) { Guard::default() } else { self.predicate() };
        let spend = Action::each(move |thread| {
            thread.fuel -= 1;
            thread.p[6] = thread.fuel > 0 && wish.holds(thread);
        });
        self.fixed(format!("IADD R20, R20, -1; ISETP.GT.AND P6, PT, R20, RZ, {}", wish.name()), spend);
        (FUELLED, test)
    }

    pub fn branch_if(&mut self, label: u32, backwards: bool) {
        let ((guard, (suffix, test)), name) = (self.condition(backwards), self.random.pick(&["BRA", "BRA", "JMP"]));
        self.add(guard, format!("{name}{suffix} L{label}"), Action::Branch(label, test));
    }

    fn table(&mut self, guard: Guard, labels: Vec<u32>) {
        let (register, offset) = (self.register(), (LITERALS as usize + self.program.tables.len()) * 4);
        self.program.tables.extend(&labels);
        let last = labels.len() - 1;
        let read = format!("IMNMX.U32 R21, R{register}, {last}, PT; SHL R21, R21, 2; LDC R21, c[1][R21+{offset}]");
        self.fixed(read, Action::each(|_| {}));
        let name = self.random.pick(&["BRX", "JMX"]);
        self.add(guard, format!("{name} R21, 0"), Action::Table(register, labels));
    }

    /// Statements that all run under one control stack, so that any may branch to any other.
    fn region(&mut self, mut statements: u32) {
        let mut sizes = Vec::new();
        while statements > 0 {
            let size = if self.random.one_in(4) { self.random.below(statements) + 1 } else { 1 };
            sizes.push(size);
            statements -= size;
        }
        let labels: Vec<u32> = (0..=sizes.len()).map(|_| self.new_label()).collect();
        for (index, &size) in sizes.iter().enumerate() {
            self.label(labels[index]);
            let start = self.program.lines.len();
            match self.random.below(12) {
                _ if size > 1 => self.construct(size - 1),
                0..=2 if self.mix != Mix::Warps => self.jump(&labels, index),
                3 => self.leave(),
                4 if !self.callees.is_empty() => self.call(),
                _ => (0..self.random.within(1..4)).for_each(|_| self.operation()),
            }
            self.program.optional.push(start..self.program.lines.len());
        }
        self.label(labels[sizes.len()]);
    }

    fn jump(&mut self, labels: &[u32], here: usize) {
        let backwards = self.random.one_in(2);
        let targets = if backwards { labels } else { &labels[here + 1..] };
        let label = self.random.pick(targets);
        match self.random.below(6) {
            0 => {
                let guard = if backwards { self.condition(true).0 } else { self.guard() };
                let labels = (0..self.random.within(1..6)).map(|_| self.random.pick(targets)).collect();
                self.table(guard, labels);
            }
            // Such a program is never run, so its loops need not end.
            1 if !backwards || self.mix == Mix::Anything => {
                self.add(Guard::default(), format!("BRA L{label}"), Action::Branch(label, ALWAYS.1))
            }
            _ => self.branch_if(label, backwards),
        }
    }

    /// Leaves some construct early, or the program.
    fn leave(&mut self) {
        // Only SYNC cannot pass over the entries of other kinds.
        let reachable = |&&kind: &&Kind| kind != Kind::Sync || self.stack.last() == Some(&kind);
        let kinds: Vec<Kind> = self.stack.iter().filter(reachable).copied().collect();
        if kinds.is_empty() || self.random.one_in(12) {
            return if self.random.one_in(3) { self.branch_if(FINISH, false) } else { self.operation() };
        }
        let kind = self.random.pick(&kinds);
        let (guard, (suffix, test)) = self.condition(kind == Kind::Continue);
        self.add(guard, format!("{}{suffix}", names(kind).1), Action::Pop(kind, test));
    }

    fn call(&mut self) {
        let (function, name) = (self.random.within(self.callees.clone()), self.random.pick(&["CAL", "JCAL"]));
        self.add(Guard::default(), format!("{name} L{function}"), Action::Call(function));
    }

    fn push(&mut self, kind: Kind, label: u32) {
        self.fixed(format!("{} L{label}", names(kind).0), Action::Push(kind, label));
        self.stack.push(kind);
    }

    fn pop(&mut self, kind: Kind) {
        self.fixed(names(kind).1.into(), Action::Pop(kind, ALWAYS.1));
    }

    fn construct(&mut self, statements: u32) {
        let (end, depth, choice) = (self.new_label(), self.stack.len(), self.random.below(10));
        let kind = match choice {
            0..=3 => Kind::Sync,
            4..=8 => Kind::Break,
            _ => self.random.pick(&[Kind::Return, Kind::LongJump]),
        };
        self.push(kind, end);
        match choice {
            0..=2 | 9 => self.arms(kind, 2, statements),
            3 | 4 => {
                let count = self.random.within(3..6);
                self.arms(kind, count, statements);
            }
            _ => self.repeat(statements),
        }
        self.stack.truncate(depth);
        self.label(end);
    }

    /// An `if` with two arms, or a switch with more.
    fn arms(&mut self, kind: Kind, count: u32, statements: u32) {
        let labels: Vec<u32> = (0..count).map(|_| self.new_label()).collect();
        if count == 2 {
            self.branch_if(labels[1], false);
        } else {
            let table = (0..count + 1).map(|_| self.random.pick(&labels)).collect();
            self.table(Guard::default(), table);
        }
        for (number, label) in (1..).zip(labels) {
            self.label(label);
            let size = self.random.below(statements * 2 / count + 1);
            self.region(size);
            if number == count || self.mix == Mix::Warps || !self.random.one_in(4) {
                self.pop(kind);
            }
        }
    }

    /// A loop that goes round by CONT, which may be pushed once or in every round, or by a branch.
    fn repeat(&mut self, statements: u32) {
        let (top, style) = (self.new_label(), self.random.below(3));
        // A CONT in here must not reach an outer loop's entry through the PBK.
        let outer = self.stack.clone();
        self.stack.retain(|&kind| kind != Kind::Continue);
        if style == 0 {
            self.push(Kind::Continue, top);
        }
        self.label(top);
        if style == 1 {
            self.push(Kind::Continue, top);
        }
        self.region(statements);
        if style == 2 {
            self.branch_if(top, true);
        } else {
            let (guard, _) = self.condition(true);
            self.add(guard, "CONT".into(), Action::Pop(Kind::Continue, ALWAYS.1));
        }
        // Lanes run this apart, each as it leaves the loop.
        if self.random.one_in(3) {
            self.operation();
        }
        self.pop(Kind::Break);
        self.stack = outer;
    }

    fn operation(&mut self) {
        match (self.mix, self.random.below(8)) {
            (Mix::Warps, 0..=2) => self.warp_operation(),
            (Mix::Integers | Mix::Anything, 0..=4) => self.arbitrary(),
            (_, 5) if self.program.stage == Stage::Compute => self.memory_operation(),
            // An arbitrary instruction could read these floats, and devices differ on the sign of a zero.
            (Mix::Modelled | Mix::Anything, 6) => self.vector_code(),
            _ => self.arithmetic(),
        }
    }
}

/// The instructions that push and pop an entry.
fn names(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Sync | Kind::Diverged => ("SSY", "SYNC"),
        Kind::Break => ("PBK", "BRK"),
        Kind::Continue => ("PCNT", "CONT"),
        Kind::Return => ("PRET", "RET"),
        Kind::LongJump => ("PLONGJMP", "LONGJMP"),
    }
}
