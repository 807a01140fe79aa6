//! Writes a SPIR-V module as words, section by section. It knows nothing of the guest.

mod control;
mod expression;
mod types;
pub(crate) mod wide;

use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MAGIC_NUMBER, MemoryModel, Op, StorageClass,
};

pub(crate) use self::control::Hole;
pub(crate) use self::expression::Operand;
use self::types::Types;
pub(crate) use self::types::{Scalar, Ty};
use crate::SpirvVersion;

/// A result id. 0 stands for none.
pub(crate) type Id = u32;

/// The ids that every module starts with.
const GLSL: Id = 1;
const MAIN: Id = 2;

/// An id with its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Val {
    pub id: Id,
    pub ty: Ty,
}

impl Val {
    /// Fills the places of an array that nothing reads.
    pub const UNUSED: Self = Self { id: 0, ty: Ty::F32 };
}

/// A run of instructions.
#[derive(Default)]
pub(crate) struct Section(Vec<u32>);

impl Section {
    #[inline(always)]
    pub fn add<const N: usize>(&mut self, op: Op, operands: [u32; N]) {
        self.add_parts(op, operands, &[]);
    }

    #[inline(always)]
    pub fn add_parts<const N: usize>(&mut self, op: Op, first: [u32; N], rest: &[u32]) {
        self.write(op, [], first, rest);
    }

    /// The parts of known length are put together first, so that there is one check for room and no call to copy.
    #[inline(always)]
    fn write<const R: usize, const N: usize>(&mut self, op: Op, result: [u32; R], first: [u32; N], rest: &[u32]) {
        let mut words = [((1 + R + N + rest.len()) as u32) << 16 | op as u32; 9];
        words[1..][..R].copy_from_slice(&result);
        words[1 + R..][..N].copy_from_slice(&first);
        self.0.extend(words[..1 + R + N].iter().copied());
        if !rest.is_empty() {
            self.0.extend_from_slice(rest);
        }
    }

