//! Atomics on words of memory and of images.

use rspirv::spirv::{Capability, Decoration, GlslStd450Op as Glsl, MemorySemantics, Op as Spv, Scope, StorageClass};

use super::Emitter;
use super::memory::Target;
use super::module::{Id, Module, Ty, Val};
use crate::Stage;
use crate::ir::{AtomicOp, AtomicType, Inst};
use crate::lower::float16;

impl Emitter<'_, '_> {
    pub(super) fn atomic(&mut self, inst: &Inst) -> Val {
        let (op, ty) = AtomicOp::from_mode(inst.mode);
        let operands = [inst.b(), inst.c()].map(|value| if ty.is_wide() { self.words(value) } else { self.int(value) });
        let [old] = self.access_memory(inst.a(), operands[0].ty.lanes().into(), false, |this, target| {
            if ty.is_wide() {
                return [Some(this.wide_atomic(target, op, ty, operands))];
            }
            if (op, ty) == (AtomicOp::Add, AtomicType::F32)
                && let Some(old) = this.native_float_add(target, operands[0])
            {
                return [Some(old)];
            }
            let pointer = this.word_pointer(target, 0);
            [Some(this.atomic_at(pointer, target.class, op, ty, operands))]
        });
        old.unwrap_or_else(|| self.m.constant(operands[0].ty, 0))
    }

    /// The device's own atomic sum of floats, whose denormals are up to the device.
    fn native_float_add(&mut self, target: Target, operand: Val) -> Option<Val> {
        let is_offered = self.traits.buffer_float_atomic_add && target.class != StorageClass::Workgroup;
        (is_offered && self.can_view(target) && !self.state.exact_floats).then(|| {
            self.m.capability(Capability::AtomicFloat32AddEXT);
            self.m.extension("SPV_EXT_shader_atomic_float_add", None);
            let (pointer, operand) = (self.view_pointer(target, Ty::F32), self.m.cast(Ty::F32, operand));
            let old = relaxed(self.m, Spv::AtomicFAddEXT, Ty::F32, (pointer, target.class), [operand]);
            self.m.cast(Ty::U32, old)
        })
    }

    /// An atomic on the integer at `pointer`, whose type the operands have. It gives the old value.
    pub fn atomic_at(
        &mut self,
        pointer: Id,
        class: StorageClass,
        op: AtomicOp,
        ty: AtomicType,
        [operand, expected]: [Val; 2],
    ) -> Val {
        let signed = matches!(ty, AtomicType::S32 | AtomicType::S64);
        let native = match op {
            AtomicOp::CompareExchange => {
                return relaxed(self.m, Spv::AtomicCompareExchange, operand.ty, (pointer, class), [operand, expected]);
            }
            AtomicOp::Exchange => Spv::AtomicExchange,
            _ if matches!(ty, AtomicType::F32 | AtomicType::F16x2)
                || matches!(op, AtomicOp::Increment | AtomicOp::Decrement) =>
            {
                return self
                    .update_atomically(pointer, class, operand.ty, |this, old| this.updated(op, ty, old, operand));
            }
            AtomicOp::Min if signed => Spv::AtomicSMin,
            AtomicOp::Max if signed => Spv::AtomicSMax,
            AtomicOp::Min => Spv::AtomicUMin,
            AtomicOp::Max => Spv::AtomicUMax,
            AtomicOp::And => Spv::AtomicAnd,
            AtomicOp::Or => Spv::AtomicOr,
            AtomicOp::Xor => Spv::AtomicXor,
            _ => Spv::AtomicIAdd,
        };
        relaxed(self.m, native, operand.ty, (pointer, class), [operand])
    }

    /// What an operation that SPIR-V has no atomic for makes of the old word.
    fn updated(&mut self, op: AtomicOp, ty: AtomicType, old: Val, operand: Val) -> Val {
        let m = &mut *self.m;
        let [a, b] = [old, operand].map(|word| match ty {
            AtomicType::F32 => m.cast(Ty::F32, word),
            AtomicType::F16x2 => m.glsl_to(Glsl::UnpackHalf2x16, Ty::F32.times(2), [word]),
            _ => word,
        });
        let new = match op {
            AtomicOp::Increment => {
                let (below, more) = (m.lt(a, b), m.add(a, 1));
                m.select(below, more, 0)
            }
            // One less than 0 is above every limit too.
            AtomicOp::Decrement => {
                let less = m.sub(a, 1);
                m.glsl(Glsl::UMin, [less, b])
            }
            AtomicOp::Min => m.glsl(Glsl::NMin, [a, b]),
            AtomicOp::Max => m.glsl(Glsl::NMax, [a, b]),
            _ => m.fadd(a, b),
        };
        if ty == AtomicType::F16x2 { float16::pack(m, new) } else { m.cast(old.ty, new) }
    }

    /// Swaps in `update` of the word at `pointer` until no other thread comes between. It gives the old word.
    pub(super) fn update_atomically(
        &mut self,
        pointer: Id,
        class: StorageClass,
        ty: Ty,
        update: impl FnOnce(&mut Self, Val) -> Val,
    ) -> Val {
        let first = relaxed(self.m, Spv::AtomicLoad, ty, (pointer, class), []);
        let repeat = self.m.begin_repeat([first]);
        let [old] = repeat.carried;
        let new = update(self, old);
        let found = relaxed(self.m, Spv::AtomicCompareExchange, ty, (pointer, class), [new, old]);
        let mut again = self.m.ne(found, old);
        // A helper's atomics change nothing and give anything, so it could go round for ever.
        if self.stage == Stage::Fragment {
            let is_helper = self.is_helper();
            let is_real = self.m.not(is_helper);
            again = self.m.both(again, is_real);
        }
        self.m.end_repeat(repeat, again, [found]);
        // The two are equal by now, but only a phi is safe from `stale_loop_values`.
        old
    }
}

/// One relaxed atomic on the `ty` at `pointer`.
fn relaxed<const N: usize>(
    m: &mut Module,
    op: Spv,
    ty: Ty,
    (pointer, class): (Id, StorageClass),
    values: [Val; N],
) -> Val {
    let emit = |m: &mut Module, pointer: Id, values: &[Id]| {
        let scope = if class == StorageClass::Workgroup { Scope::Workgroup } else { Scope::Device };
        let [scope, order] = [scope as u32, MemorySemantics::RELAXED.bits()].map(|word| m.uint(word).id);
        match op {
            Spv::AtomicCompareExchange => m.op_parts(op, ty, [pointer, scope, order, order], values),
            _ => m.op_parts(op, ty, [pointer, scope, order], values),
        }
    };
    let values = values.map(|value| value.id);
    if class != StorageClass::PhysicalStorageBuffer {
        return emit(m, pointer, &values);
    }
    // Older versions of SPIRV-Cross want a variable behind the pointer, and a parameter is one.
    let value_type = m.ty(ty);
    let types = [&[m.pointer_type(class, value_type)], &[value_type; N][..]].concat();
    let function = m.helper(("atomic", (op as u32) << 8 | ty.scalar() as u32), ty, &types, |m, parameters| {
        m.decorate(parameters[0], Decoration::Aliased, []);
        emit(m, parameters[0], &parameters[1..])
    });
    m.op_parts(Spv::FunctionCall, ty, [function, pointer], &values)
}
