//! 32-lane warps in a compute program whose subgroups are narrower.
//!
//! The program is lifted with [`Layout::Lockstep`](crate::flow::Layout::Lockstep), so all threads of the workgroup reach
//! each warp operation together. They exchange through shared memory there.

use rspirv::spirv::{BuiltIn, MemorySemantics, Scope, StorageClass};

use crate::ir::{AtomicOp, AtomicType, Features, Inst};
use crate::spirv::Emitter;
use crate::spirv::builtins::Key;
use crate::spirv::module::{Id, Ty, Val};
use crate::{Launch, Profile, Program, Stage, StageSet, passes};

/// The lanes of a guest warp.
pub(crate) const WARP: u32 = 32;

pub(crate) fn needs_lockstep(program: &Program, launch: &Launch, profile: &Profile) -> bool {
    let (subgroup, features) = (&profile.traits.subgroup, program.features);
    if program.stage != Stage::Compute {
        return false;
    }
    // A compiler may drop the barriers of a workgroup that is one warp. Only barriers order memory on the host.
    let relies_on_step = launch.threads() <= WARP
        && !features.contains(Features::BARRIER)
        && features.intersects(Features::SHARED_MEMORY | Features::FENCE);
    let is_wide = subgroup.min_size >= WARP || subgroup.pinnable.contains(StageSet::COMPUTE);
    let has_warps = is_wide
        && subgroup.stages.contains(StageSet::COMPUTE)
        && subgroup.ballot
        && subgroup.shuffle
        && !profile.quirks.wrong_subgroup_shuffle;
    // The console waits only for the threads that have not ended. In lockstep none ends early.
    let parts_at_barrier = profile.quirks.wrong_divergent_barrier
        && features.contains(Features::BARRIER)
        && passes::has_divergent_barrier(&program.body);
    parts_at_barrier || (features.contains(Features::WARP) && !has_warps) || (relies_on_step && launch.threads() > 1)
}

impl Emitter<'_, '_> {
    pub fn thread_index(&mut self) -> Val {
        self.load_builtin(BuiltIn::LocalInvocationIndex, Ty::U32)
    }

    /// A pointer to word `index` of the exchange area, which has one for each lane of each warp.
    fn exchange_word(&mut self, index: Val) -> Id {
        let area = self.variable(Key::Named("exchange"), |this| {
            let launch = &this.state.launch;
            let words = launch.threads().min(1 << 16).next_multiple_of(WARP);
            let guest_bytes =
                if this.input.program.features.contains(Features::SHARED_MEMORY) { launch.shared_bytes } else { 0 };
            this.require(
                guest_bytes.saturating_add(words * 4) <= this.traits.limits.shared_bytes,
                "limits.shared_bytes",
            );
            this.declare_words(StorageClass::Workgroup, words)
        });
        self.m.access(StorageClass::Workgroup, Ty::U32, area, &[index.id])
    }

    fn exchange_barrier(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        self.wait_for_workgroup(Scope::Workgroup, semantics);
    }

    /// Reads a word that all have written, and waits until all have read before any writes again.
    fn read_exchanged(&mut self, pointer: Id) -> Val {
        self.exchange_barrier();
        let word = self.m.load(Ty::U32, pointer);
        self.exchange_barrier();
        word
    }

    /// The sum of `share` over all the threads that give the same `index`, which is that of one of them.
    fn sum_exchanged(&mut self, index: Val, share: Val) -> Val {
        let (thread, zero) = (self.thread_index(), self.m.uint(0));
        let (own, sum) = (self.exchange_word(thread), self.exchange_word(index));
        self.m.store(own, zero);
        self.exchange_barrier();
        self.atomic_at(sum, StorageClass::Workgroup, AtomicOp::Add, AtomicType::U32, [share; 2]);
        self.read_exchanged(sum)
    }

    pub fn ballot_in_lockstep(&mut self, truth: Val) -> Val {
        let (thread, one) = (self.thread_index(), self.m.uint(1));
        let (first, lane) = (self.m.and(thread, !(WARP - 1)), self.m.and(thread, WARP - 1));
        let bit = self.m.shl(one, lane);
        let share = self.m.select(truth, bit, 0);
        self.sum_exchanged(first, share)
    }

    pub fn shuffle_in_lockstep(&mut self, value: Val, source: Val) -> Val {
        let thread = self.thread_index();
        let (own, first) = (self.exchange_word(thread), self.m.and(thread, !(WARP - 1)));
        self.m.store(own, value);
        let index = self.m.or(first, source);
        let theirs = self.exchange_word(index);
        self.read_exchanged(theirs)
    }

    /// No device has a barrier that counts.
    pub fn count_threads(&mut self, inst: &Inst) -> Val {
        let (truth, first, one) = (self.truth(inst.a()), self.m.uint(0), self.m.uint(1));
        let share = self.m.select(truth, one, 0);
        self.barrier();
        self.sum_exchanged(first, share)
    }
}
