//! Lifts the outlined code straight to SSA, in one walk.
//!
//! [`registers`] holds the value of each guest register and [`structure`] joins them where paths meet. The other
//! files each give a family of instructions its meaning.

mod attribute;
mod bitwise;
mod compare;
mod convert;
mod float;
mod gradients;
mod half;
mod integer;
mod long;
mod memory;
mod multiply;
mod operands;
mod predicate;
mod quad;
mod registers;
mod structure;
mod surface;
mod system;
mod texture;
mod video;
mod warp;

use self::float::{DOUBLE, SINGLE};
use self::registers::Registers;
use self::structure::Structure;
use crate::flow::{Flow, Layout};
use crate::guest::Guest;
use crate::ir::{Builder, Features, Op, Value};
use crate::isa::{Field, Instruction, Opcode, PT, Support, next_address};
use crate::{Approximation, ErrorKind, Result, Stage, limits};

/// What an instruction's lifting gives.
type Lifted = Result<(), ErrorKind>;

/// The memory that lifting reuses.
#[derive(Default)]
pub(crate) struct Scratch {
    pub builder: Builder,
    structure: Structure,
}

struct Lifter<'a, 'guest> {
    ir: &'a mut Builder,
    structure: &'a mut Structure,
    guest: &'a mut Guest<'guest>,
    flow: &'a Flow,
    registers: Registers,
    layout: Layout,
    /// The instruction being lifted, and its address.
    at: Instruction,
    address: u32,
    /// A truth that holds wherever the instruction has an effect.
    guard: Value,
    /// Whether the instruction is lifted for all lanes, and each write must therefore select on `guard`.
    masked: bool,
    /// The condition of the `If` that holds a run of guarded instructions, while it is open.
    open_guard: Option<Value>,
    /// Whether the threads of a warp rely on running in step, as they have no barriers.
    implicit_barriers: bool,
    /// Whether SAM has woken all the lanes of each quad.
    whole_quad: bool,
    /// How many 32-bit float operations keep denormals, and how many flush them.
    float_counts: [u32; 2],
}

/// Builds the IR of the program that `flow` has outlined, in `scratch.builder`.
pub(crate) fn lift(scratch: &mut Scratch, guest: &mut Guest, flow: &Flow, layout: Layout, had: Features) -> Result<()> {
    let ir = &mut scratch.builder;
    ir.start(flow.graph.instructions);
    ir.in_fragment = guest.stage == Stage::Fragment;
    let at = guest.fetched(8).ok_or_else(|| guest.error(8, ErrorKind::UnknownInstruction))?;
    let mut lifter = Lifter {
        ir,
        structure: &mut scratch.structure,
        guest,
        flow,
        registers: Registers::new(),
        layout,
        at,
        address: 8,
        guard: Value::TRUE,
        masked: false,
        open_guard: None,
        implicit_barriers: layout == Layout::Lockstep && !had.contains(Features::BARRIER),
        whole_quad: false,
        float_counts: [0; 2],
    };
    lifter.walk().map_err(|kind| lifter.guest.error(lifter.address, kind))?;
    let [keeping, flushing] = lifter.float_counts;
    lifter.ir.body.features.set(Features::MOSTLY_FLUSHES, flushing > keeping);
    lifter.ir.body.features.set(Features::FLOATS, keeping + flushing > 1);
    Ok(())
}

impl Lifter<'_, '_> {
    #[inline(never)]
    fn block(&mut self, block: u32) -> Lifted {
        let code = self.flow.graph.blocks[block as usize].code.clone();
        let (lockstep, header_bytes) = (self.layout == Layout::Lockstep, self.guest.stage.header_bytes());
        let mut address = code.start;
        while address < code.end {
            let Some(at) = self.guest.fetched(address) else { break };
            (self.at, self.address) = (at, address);
            self.ir.body.addresses.push((self.ir.next_value().0, address + header_bytes));
            if lockstep {
                self.in_lockstep()?;
            } else if at.guard() == PT && self.open_guard.is_none() {
                self.instruction()?;
            } else {
                self.guarded()?;
            }
            address = next_address(address);
        }
        self.address = address;
        self.close_guard();
        self.ir.body.addresses.push((self.ir.next_value().0, address + header_bytes));
        limits::VALUES.check(self.ir.body.insts.len())
    }

    /// Lifts an instruction under its guard predicate: with selects if it only computes, and else in a branch, which
    /// the instructions after it share while they have the same guard.
    fn guarded(&mut self) -> Lifted {
        let mut guard = self.guard_predicate();
        if self.open_guard.is_some_and(|open| open != guard) {
            self.close_guard();
            guard = self.guard_predicate();
        }
        if guard == Value::FALSE {
            return Ok(());
        }
        if guard != Value::TRUE && self.open_guard.is_none() && needs_branch(self.at.opcode()) {
            self.begin_if(guard);
            self.open_guard = Some(guard);
        }
        self.under(guard, self.open_guard.is_none())
    }

    #[inline(never)]
    fn under(&mut self, guard: Value, masked: bool) -> Lifted {
        (self.guard, self.masked) = (guard, masked);
        self.instruction()?;
        (self.guard, self.masked) = (Value::TRUE, false);
        limits::VALUES.check(self.ir.body.insts.len())
    }

    fn close_guard(&mut self) {
        if self.open_guard.take().is_some() {
            self.end_if();
        }
    }

