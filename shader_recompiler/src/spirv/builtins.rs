//! Built-in inputs, system values and push constants, each declared when it is first used.

use std::mem::offset_of;

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op as Spv, StorageClass};

use super::Emitter;
use super::module::{Id, Scalar, Ty, Val};
use crate::ir::SystemValue;
use crate::{PushConstants, Stage, Uses};

/// What a variable is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    Input(BuiltIn),
    Output(BuiltIn),
    /// The copy, at this location, of a row whose words are interpolated in different ways.
    RowCopy(u32),
    PushConstants,
    /// One that some part of the emitter keeps for itself.
    Named(&'static str),
}

/// The variables declared so far.
pub(crate) struct Variables {
    keyed: Vec<(Key, Id)>,
    /// The numbered inputs and outputs: by direction, by whether they are per patch, and by row.
    pub(super) rows: [[[Id; 64]; 2]; 2],
}

impl Default for Variables {
    fn default() -> Self {
        Self { keyed: Vec::new(), rows: [[[0; 64]; 2]; 2] }
    }
}

impl Variables {
    pub(super) fn clear(&mut self) {
        self.keyed.clear();
        self.rows.as_flattened_mut().as_flattened_mut().fill(0);
    }

    pub fn get(&self, key: Key) -> Option<Id> {
        self.keyed.iter().find(|(known, _)| *known == key).map(|&(_, id)| id)
    }
}

impl Emitter<'_, '_> {
    /// The variable for `key`, which `declare` makes the first time.
    pub fn variable(&mut self, key: Key, declare: impl FnOnce(&mut Self) -> Id) -> Id {
        self.variables.get(key).unwrap_or_else(|| {
            let id = declare(self);
            self.variables.keyed.push((key, id));
            self.name(id, || match key {
                Key::Input(builtin) | Key::Output(builtin) => format!("{builtin:?}"),
                Key::RowCopy(location) => format!("copy_{location}"),
                Key::PushConstants => "push_constants".into(),
                Key::Named(name) => name.into(),
            });
            id
        })
    }

    /// A built-in variable of `ty`, within arrays of these lengths, innermost first.
    pub fn builtin(&mut self, output: bool, builtin: BuiltIn, ty: Ty, lengths: [Option<u32>; 2]) -> Id {
        self.variable(if output { Key::Output(builtin) } else { Key::Input(builtin) }, |this| {
            let element = this.m.ty(ty);
            let whole =
                lengths.into_iter().flatten().fold(element, |element, length| this.m.array_type(element, length));
            let id = this.m.variable(if output { StorageClass::Output } else { StorageClass::Input }, whole);
            this.m.decorate(id, Decoration::BuiltIn, [builtin as u32]);
            match builtin {
                BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => this.m.decorate(id, Decoration::Patch, []),
                // Another pipeline with this stage must give the same depth.
                BuiltIn::Position if output => this.m.decorate(id, Decoration::Invariant, []),
                _ if !output && this.stage == Stage::Fragment && ty.scalar() == Scalar::U32 => {
                    this.m.decorate(id, Decoration::Flat, [])
                }
                _ => {}
            }
            id
        })
    }

    pub fn load_builtin(&mut self, builtin: BuiltIn, ty: Ty) -> Val {
        let variable = self.builtin(false, builtin, ty, [None; 2]);
        self.m.load(ty, variable)
    }

    /// One lane of a built-in vector.
    pub fn load_builtin_lane(&mut self, builtin: BuiltIn, ty: Ty, lane: u32) -> Val {
        let vector = self.load_builtin(builtin, ty);
        self.m.lane(vector, lane)
    }

