//! A hash map for small integer keys. Nothing iterates over one, so results never depend on its order.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

pub(crate) type FastMap<K, V> = HashMap<K, V, BuildHasherDefault<Multiply>>;

/// Empties a map that is reused. Clearing takes time for each bucket, so one that a large program grew is let go.
pub(crate) fn recycle<K, V>(map: &mut FastMap<K, V>) {
    if map.capacity() > 8 * map.len().max(256) {
        *map = FastMap::default();
    }
    map.clear();
}

/// Folds a 128-bit product, so that every bit of the input reaches both ends of the result.
#[inline]
fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

#[derive(Default)]
pub(crate) struct Multiply(u64);

impl Hasher for Multiply {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn write_u32(&mut self, value: u32) {
        self.write_u64(value.into());
    }

    #[inline]
    fn write_u64(&mut self, value: u64) {
        self.0 = mix(value, self.0);
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
