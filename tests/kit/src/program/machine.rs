//! The reference interpreter: a warp of 32 lanes with the console's control stack. It shares no code with the recompiler.

use std::fmt;
use std::rc::Rc;

use super::{Line, REGISTERS, ROW_WORDS};

#[derive(Clone, Default)]
pub struct Thread {
    pub r: [u32; REGISTERS as usize],
    pub floats: [f32; 16],
    pub p: [bool; 7],
    pub zero: bool,
    pub sign: bool,
    pub carry: bool,
    pub overflow: bool,
    /// How many more times it may branch backwards.
    pub fuel: i32,
    /// The bytes of its global, local and shared memory.
    pub memory: [[u8; 32]; 3],
}

/// A predicate, and the value that it must have.
#[derive(Clone, Copy, Default)]
pub struct Guard(pub Option<(usize, bool)>);

impl Guard {
    pub fn holds(self, thread: &Thread) -> bool {
        self.0.is_none_or(|(predicate, wanted)| thread.p[predicate] == wanted)
    }

    /// As an operand.
    pub fn name(self) -> String {
        self.0.map_or("PT".into(), |(predicate, wanted)| format!("{}P{predicate}", if wanted { "" } else { "!" }))
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_some() { write!(f, "@{} ", self.name()) } else { Ok(()) }
    }
}

/// The kinds of entry on the control stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Sync,
    Break,
    Continue,
    Return,
    LongJump,
    /// The lanes that did not take a branch.
    Diverged,
}

/// Gets the threads, and a bit for each that runs it.
pub type WarpEffect = Rc<dyn Fn(&mut [Thread], u32)>;
/// A test of the flags, which must hold as well as the guard.
pub type FlagTest = fn(&Thread) -> bool;

#[derive(Clone)]
pub enum Action {
    Label(u32),
    Compute(WarpEffect),
    /// Has no model.
    Unknown,
    Branch(u32, FlagTest),
    /// Goes to the label whose index is the register's value, or to the last.
    Table(usize, Vec<u32>),
    Push(Kind, u32),
    Pop(Kind, FlagTest),
    Call(u32),
    Exit,
}

impl Action {
    /// What each thread does by itself.
    pub fn each(effect: impl Fn(&mut Thread) + 'static) -> Self {
        Self::Compute(Rc::new(move |threads, active| {
            threads.iter_mut().enumerate().filter(|(lane, _)| active >> lane & 1 != 0).for_each(|it| effect(it.1));
        }))
    }
}

pub fn lanes(threads: &[Thread], holds: impl Fn(&Thread) -> bool) -> u32 {
    threads.iter().rev().fold(0, |mask, thread| mask << 1 | u32::from(holds(thread)))
}

struct Entry {
    kind: Kind,
    line: usize,
    waiting: u32,
}

pub fn run(lines: &[Line], rows: &mut [[u32; ROW_WORDS]]) {
    let mut threads = vec![Thread::default(); rows.len()];
    for (thread, row) in threads.iter_mut().zip(&*rows) {
        let (registers, memory) = row.split_at(REGISTERS as usize);
        thread.r.copy_from_slice(registers);
        thread.memory = [std::array::from_fn(|byte| memory[byte / 4].to_le_bytes()[byte % 4]); 3];
    }
    execute(lines, &mut threads);
    for (thread, row) in threads.iter().zip(rows) {
        let memory = thread.memory[0].as_chunks().0.iter().copied().map(u32::from_le_bytes);
        row.iter_mut().zip(thread.r.into_iter().chain(memory)).for_each(|(word, value)| *word = value);
    }
}

fn execute(lines: &[Line], threads: &mut [Thread]) {
    let find = |label| lines.iter().position(|line| matches!(line.action, Action::Label(it) if it == label)).unwrap();
    let mut stack = vec![Entry { kind: Kind::Diverged, line: 0, waiting: lanes(threads, |_| true) }];
    while let Some(entry) = stack.pop() {
        let (mut next, mut active) = (entry.line, entry.waiting);
        if entry.kind == Kind::Continue && active != 0 {
            stack.push(Entry { waiting: 0, ..entry });
        }
        while active != 0 {
            let line = &lines[next];
            next += 1;
            let guarded = active & lanes(threads, |thread| line.guard.holds(thread));
            let mut part = |line, waiting| stack.push(Entry { kind: Kind::Diverged, line, waiting });
            match &line.action {
                Action::Label(_) => {}
                Action::Compute(effect) => effect(threads, guarded),
                Action::Unknown => panic!("`{}` has no model", line.text),
                Action::Branch(label, test) => {
                    let taken = guarded & lanes(threads, test);
                    part(next, active & !taken);
                    (next, active) = (find(*label), taken);
                }
                Action::Table(register, labels) => {
                    part(next, active & !guarded);
                    let chosen = |thread: &Thread| labels[(thread.r[*register] as usize).min(labels.len() - 1)];
                    for (index, label) in labels.iter().enumerate() {
                        if !labels[..index].contains(label) {
                            part(find(*label), guarded & lanes(threads, |thread| chosen(thread) == *label));
                        }
                    }
                    active = 0;
                }
                Action::Push(kind, label) => stack.push(Entry { kind: *kind, line: find(*label), waiting: 0 }),
                Action::Call(label) => {
                    stack.push(Entry { kind: Kind::Return, line: next, waiting: 0 });
                    next = find(*label);
                }
                Action::Pop(kind, test) => {
                    let leaving = guarded & lanes(threads, test);
                    stack.iter_mut().rfind(|entry| entry.kind == *kind).unwrap().waiting |= leaving;
                    active &= !leaving;
                }
                Action::Exit => active &= !guarded,
            }
        }
    }
}
