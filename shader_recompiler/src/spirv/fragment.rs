//! The end of a fragment: its results, the tests on them, and discards.

use std::mem::offset_of;

use rspirv::spirv::{BuiltIn, Capability, Op as Spv};

use super::Emitter;
use super::interface::Place;
use super::module::{Scalar, Ty, Val};
use crate::ir::{Compare, Features, Value};
use crate::{CompareOp, ComponentType, PushConstants, SpirvVersion, Uses, attribute};

impl Emitter<'_, '_> {
    pub(super) fn finish_fragment(&mut self) {
        let header = self.input.program.header;
        let colors: [[Option<Value>; 4]; 8] =
            std::array::from_fn(|output| self.pending.take(false, attribute::GENERIC / 16 + output as u32));
        let [_, _, depth, _] = self.pending.take(false, attribute::POSITION / 16);
        let [sample_mask, ..] = self.pending.take(false, attribute::VIEWPORT_MASK / 16);

        let broadcasts = !header.multiple_targets() && header.color_components() < 0x10;
        for output in 0..if self.state.dual_source { 2 } else { 8 } {
            let words = colors[if broadcasts { 0 } else { output }];
            let target = if self.state.dual_source { 0 } else { output };
            let Some(components) = self.state.targets[target].filter(|_| words != [None; 4]) else { continue };
            let ty = components.ty();
            let (variable, color) = (self.color_variable(output as u32, ty.times(4)), self.output_vector(ty, words));
            self.m.store(variable, color);
            let written =
                (0..4).filter(|&component| words[component].is_some()).fold(0, |mask, component| mask | 1 << component);
            self.reflection.color_components |= if output == target { written << (target * 4) } else { 0 };
        }
        if let Some(depth) = depth {
            self.reflection.uses |= Uses::DEPTH_OUTPUT;
            let (variable, depth) = (self.builtin(true, BuiltIn::FragDepth, Ty::F32, [None; 2]), self.float(depth));
            self.m.store(variable, depth);
        }
        if let Some(mask) = sample_mask {
            self.reflection.uses |= Uses::SAMPLE_MASK_OUTPUT;
            let variable = self.builtin(true, BuiltIn::SampleMask, Ty::U32, [Some(1), None]);
            let (pointer, mask) =
                (self.point_at(true, Place { variable, ty: Ty::U32, index: Some(0) }, None), self.int(mask));
            self.m.store(pointer, mask);
        }

        let failures = [
            self.fails_alpha_test(colors[0][3]),
            self.fails_dither(colors[0][3]),
            self.is_clipped(),
            self.was_discarded(),
        ];
        if let Some(fails) = failures.into_iter().flatten().reduce(|a, b| self.m.either(a, b)) {
            self.reflection.uses |= Uses::DISCARD;
            let selection = self.m.begin_if(fails);
            if self.traits.demote {
                self.demote();
            } else {
                self.m.terminate(Spv::Kill, []);
            }
            self.m.end_if(selection);
        }
    }

    fn alpha(&mut self, alpha: Option<Value>) -> Val {
        match alpha {
            Some(alpha) => self.float(alpha),
            None => self.m.float(1.0),
        }
    }

    fn fails_alpha_test(&mut self, alpha: Option<Value>) -> Option<Val> {
        let passes = match self.state.alpha_test {
            // The test doesn't apply to an integer target.
            _ if self.state.targets[0].is_some_and(|components| components != ComponentType::Float) => return None,
            CompareOp::Always => return None,
            CompareOp::Never => return Some(self.m.constant(Ty::BOOL, 1)),
            test => Compare::from_bits_retain(test as u16),
        };
        let (alpha, reference) =
            (self.alpha(alpha), self.push_constant(Ty::F32, offset_of!(PushConstants, alpha_reference), None));
        Some(self.compare_floats(passes ^ Compare::all(), alpha, reference))
    }

    /// Each pixel of a 2 by 2 block has its own threshold, so a quarter more of them stay for each quarter of alpha.
    fn fails_dither(&mut self, alpha: Option<Value>) -> Option<Val> {
        if !self.state.alpha_dither {
            return None;
        }
        let (ranks, lane) = (self.m.uint(0b01_11_10_00), self.lane_in_quad());
        let position = self.m.shl(lane, 1);
        let shifted = self.m.shr(ranks, position);
        let rank = self.m.and(shifted, 3);
        let rank = self.m.convert(Spv::ConvertUToF, Scalar::F32, rank);
        let (middle, alpha) = (self.m.fadd(rank, 0.5), self.alpha(alpha));
        let quarters = self.m.fmul(alpha, 4.0);
        Some(self.m.compare(Spv::FUnordLessThan, quarters, middle))
    }

    /// Whether a discard takes effect at once. Otherwise it is put off to the end: see [`crate::lower`].
    pub fn demotes(&self) -> bool {
        self.traits.demote && !self.quirks.wrong_early_demote
    }

    pub(super) fn discard(&mut self) {
        self.reflection.uses |= Uses::DISCARD;
        if self.demotes() { self.demote() } else { self.put_off_discard() }
    }

    fn demote(&mut self) {
        self.require_demote();
        self.m.statement(Spv::DemoteToHelperInvocation, &[]);
    }

    fn require_demote(&mut self) {
        self.m.capability(Capability::DemoteToHelperInvocation);
        self.m.extension("SPV_EXT_demote_to_helper_invocation", Some(SpirvVersion::V1_6));
    }

    pub fn is_helper(&mut self) -> Val {
        let may_change = self.demotes() && self.input.program.features.contains(Features::DISCARD);
        let is_helper = if may_change || (self.traits.demote && self.traits.spirv >= SpirvVersion::V1_6) {
            self.require_demote();
            self.m.op(Spv::IsHelperInvocationEXT, Ty::BOOL, [])
        } else {
            self.load_builtin(BuiltIn::HelperInvocation, Ty::BOOL)
        };
        self.was_discarded().map_or(is_helper, |discarded| self.m.either(is_helper, discarded))
    }
}

impl ComponentType {
    pub(crate) fn ty(self) -> Ty {
        match self {
            Self::Float => Ty::F32,
            Self::Sint => Ty::I32,
            Self::Uint => Ty::U32,
        }
    }
}
