//! Cache keys, and sharing by them.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hash, Hasher};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_128;

/// A 128-bit digest that stands for a value in a cache. It means nothing to another process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key(u128);

impl Key {
    /// The key of `value`. It allocates nothing.
    #[inline]
    pub fn of(value: &impl Hash) -> Self {
        let mut digest = Digest { buffer: [0; Digest::BYTES], length: 0 };
        value.hash(&mut digest);
        Self(digest.value())
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(self.0);
    }
}

/// Gathers a value's many small fields, to hash them in one go.
struct Digest {
    buffer: [u8; Self::BYTES],
    length: usize,
}

impl Digest {
    /// The longest input that XXH3 has a short path for.
    const BYTES: usize = 240;

    fn value(&self) -> u128 {
        xxh3_128(&self.buffer[..self.length])
    }

    #[inline(never)]
    fn overflow(&mut self, bytes: &[u8]) {
        let chained = [self.value(), xxh3_128(bytes)];
        self.length = 0;
        chained.into_iter().for_each(|half| self.write_u128(half));
    }
}

impl Hasher for Digest {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        match self.buffer.get_mut(self.length..self.length + bytes.len()) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.length += bytes.len();
            }
            None => self.overflow(bytes),
        }
    }

    // Derived hashes write discriminants like this, and eight bytes for each would be most of a key.
    #[inline]
    fn write_isize(&mut self, value: isize) {
        match u8::try_from(value) {
            Ok(small) if small < u8::MAX => self.write_u8(small),
            _ => (u8::MAX, value as i64).hash(self),
        }
    }

    fn finish(&self) -> u64 {
        self.value() as u64
    }
}

/// The hasher of a map whose keys are [`Key`]s, which need no more mixing.
pub type KeyHashing = BuildHasherDefault<KeyHasher>;

/// See [`KeyHashing`].
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyHasher(u64);

impl Hasher for KeyHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.first_chunk().copied().map_or(0, u64::from_ne_bytes);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// Finds the value that was made for a key, for as long as anything else keeps it alive.
#[derive(Debug)]
pub struct Interner<T>(Mutex<HashMap<Key, Weak<T>, KeyHashing>>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Interner<T> {
    /// The living value of `key`, or else a new one. `make` runs under a lock, so it must be quick.
    pub fn get_or_make<E>(&self, key: Key, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        let mut values = self.0.lock();
        if let Some(value) = values.get(&key).and_then(Weak::upgrade) {
            return Ok(value);
        }
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
            let living = values.len();
            values.shrink_to(2 * living);
            values.reserve(living);
        }
        let value = Arc::new(make()?);
        values.insert(key, Arc::downgrade(&value));
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_field_of_a_long_value_counts() {
        let with_one_at = |place| Key::of(&(0..300).map(|index| (u32::from(index == place), 0u8)).collect::<Vec<_>>());
        assert_eq!((0..=300).map(with_one_at).collect::<HashSet<_>>().len(), 301);
    }

    #[test]
    fn an_interner_forgets_the_dead() {
        let interner = Interner::default();
        let make = |number: u32| interner.get_or_make(Key::of(&number), || Ok::<_, ()>(number)).unwrap();
        let kept = make(0);
        (1..10_000).for_each(|number| drop(make(number)));
        assert!(Arc::ptr_eq(&kept, &make(0)));
        assert!(interner.0.lock().capacity() < 16);
    }
}
