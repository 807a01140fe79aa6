//! A choice between descriptors without indexing: a switch, with the access in each of its arms.

use crate::spirv::Emitter;
use crate::spirv::module::{Id, Val};
use crate::spirv::texture::Texel;

impl Emitter<'_, '_> {
    /// Emits `arm` for each number below `count`. The last also serves any `selector` beyond.
    pub fn switch_over(&mut self, selector: Val, count: u32, arm: &mut dyn FnMut(&mut Self, u32) -> Texel) -> Texel {
        if count == 1 {
            return arm(self, 0);
        }
        let (merge, labels) = (self.m.id(), (0..count).map(|_| self.m.id()).collect::<Vec<Id>>());
        let cases: Vec<u32> = (0..count - 1).zip(&labels).flat_map(|(number, &label)| [number, label]).collect();
        self.m.switch(selector, labels[count as usize - 1], &cases, merge);
        let mut ends = Vec::new();
        for (number, label) in (0..).zip(labels) {
            self.m.label(label);
            ends.push((arm(self, number), self.m.branch(merge)));
        }
        self.m.label(merge);
        [0, 1].map(|part| {
            let incoming: Option<Vec<[Id; 2]>> =
                ends.iter().map(|(texel, block)| Some([texel[part]?.id, *block])).collect();
            Some(self.m.phi(ends[0].0[part]?.ty, incoming?.as_flattened()))
        })
    }
}
