//! Bounded caches in which each value is made once, however many threads want it.

use std::sync::{Arc, OnceLock};

use heaviside_vulkan::{Key, KeyHashing};
use lru::LruCache;
use parking_lot::Mutex;

use crate::Result;

/// A value that is made by the first thread to want it, while the others wait.
///
/// A failure is remembered too, unless it is transient. What makes one value may only want values of a lower kind
/// (entry, module, program; pipeline, library), so no two threads can wait for each other.
pub(crate) struct Once<T> {
    outcome: OnceLock<Result<T>>,
    making: Mutex<()>,
}

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self { outcome: OnceLock::new(), making: Mutex::new(()) }
    }
}

impl<T> Once<T> {
    #[inline]
    pub fn get(&self) -> Option<Result<&T>> {
        self.outcome.get().map(|outcome| outcome.as_ref().map_err(Clone::clone))
    }

    pub fn is_being_made(&self) -> bool {
        self.making.is_locked()
    }

    pub fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _turn = self.making.lock();
        if let Some(outcome) = self.get() {
            return outcome;
        }
        match make() {
            Err(error) if error.is_transient() => Err(error),
            outcome => self.outcome.get_or_init(|| outcome).as_ref().map_err(Clone::clone),
        }
    }
}

/// Which end of the cache a new value goes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// It is in use.
    Now,
    /// It may be used one day, so it must not push out what is in use, or what was foreseen before it.
    Foreseen,
}

/// An LRU cache. Its lock is never held while a value is made or dropped.
pub(crate) struct Cache<T> {
    capacity: usize,
    state: Mutex<State<T>>,
}

struct State<T> {
    entries: LruCache<Key, Cell<T>, KeyHashing>,
    /// That of all entries.
    weight: usize,
    evictions: u64,
}

struct Cell<T> {
    value: Arc<Once<Arc<T>>>,
    weight: usize,
}

impl<T> Cache<T> {
    pub fn new(capacity: usize) -> Self {
        let entries = LruCache::unbounded_with_hasher(KeyHashing::default());
        Self { capacity, state: Mutex::new(State { entries, weight: 0, evictions: 0 }) }
    }

    /// The outcome for `key`, if there is one already.
    #[inline]
    pub fn get(&self, key: Key) -> Option<Result<Arc<T>>> {
        self.state.lock().entries.get(&key)?.value.get().map(Result::<&Arc<T>>::cloned)
    }

    pub fn get_or_make(&self, key: Key, need: Need, make: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        self.get_or_make_weighing(1, key, need, make)
    }

    /// A new value takes the room of `weight` plain ones. It is kept even if that is more than there is.
    pub fn get_or_make_weighing(
        &self,
        weight: usize,
        key: Key,
        need: Need,
        make: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        let mut state = self.state.lock();
        let known = if need == Need::Now { state.entries.get(&key) } else { state.entries.peek(&key) };
        let (mut evicted, value) = (Vec::new(), known.map(|cell| cell.value.clone()));
        let value = value.unwrap_or_else(|| {
            state.weight += weight;
            while state.weight > self.capacity
                && let Some((_, oldest)) = state.entries.pop_lru()
            {
                state.weight -= oldest.weight;
                state.evictions += 1;
                evicted.push(oldest);
            }
            let value = Arc::<Once<_>>::default();
            state.entries.put(key, Cell { value: value.clone(), weight });
            if need == Need::Foreseen {
                state.entries.demote(&key);
            }
            value
        });
        drop(state);
        drop(evicted);
        value.get_or_make(make).cloned()
    }

    pub fn evictions(&self) -> u64 {
        self.state.lock().evictions
    }
}
