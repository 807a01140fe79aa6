//! How a program names its textures, and what compiling needs to know of them.

use crate::ConstantAddress;

/// One word's share of a [`Handle`]: `(word & mask) << shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub struct HandleTerm {
    /// The word.
    pub word: ConstantAddress,
    /// The bits of it that count.
    pub mask: u32,
    /// How far left they move.
    pub shift: u8,
}

/// The recipe for a texture handle, or for an array of them, from the stage's constant buffers.
///
/// In a handle, bits 0 to 19 index the texture pool and bits 20 to 31 the sampler pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Handle {
    /// The words that are ORed together.
    pub terms: [Option<HandleTerm>; 2],
    /// Bits that are always set.
    pub constant: u32,
    /// The number of handles; above 1 when the program indexes an array.
    pub count: u16,
    /// The bytes by which the first term's word moves for each element.
    pub stride: u16,
}

impl Handle {
    /// The handle that is all of one word.
    pub const fn word(word: ConstantAddress) -> Self {
        Self { terms: [Some(HandleTerm { word, mask: u32::MAX, shift: 0 }), None], constant: 0, count: 1, stride: 0 }
    }

    /// The recipe for one element of an array.
    pub fn element(&self, element: u16) -> Self {
        let first =
            self.terms[0].map(|term| HandleTerm { word: term.word.plus(element.wrapping_mul(self.stride)), ..term });
        Self { terms: [first, self.terms[1]], constant: self.constant, count: 1, stride: 0 }
    }

    /// The value of handle number `element`, given a reader of constant buffer words.
    #[inline]
    pub fn resolve(&self, element: u16, mut read: impl FnMut(ConstantAddress) -> u32) -> u32 {
        let steps = [element.wrapping_mul(self.stride), 0];
        self.terms.iter().zip(steps).fold(self.constant, |handle, (term, step)| match term {
            Some(term) => handle | (read(term.word.plus(step)) & term.mask).wrapping_shl(term.shift.into()),
            None => handle,
        })
    }
}

/// The shape of a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum TextureType {
    /// One dimension.
    D1,
    /// Layers of one dimension.
    D1Array,
    /// Two dimensions.
    #[default]
    D2,
    /// Layers of two dimensions.
    D2Array,
    /// Three dimensions.
    D3,
    /// Six faces.
    Cube,
    /// Layers of six faces.
    CubeArray,
    /// A texel buffer.
    Buffer,
}

impl TextureType {
    /// Whether it has layers.
    pub const fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::CubeArray)
    }

    /// The type of one layer.
    pub const fn layer(self) -> Self {
        match self {
            Self::D1Array => Self::D1,
            Self::D2Array => Self::D2,
            Self::CubeArray => Self::Cube,
            other => other,
        }
    }

    /// The coordinates that name a place within a layer.
    pub const fn coordinates(self) -> usize {
        match self {
            Self::D1 | Self::D1Array | Self::Buffer => 1,
            Self::D2 | Self::D2Array => 2,
            Self::D3 | Self::Cube | Self::CubeArray => 3,
        }
    }
}

/// What a shader sees of the components of a texture or a colour target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[repr(u8)]
pub enum ComponentType {
    /// Floats, from any float, normalised or depth format.
    #[default]
    Float,
    /// Signed integers.
    Sint,
    /// Unsigned integers.
    Uint,
}

/// The formats that a storage image can be declared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[allow(missing_docs, reason = "the names are those of SPIR-V's image formats")]
#[rustfmt::skip]
#[repr(u8)]
pub enum ImageFormat {
    Rgba32f = 1, Rgba16f, R32f, Rgba8, Rgba8Snorm, Rg32f, Rg16f, R11fG11fB10f, R16f, Rgba16, Rgb10A2, Rg16, Rg8, R16,
    R8, Rgba16Snorm, Rg16Snorm, Rg8Snorm, R16Snorm, R8Snorm,
    Rgba32i, Rgba16i, Rgba8i, R32i, Rg32i, Rg16i, Rg8i, R16i, R8i,
    Rgba32ui, Rgba16ui, Rgba8ui, R32ui, Rgb10a2ui, Rg32ui, Rg16ui, Rg8ui, R16ui, R8ui,
}

/// A texture or image that a program reaches through a [`Handle`]. Compiling wants [`TextureFacts`] for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TextureUse {
    /// Where its handle is.
    pub handle: Handle,
    /// Whether surface instructions use it, rather than texture instructions.
    pub storage: bool,
}

/// What the guest's descriptor says of a texture. For an array of handles, the facts are the first valid element's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct TextureFacts {
    /// Its shape. `None`, for a texture that is unknown or missing, takes each instruction at its word.
    pub shape: Option<TextureType>,
    /// Its components.
    pub components: ComponentType,
    /// Its format, which only matters for a storage image.
    pub format: Option<ImageFormat>,
    /// Whether coordinates count texels, as a rectangle texture's do, rather than run from 0 to 1.
    pub unnormalized: bool,
    /// Whether it has several samples.
    pub multisample: bool,
}
