//! Instructions within a block, with their types worked out from their operands.

use rspirv::spirv::{GlslStd450Op as Glsl, Op, StorageClass};

use super::{GLSL, Id, Module, Scalar, Ty, Val};
use crate::SpirvVersion;

/// A value, or a number that becomes a constant of the type that its place calls for.
pub(crate) trait Operand: Copy {
    fn val(self, module: &mut Module, like: Ty) -> Val;
}

impl Operand for Val {
    #[inline(always)]
    fn val(self, _: &mut Module, _: Ty) -> Val {
        self
    }
}

/// The bits of a constant.
impl Operand for u32 {
    fn val(self, module: &mut Module, like: Ty) -> Val {
        module.constant(like, self.into())
    }
}

/// A 32-bit or 64-bit float.
impl Operand for f64 {
    fn val(self, module: &mut Module, like: Ty) -> Val {
        module
            .constant(like, if like.scalar() == Scalar::F64 { self.to_bits() } else { (self as f32).to_bits().into() })
    }
}

/// Declares a method for each operation on two operands of one type.
macro_rules! shorthand {
    ($kind:ident: $($name:ident = $op:ident),* $(,)?) => {
        impl Module {
            $(pub fn $name(&mut self, a: Val, b: impl Operand) -> Val {
                self.$kind(Op::$op, a, b)
            })*
        }
    };
}

shorthand!(binary: add = IAdd, sub = ISub, mul = IMul, and = BitwiseAnd, or = BitwiseOr, xor = BitwiseXor);
shorthand!(binary: shl = ShiftLeftLogical, shr = ShiftRightLogical, both = LogicalAnd, either = LogicalOr);
shorthand!(binary: fadd = FAdd, fsub = FSub, fmul = FMul, fdiv = FDiv);
shorthand!(compare: eq = IEqual, ne = INotEqual, lt = ULessThan, ge = UGreaterThanEqual);

impl Module {
    /// An instruction with a result.
    #[inline(always)]
    pub fn op<const N: usize>(&mut self, op: Op, ty: Ty, operands: [u32; N]) -> Val {
        self.op_parts(op, ty, operands, &[])
    }

    #[inline(always)]
    pub fn op_parts<const N: usize>(&mut self, op: Op, ty: Ty, first: [u32; N], rest: &[u32]) -> Val {
        let type_id = self.ty(ty);
        Val { id: self.op_of_type(op, type_id, first, rest), ty }
    }

    /// An instruction whose result is no scalar or vector.
    #[inline(always)]
    pub fn op_of_type<const N: usize>(&mut self, op: Op, ty: Id, first: [u32; N], rest: &[u32]) -> Id {
        let id = self.id();
        self.function.code.write(op, [ty, id], first, rest);
        id
    }