    /// Lifts an instruction of a [`Layout::Lockstep`] program, where threads exchange data outside every branch.
    fn in_lockstep(&mut self) -> Lifted {
        use Opcode::*;
        let exchanges = matches!(self.at.opcode(), Vote | Shfl | Bar);
        if !(exchanges || self.implicit_barriers && matches!(self.at.opcode(), Lds | Sts | Atoms | Membar)) {
            return self.guarded();
        }
        self.close_guard();
        let active = self.leave_block_guard();
        if exchanges {
            let guard = self.guard_predicate();
            let guard = self.ir.and(guard, active.unwrap_or(Value::TRUE));
            self.under(guard, true)?;
        } else {
            self.ir.make(Op::Barrier, 0, []);
        }
        if let Some(active) = active {
            self.begin_if(active);
        }
        if exchanges { Ok(()) } else { self.guarded() }
    }

    #[inline(always)]
    fn instruction(&mut self) -> Lifted {
        use Opcode::*;
        match self.at.opcode() {
            Fadd if self.at.is_plain() => self.plain_arithmetic(Op::FAdd),
            Fmul if self.at.is_plain() => self.plain_arithmetic(Op::FMul),
            Ffma if self.at.is_plain() => self.plain_arithmetic(Op::FFma),
            Fadd => self.float_add::<SINGLE>(),
            Dadd => self.float_add::<DOUBLE>(),
            Fmul => self.float_multiply::<SINGLE>(),
            Dmul => self.float_multiply::<DOUBLE>(),
            Ffma => self.float_multiply_add::<SINGLE>(),
            Dfma => self.float_multiply_add::<DOUBLE>(),
            Fmnmx => self.float_min_max::<SINGLE>(),
            Dmnmx => self.float_min_max::<DOUBLE>(),
            Mufu => return self.special_function(),
            Rro => self.range_reduction(),
            Fchk => self.set_predicate(Field::PredDest, Value::TRUE),
            Fset | Fsetp => self.float_set::<SINGLE>(),
            Dset | Dsetp => self.float_set::<DOUBLE>(),
            Fcmp => self.float_select(),
            Hadd2 | Hmul2 | Hfma2 => self.half_arithmetic(),
            Hset2 | Hsetp2 => self.half_set(),
            F2f => return self.float_to_float(),
            F2i => return self.float_to_integer(),
            I2f => return self.integer_to_float(),
            I2i => return self.integer_to_integer(),

            Iadd | Iscadd => self.integer_add(),
            Iadd3 => self.integer_add3(),
            Lea => self.effective_address(),
            Imnmx => self.integer_min_max(),
            Imul | Imad => self.integer_multiply(),
            Imadsp => self.extracted_multiply_add(),
            Xmad => self.short_multiply_add(),
            Idp => self.dot_product(),
            Iset | Isetp => self.integer_set(),
            Icmp => self.integer_select(),
            Lop | Lop3 => self.logic(),
            Shl | Shr => self.shift(),
            Shf => self.funnel_shift(),
            Bfe => self.field_extract(),
            Bfi => self.field_insert(),
            Flo => self.find_leading_one(),
            Popc => self.population_count(),
            Prmt => return self.permute(),
            Vadd | Vabsdiff | Vmnmx | Vset | Vshl | Vshr => self.video(),
            Vsetp => self.video_set_predicate(),
            Vmad => self.video_multiply_add(),
            Vabsdiff4 => return self.video_difference4(),

            Mov => self.move_register(),
            Sel => self.select_register(),
            Pset | Psetp => self.predicate_set(),
            Cset | Csetp => self.condition_set(),
            P2r => self.predicates_to_register(),
            R2p => self.register_to_predicates(),
            S2r => return self.system_register(),

            Ldc => self.load_constant(),
            Ldl | Lds | Ldg | Ld => return self.load(),
            Stl | Sts | Stg | St => return self.store(),
            Atom | Atoms | Red => return self.atomic(),
            Membar => self.fence(),

            Ald => return self.load_attribute(),
            Ast => return self.store_attribute(),
            Al2p => self.attribute_address(),
            Ipa => return self.interpolate(),
            Isberd => return self.vertex_handle(),
            Out => return self.emit_geometry(),
            Pixld => return self.pixel_load(),
            Kil => return self.discard(),

            Tex | Tld | Tld4 | Tmml => return self.texture(),
            Texs | Tlds | Tld4s => return self.short_texture(),
            Txd => return self.texture_with_gradients(),
            Txq => return self.texture_query(),
            Suld | Sust | Suatom | Sured => return self.surface(),

            Vote => self.vote(),
            Shfl => self.shuffle(),
            Fswzadd => self.swizzled_add(),
            Sam | Ram => self.whole_quad = self.at.opcode() == Sam,
            Bar => return self.barrier(),
            B2r => return self.barrier_result(),

            // The rest steer the control stack, which is resolved by now, or have no effect, or are refused.
            opcode => {
                if let Support::Refused(what) = opcode.support() {
                    return Err(ErrorKind::Untranslatable(what));
                }
            }
        }
        Ok(())
    }

    /// Records that this instruction's result may differ from the console's.
    fn approximate(&mut self, what: &'static str) {
        let approximations = &mut self.ir.body.approximations;
        if !approximations.iter().any(|known| known.what == what) {
            let address = Some(self.address + self.guest.stage.header_bytes());
            approximations.push(Approximation { address, what: what.into() });
        }
    }

    fn uses(&mut self, features: Features) {
        self.ir.body.features |= features;
    }

    fn only_in(&self, stages: &[Stage]) -> Lifted {
        let allowed = stages.contains(&self.guest.stage.host());
        if allowed { Ok(()) } else { Err(ErrorKind::Invalid("this stage cannot run this instruction")) }
    }
}

/// Whether an instruction must not run, or costs too much to run, in the lanes that its guard turns off.
fn needs_branch(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Stl | Lds | Sts | Ldg | Stg | Ld | St | Atom | Atoms | Red | Ast | Out | Kil | Bar)
        || matches!(opcode, Tex | Texs | Tld | Tlds | Tld4 | Tld4s | Txd | Suld | Sust | Suatom | Sured)
}
