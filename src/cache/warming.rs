//! Making a cache's pipelines in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde::Serialize;

use super::disk::Store;
use super::read::Cursor;
use super::{CacheError, CacheFile, CacheResult, DiskCache};
use crate::{PipelineRecord, ShaderManager, Warmed};

/// How far warming has come. Whatever becomes of an entry here, it stays in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[repr(C)]
pub struct Progress {
    /// The entries to warm.
    pub total: u64,
    /// Those whose pipelines are ready to draw with.
    pub ready: u64,
    /// Those that lack something which this version asks for. Their next use completes them.
    pub incomplete: u64,
    /// Those that this version or this device cannot make.
    pub failed: u64,
    /// Those that were passed over after a cancellation.
    pub cancelled: u64,
}

impl Progress {
    /// The entries that have been dealt with.
    pub fn done(&self) -> u64 {
        self.ready + self.incomplete + self.failed + self.cancelled
    }

    /// Whether that is all of them.
    pub fn is_finished(&self) -> bool {
        self.done() == self.total
    }
}

/// Watches the warming of a cache, which goes on without it too.
#[derive(Clone)]
pub struct Warming(Arc<Status>);

#[derive(Default)]
struct Status {
    progress: Mutex<Progress>,
    first_failure: Mutex<Option<String>>,
    is_cancelled: AtomicBool,
}

impl Warming {
    /// How far it has come.
    pub fn progress(&self) -> Progress {
        *self.0.progress.lock()
    }

    /// Why the first entry that failed did. Each failure is also a `tracing` event.
    pub fn first_failure(&self) -> Option<String> {
        self.0.first_failure.lock().clone()
    }

    /// Has the workers pass over the entries that they have not started on.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Relaxed);
    }
}

impl DiskCache {
    /// Queues all entries on the manager's workers, in the order of [`CacheFile::entries`], and returns.
    ///
    /// The game can start at once: what a draw needs goes before them all. To finish first, call
    /// [`ShaderManager::wait_idle`], or [`ShaderManager::work`] between the frames of a loading screen.
    pub fn warm(&self, manager: &ShaderManager) -> CacheResult<Warming> {
        self.warm_with(manager, |_| {})
    }

    /// Like [`Self::warm`], with each record passed through `adapt` first. That is the place to put in the settings
    /// that the player may have changed since, such as `resolution_scaling`.
    pub fn warm_with(
        &self,
        manager: &ShaderManager,
        adapt: impl Fn(&mut PipelineRecord) + Send + Sync + 'static,
    ) -> CacheResult<Warming> {
        let entries = self.store.repairing(CacheFile::entries)?;
        let (total, status) = (entries.len(), Arc::<Status>::default());
        status.progress.lock().total = total as u64;
        let cursor = Mutex::new(Cursor::new(entries));
        let feed = Arc::new(Feed { store: self.store.clone(), status: status.clone(), adapt: Box::new(adapt), cursor });
        manager.queue_warming((0..total).map(|_| {
            let ticket = Ticket { feed: feed.clone(), outcome: Outcome::Cancelled };
            move |warm: &dyn Fn(&PipelineRecord) -> _| ticket.redeem(warm)
        }));
        Ok(Warming(status))
    }
}

/// Hands the workers one record at a time.
struct Feed {
    store: Arc<Store>,
    status: Arc<Status>,
    adapt: Box<dyn Fn(&mut PipelineRecord) + Send + Sync>,
    cursor: Mutex<Cursor>,
}

impl Feed {
    fn next(&self) -> CacheResult<PipelineRecord> {
        let (entry, fetched) = self.cursor.lock().next(&self.store.file).ok_or(CacheError::Missing)?;
        match fetched.and_then(|fetched| self.store.file.inflate(fetched)) {
            // It is read again before any repair, since it may have been fetched before the last one.
            Err(error) if error.is_corruption() => self.store.repairing(|file| file.read(&[entry]).remove(0)),
            record => record,
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        // The game has better uses for the memory.
        *self.store.file.recent.lock() = Default::default();
    }
}

enum Outcome {
    Warmed(Warmed),
    Failed(String),
    Cancelled,
}

/// One job's claim to a record. It is counted when it is dropped, so also if the manager drops the job.
struct Ticket {
    feed: Arc<Feed>,
    outcome: Outcome,
}

impl Ticket {
    fn redeem(mut self, warm: &dyn Fn(&PipelineRecord) -> crate::Result<Warmed>) {
        if self.feed.status.is_cancelled.load(Ordering::Relaxed) {
            return;
        }
        self.outcome = match self.feed.next() {
            Ok(mut record) => {
                (self.feed.adapt)(&mut record);
                warm(&record).map_or_else(|error| Outcome::Failed(error.to_string()), Outcome::Warmed)
            }
            Err(CacheError::Missing) => Outcome::Warmed(Warmed::Incomplete),
            Err(error) => Outcome::Failed(error.to_string()),
        };
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let status = &self.feed.status;
        if let Outcome::Failed(cause) = &self.outcome {
            tracing::info!(%cause, "a cached pipeline could not be warmed");
            status.first_failure.lock().get_or_insert_with(|| cause.clone());
        }
        let progress = &mut *status.progress.lock();
        *match self.outcome {
            Outcome::Warmed(Warmed::Ready) => &mut progress.ready,
            Outcome::Warmed(Warmed::Incomplete) => &mut progress.incomplete,
            Outcome::Failed(_) => &mut progress.failed,
            Outcome::Cancelled => &mut progress.cancelled,
        } += 1;
    }
}
