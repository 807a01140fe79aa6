//! The float controls of a module.

use rspirv::spirv::{Capability, ExecutionMode as Mode};

use super::Emitter;
use super::module::{Scalar, Ty};
use crate::ir::Features;
use crate::lower::denormals::DenormalMode;
use crate::lower::soft_float::Format;
use crate::{FloatControls, SpirvVersion};

const F16: Ty = Ty::new(Scalar::F16, 1);

impl Emitter<'_, '_> {
    #[inline]
    fn float_controls(&self, format: Format) -> FloatControls {
        match format {
            Format::Half if self.quirks.wrong_float16_controls => FloatControls::default(),
            Format::Half => self.traits.float16_controls,
            Format::Single => self.traits.float32_controls,
            Format::Double => self.traits.float64_controls,
        }
    }

    /// Floats do what most of the program's instructions ask. The other widths keep their denormals.
    #[inline]
    pub fn denormal_mode(&self, format: Format) -> DenormalMode {
        let controls = self.float_controls(format);
        let flushes = format == Format::Single && self.input.program.features.contains(Features::MOSTLY_FLUSHES);
        match flushes {
            true if controls.flush_denormals && self.traits.independent_denormals => DenormalMode::Flush,
            false if controls.preserve_denormals => DenormalMode::Preserve,
            _ => DenormalMode::Unknown,
        }
    }

    /// Whether the driver can be told to mind signed zeros, infinities and NaNs.
    #[inline]
    pub fn preserves_specials(&self, format: Format) -> bool {
        self.traits.float_controls2 || self.float_controls(format).preserve_specials
    }

    /// Whether rounding to nearest even can be declared. A device may need it for every width or for none.
    pub fn can_round_to_even(&self) -> bool {
        [(Format::Half, self.has_float16()), (Format::Single, true), (Format::Double, self.traits.float64)]
            .into_iter()
            .all(|(format, may_occur)| !may_occur || self.float_controls(format).round_to_even)
    }

    pub(super) fn declare_float_modes(&mut self) {
        let has_halves = self.m.has_type(F16);
        // Drivers round floats and doubles to nearest even unasked, but not all do so with halves.
        let declares_rounding = (has_halves || self.state.exact_floats) && self.can_round_to_even();
        let may_preserve_specials = !(has_halves && self.quirks.wrong_float16_controls);
        for (ty, format) in [(F16, Format::Half), (Ty::F32, Format::Single), (Ty::F64, Format::Double)] {
            if !self.m.has_type(ty) {
                continue;
            }
            match self.denormal_mode(format) {
                DenormalMode::Flush => self.float_mode(Capability::DenormFlushToZero, Mode::DenormFlushToZero, format),
                DenormalMode::Preserve => self.float_mode(Capability::DenormPreserve, Mode::DenormPreserve, format),
                DenormalMode::Unknown => {}
            }
            if declares_rounding {
                self.float_mode(Capability::RoundingModeRTE, Mode::RoundingModeRTE, format);
            }
            if self.traits.float_controls2 {
                // No fast-math flag at all: nothing may be fused, reordered, or taken for finite.
                self.m.capability(Capability::FloatControls2);
                self.m.extension("SPV_KHR_float_controls2", None);
                let ids = [self.m.ty(ty), self.m.uint(0).id];
                self.m.execution_mode_with_ids(Mode::FPFastMathDefault, &ids);
            } else if may_preserve_specials && self.float_controls(format).preserve_specials {
                self.float_mode(Capability::SignedZeroInfNanPreserve, Mode::SignedZeroInfNanPreserve, format);
            }
        }
    }

    fn float_mode(&mut self, capability: Capability, mode: Mode, format: Format) {
        self.m.capability(capability);
        self.m.extension("SPV_KHR_float_controls", Some(SpirvVersion::V1_4));
        self.m.execution_mode(mode, &[format as u32]);
    }
}
