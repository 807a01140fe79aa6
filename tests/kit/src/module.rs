//! The rules that every module keeps, and that no validator knows of.

use std::collections::{HashMap, HashSet};

use heaviside_recompiler::Profile;
use rspirv::dr::{self, Block, Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, Op, Word};

/// Drivers and SPIRV-Cross recurse on nesting. Loops nest as the guest's do, and are not counted.
const DEEPEST_SELECTION: usize = 48;

/// A parsed module.
pub struct Module {
    module: dr::Module,
}

impl Module {
    /// Parses SPIR-V.
    pub fn parse(words: &[u32]) -> Result<Self, String> {
        // rspirv's loader knows no place for `OpExecutionModeId`, and no rule concerns it.
        let (header, mut rest) = words.split_at(words.len().min(5));
        let mut kept = header.to_vec();
        while let Some(instruction) = rest.first().and_then(|first| rest.split_off(..(*first as usize >> 16).max(1))) {
            if instruction[0] & 0xffff != Op::ExecutionModeId as u32 {
                kept.extend(instruction);
            }
        }
        Ok(Self { module: dr::load_words(kept).map_err(|error| error.to_string())? })
    }

    /// Its instructions, in order.
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.module.all_inst_iter()
    }

    /// The capabilities that it declares.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> {
        self.module.capabilities.iter().map(|declaration| declaration.operands[0].unwrap_capability())
    }

    /// The operation that defines each id which is decorated `NonUniform`, in the order of the code.
    pub fn non_uniform(&self) -> Vec<Op> {
        let ids: Vec<Word> = self.non_uniform_ids().collect();
        let defined = self.instructions().filter(|it| it.result_id.is_some_and(|id| ids.contains(&id)));
        defined.map(|it| it.class.opcode).collect()
    }

    fn non_uniform_ids(&self) -> impl Iterator<Item = Word> {
        let decorations = self.module.annotations.iter();
        let marks = decorations.filter(|it| it.operands.get(1) == Some(&Operand::Decoration(Decoration::NonUniform)));
        marks.map(|it| it.operands[0].unwrap_id_ref())
    }

    /// Names the first rule that it breaks.
    pub fn check(&self, profile: &Profile) -> Result<(), String> {
        let definitions = self.instructions().filter_map(|it| Some((it.result_id?, it))).collect();
        self.check_non_uniform(profile, &definitions)?;
        self.instructions().try_for_each(|instruction| check_instruction(instruction, &definitions))?;
        let entry = self.module.entry_points.first().map(|point| point.operands[1].unwrap_id_ref());
        for function in &self.module.functions {
            let discards = function
                .all_inst_iter()
                .any(|it| matches!(it.class.opcode, Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation));
            rule(!discards || function.def_id() == entry, "only the entry function may discard")?;
            check_loops(&function.blocks)?;
            check_depth(&function.blocks)?;
        }
        Ok(())
    }

    fn check_non_uniform(&self, profile: &Profile, definitions: &Definitions) -> Result<(), String> {
        let traits = &profile.traits;
        let allowed =
            traits.nonuniform_sampled_images || traits.nonuniform_storage_images || traits.nonuniform_texel_buffers;
        let mut marked = HashSet::new();
        for id in self.non_uniform_ids() {
            rule(allowed, "NonUniform needs a capability that the device lacks")?;
            rule(marked.insert(id), "no id is decorated NonUniform twice")?;
            let ty = type_of(definitions[&id], definitions).map(|ty| ty.class.opcode);
            let is_resource =
                matches!(ty, Some(Op::TypePointer | Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage));
            rule(is_resource, "only a resource or a pointer is NonUniform")?;
        }
        // Whatever is made from a non-uniform resource, and is one itself, needs the decoration as well.
        for instruction in self.instructions() {
            let derives =
                matches!(instruction.class.opcode, Op::Load | Op::Image | Op::SampledImage | Op::ImageTexelPointer);
            let inherits = instruction.operands.iter().filter_map(Operand::id_ref_any).any(|id| marked.contains(&id));
            let is_marked = instruction.result_id.is_some_and(|id| marked.contains(&id));
            rule(!derives || inherits == is_marked, "NonUniform runs from the access chain to the access")?;
        }
        Ok(())
    }
}

type Definitions<'a> = HashMap<Word, &'a Instruction>;

fn rule(holds: bool, text: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("the module breaks a rule: {text}")) }
}

fn type_of<'a>(instruction: &Instruction, definitions: &Definitions<'a>) -> Option<&'a Instruction> {
    definitions.get(&instruction.result_type?).copied()
}

/// Metal takes signed overflow to be impossible, and has failed on copies and on structs that a loop carries.
fn check_instruction(instruction: &Instruction, definitions: &Definitions) -> Result<(), String> {
    let mut ty = type_of(instruction, definitions);
    if let Some(vector) = ty.filter(|ty| ty.class.opcode == Op::TypeVector) {
        ty = definitions.get(&vector.operands[0].unwrap_id_ref()).copied();
    }
    match instruction.class.opcode {
        Op::CopyObject => rule(false, "there is no OpCopyObject"),
        Op::Phi => rule(ty.is_some_and(|ty| ty.class.opcode != Op::TypeStruct), "no phi is a struct"),
        Op::IAdd | Op::ISub | Op::IMul | Op::SNegate | Op::ShiftLeftLogical => {
            let is_unsigned = ty.is_some_and(|ty| ty.operands.get(1) == Some(&Operand::LiteralBit32(0)));
            rule(is_unsigned, "arithmetic that can wrap is unsigned")
        }
        _ => Ok(()),
    }
}

/// SPIRV-Cross loses a phi whose parent is the condition block behind a loop header that branches straight on.
fn check_loops(blocks: &[Block]) -> Result<(), String> {
    let by_label: HashMap<_, _> = blocks.iter().filter_map(|block| Some((block.label_id()?, block))).collect();
    for header in blocks {
        let [.., merge, branch] = &header.instructions[..] else { continue };
        if (merge.class.opcode, branch.class.opcode) != (Op::LoopMerge, Op::Branch) {
            continue;
        }
        let (after, first) = (&merge.operands[0], &branch.operands[0]);
        let body = &by_label[&first.unwrap_id_ref()].instructions;
        let is_condition =
            body.last().is_some_and(|it| it.class.opcode == Op::BranchConditional && it.operands.contains(after));
        let mut phis = by_label[&after.unwrap_id_ref()].instructions.iter().filter(|it| it.class.opcode == Op::Phi);
        rule(
            !(is_condition && phis.any(|phi| phi.operands.contains(first))),
            "no phi comes from a loop's condition block",
        )?;
    }
    Ok(())
}

fn check_depth(blocks: &[Block]) -> Result<(), String> {
    let mut merges = Vec::new();
    for block in blocks {
        merges.pop_if(|merge| Some(*merge) == block.label_id());
        if let [.., merge, _] = &block.instructions[..]
            && merge.class.opcode == Op::SelectionMerge
        {
            merges.push(merge.operands[0].unwrap_id_ref());
        }
        rule(merges.len() <= DEEPEST_SELECTION, "selections nest shallowly")?;
    }
    Ok(())
}