    /// An instruction without a result.
    #[inline]
    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        self.function.code.add_parts(op, [], operands);
    }

    /// A GLSL.std.450 function whose result has the type of its first argument.
    #[inline(always)]
    pub fn glsl<const N: usize>(&mut self, function: Glsl, args: [Val; N]) -> Val {
        self.glsl_to(function, args[0].ty, args)
    }

    #[inline(always)]
    pub fn glsl_to<const N: usize>(&mut self, function: Glsl, ty: Ty, args: [Val; N]) -> Val {
        let (type_id, id) = (self.ty(ty), self.id());
        self.function.code.write(Op::ExtInst, [type_id, id, GLSL, function as u32], args.map(|arg| arg.id), &[]);
        Val { id, ty }
    }

    /// A GLSL.std.450 function of two arguments, such as a minimum.
    pub fn glsl2(&mut self, function: Glsl, a: Val, b: impl Operand) -> Val {
        let b = b.val(self, a.ty);
        self.glsl(function, [a, b])
    }

    /// A GLSL.std.450 function of an input variable.
    pub fn interpolate(&mut self, function: Glsl, ty: Ty, variable: Id, rest: &[u32]) -> Val {
        self.op_parts(Op::ExtInst, ty, [GLSL, function as u32, variable], rest)
    }

    pub fn unary(&mut self, op: Op, a: Val) -> Val {
        self.op(op, a.ty, [a.id])
    }

    #[inline]
    pub fn binary(&mut self, op: Op, a: Val, b: impl Operand) -> Val {
        let b = b.val(self, a.ty);
        self.op(op, a.ty, [a.id, b.id])
    }

    #[inline]
    pub fn compare(&mut self, op: Op, a: Val, b: impl Operand) -> Val {
        let b = b.val(self, a.ty);
        self.op(op, Ty::BOOL.times(a.ty.lanes()), [a.id, b.id])
    }

    pub fn not(&mut self, truth: Val) -> Val {
        self.unary(Op::LogicalNot, truth)
    }

    /// The truth that all of those given hold, unless none is.
    #[inline]
    pub fn all<const N: usize>(&mut self, truths: [Option<Val>; N]) -> Option<Val> {
        truths.into_iter().flatten().reduce(|a, b| self.both(a, b))
    }

    pub fn is_nan(&mut self, a: Val) -> Val {
        self.op(Op::IsNan, Ty::BOOL.times(a.ty.lanes()), [a.id])
    }

    pub fn select(&mut self, mut condition: Val, yes: Val, no: impl Operand) -> Val {
        let no = no.val(self, yes.ty);
        // Before SPIR-V 1.4 a vector needs a truth for each lane.
        if condition.ty.lanes() != yes.ty.lanes() && self.version < SpirvVersion::V1_4 {
            condition = self.vector(&[condition; 4][..yes.ty.lanes().into()]);
        }
        self.op(Op::Select, yes.ty, [condition.id, yes.id, no.id])
    }

    /// The same bits as another type.
    #[inline]
    pub fn cast(&mut self, ty: Ty, a: Val) -> Val {
        if a.ty == ty { a } else { self.op(Op::Bitcast, ty, [a.id]) }
    }

    /// A numeric conversion of each lane.
    pub fn convert(&mut self, op: Op, to: Scalar, a: Val) -> Val {
        self.op(op, Ty::new(to, a.ty.lanes()), [a.id])
    }

    /// One lane of a vector, or a scalar itself.
    #[inline]
    pub fn lane(&mut self, vector: Val, index: u32) -> Val {
        if vector.ty.lanes() == 1 {
            vector
        } else {
            self.op(Op::CompositeExtract, vector.ty.times(1), [vector.id, index])
        }
    }

    pub fn lanes<const N: usize>(&mut self, vector: Val) -> [Val; N] {
        std::array::from_fn(|index| self.lane(vector, index as u32))
    }

    /// A vector of up to four scalars, or the scalar itself if there is one.
    pub fn vector(&mut self, lanes: &[Val]) -> Val {
        let ty = lanes[0].ty.times(lanes.len() as u8);
        match *lanes {
            [x, y, z, w] => self.op(Op::CompositeConstruct, ty, [x.id, y.id, z.id, w.id]),
            [x, y, z] => self.op(Op::CompositeConstruct, ty, [x.id, y.id, z.id]),
            [x, y] => self.op(Op::CompositeConstruct, ty, [x.id, y.id]),
            _ => lanes[0],
        }
    }

    /// A pure operation that its first and last operands decide. If it was made lately in the same block, it is used again.
    #[inline]
    pub fn shared<const N: usize>(&mut self, op: Op, ty: Ty, operands: [Id; N]) -> Val {
        let slot = operands[0] as usize % self.recent.len();
        let key = [op as u32, operands[0], operands[N - 1], self.function.block];
        if self.recent[slot].0 != key {
            self.recent[slot] = (key, self.op(op, ty, operands).id);
        }
        Val { id: self.recent[slot].1, ty }
    }

    /// The two results of an addition with carry, a subtraction with borrow, or an extended multiplication.
    pub fn two_results(&mut self, op: Op, a: Val, b: Val) -> [Val; 2] {
        let word = self.ty(a.ty);
        let both = self.unique_type(Op::TypeStruct, &[word, word]);
        let both = self.op_of_type(op, both, [a.id, b.id], &[]);
        [0, 1].map(|index| self.op(Op::CompositeExtract, a.ty, [both, index]))
    }

    /// A pointer to a part of a variable.
    #[inline]
    pub fn access(&mut self, class: StorageClass, ty: Ty, base: Id, indices: &[Id]) -> Id {
        if indices.is_empty() {
            return base;
        }
        let pointee = self.ty(ty);
        let pointer = self.pointer_type(class, pointee);
        self.op_of_type(Op::AccessChain, pointer, [base], indices)
    }

    #[inline]
    pub fn load(&mut self, ty: Ty, pointer: Id) -> Val {
        self.op(Op::Load, ty, [pointer])
    }

    pub fn store(&mut self, pointer: Id, value: Val) {
        self.function.code.add(Op::Store, [pointer, value.id]);
    }
}