    /// The word of the [`PushConstants`] at a byte offset, plus `index` words.
    pub fn push_constant(&mut self, ty: Ty, offset: usize, index: Option<Val>) -> Val {
        self.reflection.uses |= Uses::PUSH_CONSTANTS;
        let variable = self.variable(Key::PushConstants, |this| {
            let block = this.m.array_block(Ty::U32, 4, Some(size_of::<PushConstants>() as u32 / 4));
            this.m.variable(StorageClass::PushConstant, block)
        });
        let first = self.m.uint(offset as u32 / 4);
        let indices = [self.m.uint(0).id, index.map_or(first, |index| self.m.add(index, first)).id];
        let pointer = self.m.access(StorageClass::PushConstant, Ty::U32, variable, &indices);
        let word = self.m.load(Ty::U32, pointer);
        self.m.cast(ty, word)
    }

    /// The base vertex, the base instance or the draw's index: 0, 1 or 2.
    pub(super) fn draw_parameter(&mut self, which: usize) -> Val {
        if let Some(parameter) = self.draw_parameter_of_pass(which) {
            return parameter;
        }
        if !self.traits.draw_parameters {
            self.reflection.uses |= Uses::PUSHED_DRAW_PARAMETERS;
            return self.push_constant(Ty::U32, offset_of!(PushConstants, base_vertex) + which * 4, None);
        }
        self.m.capability(Capability::DrawParameters);
        self.load_builtin([BuiltIn::BaseVertex, BuiltIn::BaseInstance, BuiltIn::DrawIndex][which], Ty::U32)
    }

    pub fn require_sample_shading(&mut self) {
        self.reflection.uses |= Uses::SAMPLE_SHADING;
        self.m.capability(Capability::SampleRateShading);
    }

    pub fn system_value(&mut self, value: SystemValue) -> Val {
        use SystemValue::*;
        match value {
            Lane => self.lane_in_warp(),
            QuadLane => self.lane_in_quad(),
            ThreadX | ThreadY | ThreadZ => {
                self.load_builtin_lane(BuiltIn::LocalInvocationId, Ty::U32.times(3), value as u32 - ThreadX as u32)
            }
            GroupX | GroupY | GroupZ => {
                self.load_builtin_lane(BuiltIn::WorkgroupId, Ty::U32.times(3), value as u32 - GroupX as u32)
            }
            GroupThreads => self.m.uint(self.state.launch.threads()),
            Invocation => {
                self.invocation_of_pass().unwrap_or_else(|| self.load_builtin(BuiltIn::InvocationId, Ty::U32))
            }
            InputVertices if self.stage == Stage::Geometry => self.m.uint(self.input_primitive().1),
            InputVertices => self.load_builtin(BuiltIn::PatchVertices, Ty::U32),
            OrderingTicket => self.m.uint(0),
            YDirection => self.m.float(if self.state.y_negate { -1.0 } else { 1.0 }),
            SampleMask => {
                let (variable, first) =
                    (self.builtin(false, BuiltIn::SampleMask, Ty::U32, [Some(1), None]), self.m.uint(0));
                let pointer = self.m.access(StorageClass::Input, Ty::U32, variable, &[first.id]);
                self.m.load(Ty::U32, pointer)
            }
            SampleIndex | SampleOffset if !self.traits.sample_rate_shading => {
                self.approximate("without sample rate shading, a fragment is taken for its pixel's first sample");
                self.m.uint(0)
            }
            SampleIndex => {
                self.require_sample_shading();
                self.load_builtin(BuiltIn::SampleId, Ty::U32)
            }
            SampleOffset => {
                self.require_sample_shading();
                let position = self.load_builtin(BuiltIn::SamplePosition, Ty::F32.times(2));
                let offset = self.m.fsub(position, 0.5);
                let scaled = self.m.fmul(offset, 4096.0);
                let fixed = self.m.convert(Spv::ConvertFToS, Scalar::U32, scaled);
                let [x, y] = self.m.lanes(fixed);
                let (low, high) = (self.m.and(x, 0xffff), self.m.shl(y, 16));
                self.m.or(low, high)
            }
        }
    }
}
