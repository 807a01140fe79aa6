//! Things that can be used again once a submission has completed.

use std::collections::VecDeque;

/// Blocks that wait for their tick, and then to be used again.
pub(super) struct Retiring<T> {
    waiting: VecDeque<(u64, T)>,
    free: Vec<T>,
}

impl<T> Default for Retiring<T> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), free: Vec::new() }
    }
}

impl<T> Retiring<T> {
    /// Puts away a block that no submission after `tick` uses.
    pub fn put(&mut self, tick: u64, block: T) {
        self.waiting.push_back((tick, block));
    }

    pub fn take(&mut self) -> Option<T> {
        self.free.pop()
    }

    pub fn len(&self) -> usize {
        self.waiting.len() + self.free.len()
    }

    /// Frees what has completed, and drops what a past burst of work left over.
    pub fn retire(&mut self, completed: u64) {
        let in_use = self.waiting.len();
        let done = self.waiting.iter().take_while(|(tick, _)| *tick <= completed).count();
        if done > 0 {
            self.free.extend(self.waiting.drain(..done).map(|(_, block)| block));
            self.free.truncate(2 * in_use + 2);
        }
    }
}

/// Host memory that packets point into. What is stored does not move until its tick retires.
pub(super) struct Arena<T> {
    current: Vec<T>,
    blocks: Retiring<Vec<T>>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { current: Vec::new(), blocks: Retiring::default() }
    }
}

impl<T: Copy> Arena<T> {
    const BLOCK_BYTES: usize = 64 << 10;

    #[inline]
    pub fn store(&mut self, tick: u64, values: &[T]) -> *const T {
        if self.current.capacity() - self.current.len() < values.len() {
            self.next_block(tick, values.len());
        }
        let start = self.current.len();
        self.current.extend_from_slice(values);
        self.current.as_ptr().wrapping_add(start)
    }

    #[cold]
    fn next_block(&mut self, tick: u64, room: usize) {
        let mut block = self.blocks.take().unwrap_or_default();
        block.clear();
        block.reserve(room.max(Self::BLOCK_BYTES / size_of::<T>()));
        self.blocks.put(tick, std::mem::replace(&mut self.current, block));
    }

    pub fn retire(&mut self, completed: u64) {
        self.blocks.retire(completed);
    }
}