    #[inline(always)]
    fn add_text(&mut self, op: Op, before: &[u32], text: &str, after: &[u32]) {
        let (words, tail) = text.as_bytes().as_chunks();
        self.0.push(((2 + before.len() + words.len() + after.len()) as u32) << 16 | op as u32);
        self.0.extend_from_slice(before);
        self.0.extend(words.iter().map(|&word| u32::from_le_bytes(word)));
        self.0.push(tail.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
        self.0.extend_from_slice(after);
    }
}

/// The function that is being written.
#[derive(Default)]
struct Function {
    code: Section,
    /// The open block; 0 after a terminator.
    block: Id,
    /// The merge block and continue target of a loop whose header is still open.
    loop_header: Option<(Id, Id)>,
}

#[derive(Default)]
pub(crate) struct Module {
    version: SpirvVersion,
    next_id: Id,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
    interface: Vec<Id>,
    modes: Section,
    strings: Section,
    names: Section,
    annotations: Section,
    globals: Section,
    /// The start of `main`: its variables, and then code that all the rest can rely on.
    locals: Section,
    prologue: Section,
    first_block: Id,
    function: Function,
    helpers: Section,
    helper_ids: Vec<((&'static str, u32), Id)>,
    types: Types,
    /// What [`Self::shared`] made: by operation, operands and block.
    recent: [([u32; 4], Id); 16],
}

impl Module {
    /// Empties the module, and opens `main`.
    pub fn start(&mut self, version: SpirvVersion) {
        let Self { modes, strings, names, annotations, globals, locals, prologue, helpers, function, .. } = self;
        [modes, strings, names, annotations, globals, locals, prologue, helpers, &mut function.code]
            .into_iter()
            .for_each(|section| section.0.clear());
        self.capabilities.clear();
        self.capabilities.push(Capability::Shader);
        self.extensions.clear();
        self.interface.clear();
        self.helper_ids.clear();
        self.types.clear();
        self.recent = Default::default();
        (self.version, self.next_id) = (version, MAIN + 1);
        self.first_block = self.id();
        (self.function.block, self.function.loop_header) = (self.first_block, None);
    }

    #[inline(always)]
    pub fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn main(&self) -> Id {
        MAIN
    }

    pub fn ids_used(&self) -> usize {
        self.next_id as usize
    }

    pub fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    /// Asks for an extension, unless the module's version is `core` or later.
    pub fn extension(&mut self, name: &'static str, core: Option<SpirvVersion>) {
        if core.is_none_or(|core| self.version < core) && !self.extensions.contains(&name) {
            self.extensions.push(name);
        }
    }

    pub fn execution_mode(&mut self, mode: ExecutionMode, literals: &[u32]) {
        self.modes.add_parts(Op::ExecutionMode, [MAIN, mode as u32], literals);
    }

    pub fn execution_mode_with_ids(&mut self, mode: ExecutionMode, ids: &[Id]) {
        self.modes.add_parts(Op::ExecutionModeId, [MAIN, mode as u32], ids);
    }

    #[inline]
    pub fn decorate<const N: usize>(&mut self, id: Id, decoration: Decoration, literals: [u32; N]) {
        self.annotations.add_parts(Op::Decorate, [id, decoration as u32], &literals);
    }

    /// Gives `id` each of the decorations that applies.
    #[inline]
    pub fn decorate_where<const N: usize>(&mut self, id: Id, decorations: [(Decoration, bool); N]) {
        for (decoration, applies) in decorations {
            if applies {
                self.decorate(id, decoration, []);
            }
        }
    }

    pub fn decorate_member(&mut self, id: Id, member: u32, decoration: Decoration, literal: u32) {
        self.annotations.add(Op::MemberDecorate, [id, member, decoration as u32, literal]);
    }

    pub fn name(&mut self, id: Id, name: &str) {
        self.names.add_text(Op::Name, &[id], name, &[]);
    }

    pub fn string(&mut self, text: &str) -> Id {
        let id = self.id();
        self.strings.add_text(Op::String, &[id], text, &[]);
        id
    }

    /// Declares a variable that holds a `pointee`. One of the function class belongs to `main`.
    pub fn variable(&mut self, class: StorageClass, pointee: Id) -> Id {
        let id = self.id();
        self.declare_variable(id, class, pointee, None);
        id
    }

    /// Declares a variable whose id may be in use already.
    pub fn declare_variable(&mut self, id: Id, class: StorageClass, pointee: Id, initializer: Option<Id>) {
        let pointer = self.pointer_type(class, pointee);
        let section = if class == StorageClass::Function { &mut self.locals } else { &mut self.globals };
        section.add_parts(Op::Variable, [pointer, id, class as u32], initializer.as_slice());
        let is_global = class != StorageClass::Function && self.version >= SpirvVersion::V1_4;
        if is_global || matches!(class, StorageClass::Input | StorageClass::Output) {
            self.interface.push(id);
        }
    }

    /// Changes over between the code and the prologue, which runs before all of it and may not branch.
    pub fn swap_prologue(&mut self) {
        std::mem::swap(&mut self.function.code, &mut self.prologue);
    }

    /// Calls a helper function, which `define` writes the first time that its `key` is asked for.
    pub fn call<const N: usize>(
        &mut self,
        key: (&'static str, u32),
        result: Ty,
        args: [Val; N],
        define: impl FnOnce(&mut Self, [Val; N]) -> Val,
    ) -> Val {
        let types = args.map(|arg| self.ty(arg.ty));
        let function = self.helper(key, result, &types, |this, parameters| {
            define(this, std::array::from_fn(|index| Val { id: parameters[index], ..args[index] }))
        });
        self.op_parts(Op::FunctionCall, result, [function], &args.map(|arg| arg.id))
    }

    /// The id of such a function, whose parameters may have any `types`.
    pub fn helper(
        &mut self,
        key: (&'static str, u32),
        result: Ty,
        types: &[Id],
        define: impl FnOnce(&mut Self, &[Id]) -> Val,
    ) -> Id {
        if let Some(&(_, id)) = self.helper_ids.iter().find(|(known, _)| *known == key) {
            return id;
        }
        let (id, caller) = (self.id(), std::mem::take(&mut self.function));
        self.helper_ids.push((key, id));
        let returned = self.ty(result);
        let signature = self.unique_type(Op::TypeFunction, &[&[returned], types].concat());
        self.function.code.add(Op::Function, [returned, id, 0, signature]);
        let parameters: Vec<Id> = types.iter().map(|&ty| self.op_of_type(Op::FunctionParameter, ty, [], &[])).collect();
        let label = self.id();
        self.label(label);
        let value = define(self, &parameters);
        self.terminate(Op::ReturnValue, [value.id]);
        self.function.code.add(Op::FunctionEnd, []);
        self.helpers.0.append(&mut std::mem::replace(&mut self.function, caller).code.0);
        id
    }

    /// Closes `main`, and joins the sections.
    pub fn finish(&mut self, model: ExecutionModel) -> Vec<u32> {
        let void = self.unique_type(Op::TypeVoid, &[]);
        let signature = self.unique_type(Op::TypeFunction, &[void]);
        let (before, after) = (
            [&self.modes, &self.strings, &self.names, &self.annotations, &self.globals, &self.helpers],
            [&self.locals, &self.prologue, &self.function.code],
        );
        let bulk: usize = before.iter().chain(&after).map(|section| section.0.len()).sum();
        let extensions: usize = self.extensions.iter().map(|name| name.len() / 4 + 2).sum();
        let mut words =
            Section(Vec::with_capacity(27 + 2 * self.capabilities.len() + extensions + self.interface.len() + bulk));

        words.0.extend([MAGIC_NUMBER, 1 << 16 | (self.version as u32) << 8, 0, self.next_id, 0]);
        self.capabilities.iter().for_each(|&capability| words.add(Op::Capability, [capability as u32]));
        self.extensions.iter().for_each(|name| words.add_text(Op::Extension, &[], name, &[]));
        words.add_text(Op::ExtInstImport, &[GLSL], "GLSL.std.450", &[]);
        let physical = self.capabilities.contains(&Capability::PhysicalStorageBufferAddresses);
        let addressing = if physical { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
        words.add(Op::MemoryModel, [addressing as u32, MemoryModel::GLSL450 as u32]);
        words.add_text(Op::EntryPoint, &[model as u32, MAIN], "main", &self.interface);
        before.iter().for_each(|section| words.0.extend_from_slice(&section.0));
        words.add(Op::Function, [void, MAIN, 0, signature]);
        words.add(Op::Label, [self.first_block]);
        after.iter().for_each(|section| words.0.extend_from_slice(&section.0));
        words.add(Op::FunctionEnd, []);
        words.0
    }
}
