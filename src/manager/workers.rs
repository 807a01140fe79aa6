//! The queue of jobs, by priority.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Weak;

use parking_lot::{Condvar, Mutex};

use super::{PipelineSlot, Shared};

/// The kinds are in the order in which they are taken. A pipeline that was evicted meanwhile is not worked on.
pub(super) enum Job {
    /// A draw is compiling this pipeline's other library, and will wait for this one next.
    FragmentLibrary(Weak<PipelineSlot>),
    /// A draw is being skipped for want of this pipeline.
    Wanted(Weak<PipelineSlot>),
    /// Draws are using the linked pipeline.
    Optimize(Weak<PipelineSlot>),
    /// A pipeline on record may be wanted.
    Warm(Box<dyn FnOnce(&Shared) + Send>),
    /// The stages of a warmed pipeline may be wanted in another.
    Libraries(Weak<PipelineSlot>),
}

impl Job {
    const WARM: usize = 3;
    const RANKS: usize = 5;

    fn rank(&self) -> usize {
        match self {
            Self::FragmentLibrary(_) => 0,
            Self::Wanted(_) => 1,
            Self::Optimize(_) => 2,
            Self::Warm(_) => Self::WARM,
            Self::Libraries(_) => 4,
        }
    }

    fn is_pointless(&self) -> bool {
        match self {
            Self::FragmentLibrary(slot) | Self::Wanted(slot) | Self::Optimize(slot) | Self::Libraries(slot) => {
                slot.strong_count() == 0
            }
            Self::Warm(_) => false,
        }
    }
}

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    job_queued: Condvar,
    job_done: Condvar,
}

#[derive(Default)]
struct State {
    jobs: [VecDeque<Job>; Job::RANKS],
    running: usize,
    closed: bool,
}

impl State {
    fn queued(&self) -> usize {
        self.jobs.iter().map(VecDeque::len).sum()
    }
}

impl Queue {
    pub fn pending(&self) -> usize {
        let state = self.state.lock();
        state.queued() + state.running
    }

    /// Returns `false` once the queue is closed.
    pub fn wait_for_job(&self) -> bool {
        let mut state = self.state.lock();
        self.job_queued.wait_while(&mut state, |state| state.queued() == 0 && !state.closed);
        !state.closed
    }

    /// Tells whether it is idle.
    pub fn wait_for_job_or_idle(&self) -> bool {
        let mut state = self.state.lock();
        self.job_done.wait_while(&mut state, |state| state.queued() == 0 && state.running > 0);
        state.queued() == 0
    }

    /// Drops the warming that has not started, and tells how many pipelines that was.
    pub fn cancel_warming(&self) -> usize {
        let cancelled: Vec<_> = self.state.lock().jobs[Job::WARM..].iter_mut().map(std::mem::take).collect();
        cancelled[0].len()
    }

    pub fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        let unstarted = std::mem::take(&mut state.jobs);
        drop(state);
        drop(unstarted);
        self.job_queued.notify_all();
    }
}

impl Shared {
    pub(super) fn enqueue(&self, job: Job) {
        let mut state = self.queue.state.lock();
        let jobs = &mut state.jobs[job.rank()];
        // Pipelines may come and go faster than workers get to them.
        if jobs.len() == jobs.capacity() {
            jobs.retain(|job| !job.is_pointless());
            jobs.reserve(jobs.len());
        }
        jobs.push_back(job);
        drop(state);
        self.queue.job_queued.notify_one();
        if let Some(on_work) = &self.options.on_work {
            on_work();
        }
    }

    pub(super) fn work(&self) -> bool {
        let mut state = self.queue.state.lock();
        let Some(job) = state.jobs.iter_mut().find_map(VecDeque::pop_front) else { return false };
        state.running += 1;
        drop(state);
        // The emulator's callbacks run in jobs. One that panics must not take the worker with it.
        if catch_unwind(AssertUnwindSafe(|| self.run(job))).is_err() {
            tracing::error!("a job panicked");
        }
        self.queue.state.lock().running -= 1;
        self.queue.job_done.notify_all();
        true
    }

    fn run(&self, job: Job) {
        let on_slot = |slot: Weak<_>, task: fn(&Self, &_)| slot.upgrade().iter().for_each(|slot| task(self, slot));
        match job {
            Job::FragmentLibrary(slot) => on_slot(slot, Self::help_with_fragment_library),
            Job::Wanted(slot) => on_slot(slot, Self::make_wanted),
            Job::Optimize(slot) => on_slot(slot, Self::optimize),
            Job::Warm(warm) => warm(self),
            Job::Libraries(slot) => on_slot(slot, Self::foresee_libraries),
        }
    }
}
