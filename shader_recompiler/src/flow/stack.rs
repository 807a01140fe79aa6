//! The control stack, as a tree of interned entries: a whole stack is the id of its top.

use super::NONE;
use crate::hash::{self, FastMap};
use crate::{ErrorKind, limits};

/// The instruction that takes an entry off the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Sync,
    Break,
    Continue,
    Return,
    /// The bottom of the stack in a function that is not inlined. Its target is the function's entry.
    Function,
    LongJump,
    Exit,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub kind: Kind,
    pub target: u32,
    pub below: u32,
    pub depth: u32,
    /// Whether its target comes before the instruction that pushed it, which therefore runs again.
    pushed_again: bool,
}

#[derive(Default)]
pub(super) struct Stacks {
    entries: Vec<Entry>,
    ids: FastMap<(u64, u32), u32>,
}

impl Stacks {
    pub const EMPTY: u32 = NONE;

    pub fn clear(&mut self) {
        self.entries.clear();
        hash::recycle(&mut self.ids);
    }

    pub fn depth(&self, stack: u32) -> u32 {
        self.entries.get(stack as usize).map_or(0, |entry| entry.depth)
    }

    /// The entries with their ids, from the top down.
    pub fn walk(&self, stack: u32) -> impl Iterator<Item = (u32, &Entry)> {
        let with_entry = |id: u32| Some((id, self.entries.get(id as usize)?));
        std::iter::successors(with_entry(stack), move |(_, entry)| with_entry(entry.below))
    }

    /// The stack after the instruction at `address` pushes `target`.
    ///
    /// A loop may run a push again and again. The stack is then cut back to the first such entry, which keeps it finite.
    pub fn push(&mut self, stack: u32, kind: Kind, target: u32, address: u32) -> Result<u32, ErrorKind> {
        for (id, entry) in self.walk(stack) {
            if (entry.kind, entry.target) == (kind, target) {
                return Ok(id);
            }
            if entry.kind == Kind::Return {
                break;
            }
        }
        let depth = self.depth(stack) + 1;
        limits::STACK_DEPTH.check(depth as usize)?;
        let key = (u64::from(stack) << 32 | u64::from(target), kind as u32);
        Ok(*self.ids.entry(key).or_insert_with(|| {
            self.entries.push(Entry { kind, target, below: stack, depth, pushed_again: target <= address });
            self.entries.len() as u32 - 1
        }))
    }

    /// The stack inside a function that will return to `target`.
    pub fn call(&mut self, stack: u32, target: u32) -> Result<u32, ErrorKind> {
        if self.walk(stack).any(|(_, entry)| (entry.kind, entry.target) == (Kind::Return, target)) {
            return Err(ErrorKind::Untranslatable("recursion"));
        }
        self.push(stack, Kind::Return, target, 0)
    }

    /// The entry of the function that is not inlined, if the stack is that of one.
    pub fn function(&self, stack: u32) -> Option<u32> {
        self.pop(stack, Kind::Function).map(|(entry, _)| entry)
    }

    /// The target of the newest entry of this kind, and the stack that control finds there.
    pub fn pop(&self, stack: u32, kind: Kind) -> Option<(u32, u32)> {
        let (id, entry) = self.walk(stack).find(|(_, entry)| entry.kind == kind)?;
        // One PCNT serves every round of its loop.
        let stays = kind == Kind::Continue && !entry.pushed_again;
        Some((entry.target, if stays { id } else { entry.below }))
    }
}
