//! An element of an array of handles: by an index into its descriptors, by a switch over them, or from the pools.

use std::collections::BTreeSet;

use rspirv::spirv::GlslStd450Op as Glsl;

use super::Emitter;
use super::module::Val;
use super::texture::Texel;
use super::texture_binding::Bound;
use crate::ir::{Element, Source, TextureOp};
use crate::{Handle, TextureFacts, TextureUse};

impl Emitter<'_, '_> {
    pub(super) fn in_array(
        &mut self,
        op: &TextureOp,
        element: Element,
        access: &mut dyn FnMut(&mut Self, Bound) -> Texel,
    ) -> Texel {
        let array = self.body.textures[usize::from(element.array)];
        let shared = self.input.facts(&array).unwrap_or_default();
        let (handle, before) = reachable(array.handle, element, self.array_budget(array.storage));
        // A format that is only a guess does harm where none is needed.
        let shared = TextureFacts { format: shared.format.filter(|_| self.needs_format(op)), ..shared };
        let own_facts = |this: &Self, index: u32| {
            let texture = TextureUse { handle: handle.element(index as u16), ..array };
            (texture, this.input.facts(&texture).filter(|facts| facts.shape.is_some()).unwrap_or(shared))
        };
        let must_switch = self.quirks.wrong_nonuniform_size && self.varies(element.offset);
        if !element.bounded || handle.count < element.before + array.handle.count {
            if !must_switch && self.can_use_pools(op) {
                let handle = self.handle_value(&array.handle, Some(element));
                return self.in_pool(op, handle, shared, access);
            }
            self.approximate("without the pools, only the nearest handles of an indexed array can be reached");
        }

        let (count, index) = (u32::from(handle.count), self.index_in(handle, before, element));
        // Past its table a handle is whatever lies there, which names nothing.
        let exists = (before > 0 || element.most / u32::from(handle.stride) >= count).then(|| self.m.lt(index, count));
        let access = &mut |this: &mut Self, bound: Bound| match exists {
            Some(exists) => this.if_exists(op, exists, |this| access(this, bound)),
            None => access(this, bound),
        };
        let kind_of = |facts: TextureFacts| (facts.components, facts.unnormalized, facts.multisample);
        let is_mixed = (0..count)
            .map(|index| own_facts(self, index).1)
            .any(|facts| kind_of(facts) != kind_of(shared) || (op.shape.is_none() && facts.shape != shared.shape));
        if is_mixed || self.declares_format(op) {
            return self.switch_over(index, count, &mut |this, index| {
                let (texture, facts) = own_facts(this, index);
                let bound = this.bound_as(op, texture, facts);
                access(this, bound)
            });
        }
        let bound = self.bound_as(op, TextureUse { handle, ..array }, shared);
        if count == 1 {
            return access(self, bound);
        }
        let nonuniform = self.varies(element.offset);
        if must_switch || !self.allow_indexing(self.textures[bound.binding].kind, nonuniform) {
            return self.switch_over(index, count, &mut |this, index| {
                let element = Some(this.m.uint(index));
                access(this, Bound { element, ..bound })
            });
        }
        let element = Some(self.m.glsl2(Glsl::UMin, index, count - 1));
        access(self, Bound { element, nonuniform, ..bound })
    }

    /// The element's index in an array that starts `before` handles ahead of offset 0.
    fn index_in(&mut self, array: Handle, before: u16, element: Element) -> Val {
        let mut bytes = self.int(element.offset);
        if before > 0 {
            bytes = self.m.add(bytes, u32::from(before) * u32::from(array.stride));
        }
        self.m.shr(bytes, array.stride.ilog2())
    }

    /// The longest that each array can be, if all the stage's descriptors of this kind are to fit the device.
    pub fn array_budget(&self, storage: bool) -> u16 {
        *self.array_budgets[usize::from(storage)].get_or_init(|| self.share_descriptors(storage))
    }

    fn share_descriptors(&self, storage: bool) -> u16 {
        let limits = &self.traits.limits;
        let (mut arrays, mut singles) = (0, 0);
        for body in self.input.program.bodies() {
            let mut used = BTreeSet::new();
            for op in body.texture_ops.iter().filter(|op| op.is_storage() == storage) {
                let (extent, total) = match op.source {
                    Source::Bound(index) if self.needs_single_cubes(op) => ((index, 0, true), &mut arrays),
                    Source::Bound(index) => ((index, 0, false), &mut singles),
                    Source::Element(it) => ((it.array, it.before, it.descends), &mut arrays),
                    Source::Choice(_, count) => {
                        singles += count;
                        continue;
                    }
                    Source::Pool => continue,
                };
                *total += u32::from(used.insert(extent));
            }
        }
        let limit = if storage { limits.storage_images } else { limits.samplers };
        (limit.saturating_sub(singles) / arrays.max(1)).clamp(1, u16::MAX.into()) as u16
    }
}

/// At most `budget` of the handles around the start of `array`, and how many of them lie before it.
fn reachable(array: Handle, element: Element, budget: u16) -> (Handle, u16) {
    let before = element.before.min(if element.descends { budget - 1 } else { budget.saturating_sub(array.count) });
    let count = (before + array.count).min(budget);
    (Handle { count, stride: array.stride, ..array.element(before.wrapping_neg()) }, before)
}
