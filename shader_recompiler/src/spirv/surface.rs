//! Storage images.

use rspirv::spirv::{Capability, Op as Spv, StorageClass};

use super::Emitter;
use super::module::{Id, Ty, Val};
use super::texture_binding::Bound;
use crate::ir::{Access, TextureOp};
use crate::{ComponentType, ImageFormat, TextureFacts, TextureType, TextureView};

impl ImageFormat {
    /// Whether it needs `shaderStorageImageExtendedFormats`.
    fn is_extended(self) -> bool {
        use ImageFormat::*;
        !matches!(
            self,
            Rgba32f
                | Rgba16f
                | R32f
                | Rgba8
                | Rgba8Snorm
                | Rgba32i
                | Rgba16i
                | Rgba8i
                | R32i
                | Rgba32ui
                | Rgba16ui
                | Rgba8ui
                | R32ui
        )
    }

    fn components(self) -> ComponentType {
        match self {
            _ if self >= Self::Rgba32ui => ComponentType::Uint,
            _ if self >= Self::Rgba32i => ComponentType::Sint,
            _ => ComponentType::Float,
        }
    }
}

impl Emitter<'_, '_> {
    /// Whether an access converts by the texture's format, which is to be declared if it is known. The formatless
    /// features promise nothing of texel buffers.
    pub(super) fn declares_format(&self, op: &TextureOp) -> bool {
        let converts = matches!(op.access, Access::Read(None) | Access::Write(None, _));
        self.needs_format(op) || (converts && op.shape == Some(TextureType::Buffer))
    }

    /// Whether the device can do no such access without the format.
    pub(super) fn needs_format(&self, op: &TextureOp) -> bool {
        match op.access {
            Access::Read(None) => !self.traits.formatless_image_read,
            Access::Write(None, _) => !self.traits.formatless_image_write,
            _ => false,
        }
    }

    pub(super) fn storage_view(&mut self, op: &TextureOp, facts: &TextureFacts) -> TextureView {
        let traits = self.traits;
        let (formatless, capability, name) = match op.access {
            Access::Write(..) => {
                (traits.formatless_image_write, Capability::StorageImageWriteWithoutFormat, "formatless_image_write")
            }
            _ => (traits.formatless_image_read, Capability::StorageImageReadWithoutFormat, "formatless_image_read"),
        };
        let format = match op.access {
            Access::Read(Some(bytes)) | Access::Write(Some(bytes), _) => Some(match bytes {
                1 => ImageFormat::R8ui,
                2 => ImageFormat::R16ui,
                4 => ImageFormat::R32ui,
                8 if traits.extended_image_formats => ImageFormat::Rg32ui,
                8 => ImageFormat::Rgba16ui,
                _ => ImageFormat::Rgba32ui,
            }),
            Access::Atomic(..) => Some(ImageFormat::R32ui),
            _ => facts.format.filter(|_| self.declares_format(op)),
        };
        match format {
            Some(format) if format.is_extended() => {
                self.require_capability(
                    Capability::StorageImageExtendedFormats,
                    traits.extended_image_formats,
                    "extended_image_formats",
                );
            }
            Some(_) => {}
            None => self.require_capability(capability, formatless, name),
        }
        let components = format.map_or(facts.components, ImageFormat::components);
        TextureView {
            shape: op.shape.unwrap_or_default(),
            components,
            cube: 0,
            multisample: false,
            depth_compare: false,
            format,
        }
    }

    pub(super) fn surface(&mut self, op: &TextureOp, bound: &Bound) -> Option<Val> {
        let place = self.texel_place(op, bound);
        let block = self.scaled_texel(bound, place, None, !matches!(op.access, Access::Read(_)));
        self.over_block(block, |this, place| this.access_texel(op, bound, place))
    }

    fn access_texel(&mut self, op: &TextureOp, bound: &Bound, mut place: Val) -> Option<Val> {
        let is_robust = self.is_robust(bound);
        let needs_image = !matches!(op.access, Access::Atomic(..)) || !is_robust;
        let image = if needs_image { self.image(bound) } else { 0 };
        let inside = if is_robust { None } else { self.confine_texel(bound, image, &mut place, None) };
        if let Access::Read(_) = op.access {
            let mut texel = self.m.op(Spv::ImageRead, bound.view.components.ty().times(4), [image, place.id]);
            if is_in_halves(op, bound) {
                let halves: [Val; 4] = self.m.lanes(texel);
                let words = [0, 2].map(|first| {
                    let high = self.m.shl(halves[first + 1], 16);
                    self.m.or(halves[first], high)
                });
                texel = self.m.vector(&words);
            }
            return Some(inside.map_or(texel, |inside| self.m.select(inside, texel, 0)));
        }

        let alive = self.may_write();
        let condition = self.m.all([inside, alive]);
        match condition {
            Some(condition) => self.write_if(condition, |this| this.change_texel(op, bound, image, place)),
            None => self.change_texel(op, bound, image, place),
        }
    }

    /// Runs a write only where `condition` holds. If it gives an old word, that is 0 elsewhere.
    pub(super) fn write_if(&mut self, condition: Val, write: impl FnOnce(&mut Self) -> Option<Val>) -> Option<Val> {
        let (selection, zero) = (self.m.begin_if(condition), self.m.uint(0));
        let old = write(self);
        let [joined] = self.m.end_if_with(selection, [old.unwrap_or(zero)], [zero]);
        old.map(|_| joined)
    }

    fn change_texel(&mut self, op: &TextureOp, bound: &Bound, image: Id, place: Val) -> Option<Val> {
        match op.access {
            Access::Atomic(atomic, kind, operands) => {
                let (image, sample, word) = (self.image_pointer(bound), self.m.uint(0), self.m.ty(Ty::U32));
                let pointer = self.m.pointer_type(StorageClass::Image, word);
                let pointer = self.m.op_of_type(Spv::ImageTexelPointer, pointer, [image, place.id, sample.id], &[]);
                let (pointer, operands) = (self.mark(bound, pointer), operands.map(|operand| self.int(operand)));
                Some(self.atomic_at(pointer, StorageClass::Image, atomic, kind, operands))
            }
            Access::Write(_, words) => {
                let texel = if is_in_halves(op, bound) {
                    let words = words.map(|word| self.int(word));
                    let halves =
                        [0, 1, 2, 3].map(|half| self.bit_field(false, words[half / 2], half as u32 % 2 * 16, 16));
                    self.m.vector(&halves)
                } else {
                    self.output_vector(bound.view.components.ty(), words.map(Some))
                };
                self.m.statement(Spv::ImageWrite, &[image, place.id, texel.id]);
                None
            }
            _ => None,
        }
    }
}

/// Without the extended formats, two raw words are seen as four halves.
fn is_in_halves(op: &TextureOp, bound: &Bound) -> bool {
    matches!(op.access, Access::Read(Some(8)) | Access::Write(Some(8), _))
        && bound.view.format == Some(ImageFormat::Rgba16ui)
}
