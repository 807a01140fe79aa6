//! The driver's part: a pipeline is linked for the first draw, and replaced once a worker has optimised it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use heaviside_vulkan::{Part, Pipeline, Recipe};
use parking_lot::Mutex;

use super::Shared;
use super::workers::Job;
use crate::memo::{Need, Once};
use crate::{Error, Result};

/// Holds the best pipeline that has been made from a recipe so far.
pub(crate) struct PipelineSlot {
    /// Boxed, since the weak references of jobs hold on to the slot's own bytes after it is evicted.
    recipe: Box<Recipe>,
    best: Once<Mutex<Arc<Pipeline>>>,
    /// Whether a linked pipeline has been replaced.
    optimized: AtomicBool,
    wanted: Mutex<Wanted>,
}

/// How far the workers are with a pipeline that a draw did not wait for.
enum Wanted {
    No,
    Queued,
    /// With a transient error, which the next draw reports before it tries again.
    Failed(Error),
}

impl PipelineSlot {
    pub fn new(recipe: Recipe) -> Self {
        Self {
            recipe: Box::new(recipe),
            best: Once::default(),
            optimized: AtomicBool::new(false),
            wanted: Mutex::new(Wanted::No),
        }
    }

    #[inline]
    pub fn is_optimized(&self) -> bool {
        self.optimized.load(Ordering::Acquire)
    }

    #[inline]
    fn ready(&self) -> Option<Result<Arc<Pipeline>>> {
        Some(self.best.get()?.map(|best| best.lock().clone()))
    }
}

impl Shared {
    /// The pipeline for a draw. One that does not wait gets `None` while the driver would have to compile.
    #[inline]
    pub fn pipeline(&self, slot: &Arc<PipelineSlot>, wait: bool) -> Result<Option<Arc<Pipeline>>> {
        slot.ready().map_or_else(|| self.unready_pipeline(slot, wait), |ready| ready.map(Some))
    }

    #[cold]
    fn unready_pipeline(&self, slot: &Arc<PipelineSlot>, wait: bool) -> Result<Option<Arc<Pipeline>>> {
        self.counters.draws_unready.add(1);
        if !wait && (slot.best.is_being_made() || self.missing_libraries(&slot.recipe) != Some(0)) {
            let before = std::mem::replace(&mut *slot.wanted.lock(), Wanted::Queued);
            if !matches!(before, Wanted::Queued) {
                self.enqueue(Job::Wanted(Arc::downgrade(slot)));
            }
            return if let Wanted::Failed(error) = before { Err(error) } else { Ok(None) };
        }
        let start = Instant::now();
        let has_workers = self.options.worker_threads > 0 || self.options.on_work.is_some();
        if has_workers && self.missing_libraries(&slot.recipe).is_some_and(|missing| missing > 1) {
            self.enqueue(Job::FragmentLibrary(Arc::downgrade(slot)));
        }
        let pipeline = self.make(slot, Need::Now);
        self.counters.draw_wait_nanoseconds.add(start.elapsed().as_nanos() as u64);
        pipeline.map(Some)
    }

    /// How many libraries with shaders are still to be compiled, if the recipe can be linked at all.
    fn missing_libraries(&self, recipe: &Recipe) -> Option<usize> {
        let is_missing = |part: &Part| part.has_shaders() && self.libraries.get(recipe.library_key(*part)).is_none();
        recipe.is_linkable().then(|| Part::ALL.into_iter().filter(is_missing).count())
    }

    /// Makes the slot's first pipeline, or waits for the thread that does. With time to spare it is the optimised one.
    pub(super) fn make(&self, slot: &Arc<PipelineSlot>, need: Need) -> Result<Arc<Pipeline>> {
        let (recipe, mut next_job) = (&slot.recipe, None);
        let best = slot.best.get_or_make(|| {
            let links = recipe.is_linkable() && need == Need::Now;
            let pipeline = if links { self.link(recipe) } else { self.compile(recipe) };
            let pipeline = pipeline.inspect_err(|error| tracing::error!(%error, "a pipeline could not be created"))?;
            if links { &self.counters.pipelines_linked } else { &self.counters.pipelines_compiled }.add(1);
            next_job = recipe.is_linkable().then_some(if links { Job::Optimize } else { Job::Libraries });
            Ok(Mutex::new(Arc::new(pipeline)))
        })?;
        let pipeline = best.lock().clone();
        if let Some(job) = next_job {
            self.enqueue(job(Arc::downgrade(slot)));
        }
        Ok(pipeline)
    }

    fn compile(&self, recipe: &Recipe) -> Result<Pipeline> {
        tracing::debug_span!("compile").in_scope(|| self.factory.whole(recipe))
    }

    fn link(&self, recipe: &Recipe) -> Result<Pipeline> {
        let libraries = Part::ALL.iter().map(|&part| self.library(recipe, part, Need::Now)).collect::<Result<_>>()?;
        tracing::debug_span!("link").in_scope(|| self.factory.link(recipe, libraries))
    }

    fn library(&self, recipe: &Recipe, part: Part, need: Need) -> Result<Arc<Pipeline>> {
        self.libraries.get_or_make(recipe.library_key(part), need, || {
            let library = tracing::debug_span!("library", ?part).in_scope(|| self.factory.library(recipe, part))?;
            self.counters.libraries_compiled.add(part.has_shaders().into());
            Ok(Arc::new(library))
        })
    }

    /// A failure is left for the draw to meet.
    pub(super) fn help_with_fragment_library(&self, slot: &Arc<PipelineSlot>) {
        if slot.best.get().is_none() {
            self.library(&slot.recipe, Part::Fragment, Need::Now).ok();
        }
    }

    pub(super) fn make_wanted(&self, slot: &Arc<PipelineSlot>) {
        // After a callback's panic, the draw would otherwise wait for this job for ever.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.make(slot, Need::Now)));
        let outcome = outcome.unwrap_or(Err(Error::Invalid("a callback panicked while a worker made the pipeline")));
        *slot.wanted.lock() = outcome.err().map_or(Wanted::No, Wanted::Failed);
    }

    pub(super) fn optimize(&self, slot: &Arc<PipelineSlot>) {
        let Some(Ok(best)) = slot.best.get() else { return };
        match self.compile(&slot.recipe) {
            Ok(pipeline) => {
                let linked = std::mem::replace(&mut *best.lock(), Arc::new(pipeline));
                slot.optimized.store(true, Ordering::Release);
                self.counters.pipelines_optimized.add(1);
                // Each context that has used it keeps it until its tick retires.
                drop(linked);
            }
            Err(error) => tracing::warn!(%error, "a pipeline could not be optimised, and stays linked"),
        }
    }

    pub(super) fn foresee_libraries(&self, slot: &Arc<PipelineSlot>) {
        for part in Part::ALL.into_iter().filter(|part| part.has_shaders()) {
            if let Err(error) = self.library(&slot.recipe, part, Need::Foreseen) {
                tracing::warn!(%error, "a library could not be warmed");
            }
        }
    }
}
