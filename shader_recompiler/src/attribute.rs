//! The address space of the values that pass between stages.
//!
//! An address counts bytes. A *row* is the four words that share all but the low 4 bits of their address.

use std::ops::{BitAnd, BitOr, Not};

/// The primitive's number.
pub const PRIMITIVE_ID: u32 = 0x060;
/// The layer to draw to.
pub const LAYER: u32 = 0x064;
/// The viewport to draw to.
pub const VIEWPORT: u32 = 0x068;
/// The size of a point.
pub const POINT_SIZE: u32 = 0x06c;
/// The position, or the fragment's coordinate: 4 words.
pub const POSITION: u32 = 0x070;
/// The first of 32 generic rows.
pub const GENERIC: u32 = 0x080;
/// The first of 4 legacy colour rows: front diffuse and specular, then the back's.
pub const COLOR: u32 = 0x280;
/// The first of 8 clip distances.
pub const CLIP_DISTANCE: u32 = 0x2c0;
/// The coordinate within a point: 2 words.
pub const POINT_COORD: u32 = 0x2e0;
/// The legacy fog coordinate.
pub const FOG: u32 = 0x2e8;
/// The coordinate within a tessellated patch: 2 words.
pub const TESS_COORD: u32 = 0x2f0;
/// The instance, counted from the draw's first.
pub const INSTANCE_ID: u32 = 0x2f8;
/// The vertex index.
pub const VERTEX_ID: u32 = 0x2fc;
/// The first of 10 legacy texture coordinate rows.
pub const TEXTURE_COORD: u32 = 0x300;
/// The viewports to draw to, as a mask.
pub const VIEWPORT_MASK: u32 = 0x3a0;
/// All ones on a front face, else 0.
pub const FRONT_FACING: u32 = 0x3fc;
/// The size of the address space.
pub const END: u32 = 0x400;

/// A set of attribute words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(transparent)]
pub struct AttributeSet(pub [u64; 4]);

impl AttributeSet {
    /// Every word.
    pub const ALL: Self = Self([u64::MAX; 4]);

    /// The set of one word.
    pub fn of(address: u32) -> Self {
        let mut set = Self::default();
        set.insert(address);
        set
    }

    /// One component of every row.
    pub(crate) fn column(component: u32) -> Self {
        Self([0x1111_1111_1111_1111 << component; 4])
    }

    /// Whether the word at `address` is in the set.
    pub fn contains(&self, address: u32) -> bool {
        self.row(address / 16) >> (address / 4 % 4) & 1 != 0
    }

    /// Adds the word at `address`.
    pub fn insert(&mut self, address: u32) {
        self.insert_row(address / 16, 1 << (address / 4 % 4));
    }

    /// The words of a row that are in the set, one bit each.
    pub fn row(&self, row: u32) -> u8 {
        self.0.get(row as usize / 16).map_or(0, |word| (word >> (row % 16 * 4)) as u8 & 0xf)
    }

    /// Adds the words of a row that `components` names.
    pub fn insert_row(&mut self, row: u32, components: u8) {
        if let Some(word) = self.0.get_mut(row as usize / 16) {
            *word |= u64::from(components & 0xf) << (row % 16 * 4);
        }
    }

    /// The components of generic attribute `location` that are in the set.
    pub fn generic(&self, location: u32) -> u8 {
        self.row(GENERIC / 16 + location)
    }

    /// The addresses in the set, lowest first.
    pub fn iter(&self) -> impl Iterator<Item = u32> + use<> {
        (0..).zip(self.0).flat_map(|(index, word)| set_bits(word).map(move |bit| (index * 64 + bit) * 4))
    }

    /// How many of its words lie before `address`.
    pub(crate) fn count_below(&self, address: u32) -> u32 {
        let (whole, rest) = self.0.split_at(self.0.len().min(address as usize / 256));
        let part = rest.first().map_or(0, |word| word & ((1 << (address / 4 % 64)) - 1));
        whole.iter().fold(part.count_ones(), |count, word| count + word.count_ones())
    }

    /// One bit for each row with a word in the set.
    pub fn rows(&self) -> u64 {
        let mut rows = 0;
        for (index, word) in self.0.into_iter().enumerate() {
            let any = (word | word >> 1 | word >> 2 | word >> 3) & 0x1111_1111_1111_1111;
            rows |= set_bits(any).fold(0, |rows, bit| rows | 1 << (bit / 4)) << (index * 16);
        }
        rows
    }
}

impl BitAnd for AttributeSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl BitOr for AttributeSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl Not for AttributeSet {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

/// The positions of the ones in `mask`, lowest first.
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        bit
    })
}
