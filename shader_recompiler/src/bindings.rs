//! Gives out set and binding numbers across the stages of a pipeline.

use crate::{DescriptorKind, Resource, Stage, TextureView};

/// A descriptor's place in a pipeline layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub struct BindingPoint {
    /// The descriptor set.
    pub set: u32,
    /// The binding within it.
    pub binding: u32,
}

type Numbering<'a> = &'a mut dyn FnMut(Stage, DescriptorKind, &Resource) -> BindingPoint;

/// The numbering of one pipeline's descriptors. Keep one across all of its stages.
pub struct Bindings<'a> {
    fragment_set: u32,
    next: [u32; 2],
    custom: Option<Numbering<'a>>,
}

impl<'a> Bindings<'a> {
    /// The set that holds the texture and sampler pools, under both built-in numberings.
    pub const POOL_SET: u32 = 2;

    /// All stages number on through set 0.
    pub fn single_set() -> Self {
        Self { fragment_set: 0, next: [0; 2], custom: None }
    }

    /// For pipeline libraries: the fragment stage has set 1 to itself, and so depends on no other stage's count.
    pub fn split_sets() -> Self {
        Self { fragment_set: 1, ..Self::single_set() }
    }

    /// The emulator's own numbering: `number` is called once for each descriptor of each stage.
    pub fn custom(number: Numbering<'a>) -> Self {
        Self { custom: Some(number), ..Self::single_set() }
    }

    /// The numbering of another pipeline, under the same custom one if there is any.
    pub(crate) fn apart(&mut self) -> Bindings<'_> {
        match &mut self.custom {
            Some(number) => Bindings::custom(*number),
            None => Bindings::single_set(),
        }
    }

    /// The first binding that `stage` would get. Its SPIR-V depends on this, so a cache of modules keys on it.
    pub fn next(&self, stage: Stage) -> BindingPoint {
        let set = if stage == Stage::Fragment { self.fragment_set } else { 0 };
        BindingPoint { set, binding: self.next[set as usize] }
    }

    /// Gives a descriptor its place. To pass over a stage that was compiled earlier, call it for each of its descriptors.
    pub fn assign(&mut self, stage: Stage, kind: DescriptorKind, resource: &Resource) -> BindingPoint {
        if let Some(number) = &mut self.custom {
            return number(stage, kind, resource);
        }
        match resource {
            Resource::SamplerPool => BindingPoint { set: Self::POOL_SET, binding: 0 },
            Resource::TexturePool(view) => {
                BindingPoint { set: Self::POOL_SET, binding: Self::pool_binding(kind, view) }
            }
            _ => {
                let point = self.next(stage);
                self.next[point.set as usize] += 1;
                point
            }
        }
    }

    /// The fixed binding of a texture pool in [`Self::POOL_SET`]. The sampler pool's is 0.
    pub fn pool_binding(kind: DescriptorKind, view: &TextureView) -> u32 {
        const SHAPES: u32 = 8;
        let storage = matches!(kind, DescriptorKind::StorageImage | DescriptorKind::StorageTexelBuffer);
        let family = match (storage, view.format) {
            (false, _) => u32::from(view.multisample) * 3 + view.components as u32,
            (true, None) => 6 + view.components as u32,
            (true, Some(format)) => 8 + format as u32,
        };
        1 + family * SHAPES + view.shape as u32
    }
}
