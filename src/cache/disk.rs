//! The cache as an emulator sees it: it records on a thread of its own, repairs itself, and tells what goes wrong.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{CacheError, CacheFile, CacheResult, Origin, Repair};
use crate::{PipelineSink, Sighting};

/// How long a pipeline waits to be written. The writer wakes by the clock, since waking it would cost a draw more
/// than all the rest.
const WRITE_INTERVAL: Duration = Duration::from_millis(500);
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
/// The pipelines that may wait. Past it, new ones go unrecorded until a later session.
const MAX_WAITING: usize = 1 << 16;
const PIPELINES_PER_TRANSACTION: usize = 2048;

/// Something that the player may want to know. Drawing goes on after each.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheEvent {
    /// New pipelines cannot be written. They wait in memory, and writing is tried again every few seconds.
    NotWriting(CacheError),
    /// Writing works again, and what waited has been written.
    Writing,
    /// The file was corrupt, and has been replaced.
    Repaired(Repair),
    /// The file is corrupt and cannot be replaced. What can be read of it is still warmed.
    NotRepaired(CacheError),
}

impl fmt::Display for CacheEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotWriting(error) => write!(f, "the shader cache cannot be written: {error}"),
            Self::Writing => f.write_str("the shader cache is being written again"),
            Self::Repaired(Repair { cause, moved_to, salvaged }) => write!(
                f,
                "the shader cache was corrupt ({cause}): salvaged {salvaged} pipelines, and moved the file to {}",
                moved_to.display()
            ),
            Self::NotRepaired(error) => write!(f, "the shader cache is corrupt and cannot be repaired: {error}"),
        }
    }
}

/// One title's pipelines on disk. Make it the manager's [sink](crate::Options::sink), and [warm](Self::warm) from it.
///
/// Dropping it writes what still waits.
pub struct DiskCache {
    pub(super) store: Arc<Store>,
    writer: Option<JoinHandle<()>>,
}

pub(super) struct Store {
    pub file: CacheFile,
    on_event: Box<dyn Fn(&CacheEvent) + Send + Sync>,
    inbox: Mutex<Inbox>,
    closing: Condvar,
    /// Held while writing, so that a flush also waits for what the writer has taken.
    outbox: Mutex<Outbox>,
    is_beyond_repair: AtomicBool,
}

#[derive(Default)]
struct Inbox {
    sightings: Vec<Sighting>,
    is_closing: bool,
}

#[derive(Default)]
struct Outbox {
    sightings: Vec<Sighting>,
    last_failure: Option<(CacheError, Instant)>,
}

impl DiskCache {
    /// Opens the file, and creates it and its folder if need be. It reads no entry, so it is quick for any size.
    ///
    /// `on_event` may be called on any thread, this one included, and must not call the cache.
    /// After an error the file is as it was: play without a cache.
    pub fn open(path: &Path, on_event: impl Fn(&CacheEvent) + Send + Sync + 'static) -> CacheResult<Arc<Self>> {
        let (file, repair) = match CacheFile::create(path) {
            Err(CacheError::Corrupt(_)) => CacheFile::repair(path).and_then(|it| Ok((CacheFile::create(path)?, it)))?,
            opened => (opened?, None),
        };
        let (inbox, closing, outbox, is_beyond_repair) = Default::default();
        let store = Arc::new(Store { file, on_event: Box::new(on_event), inbox, closing, outbox, is_beyond_repair });
        if let Some(repair) = repair {
            store.tell(&CacheEvent::Repaired(repair));
        }
        let writing = store.clone();
        let writer =
            std::thread::Builder::new().name("heaviside cache".into()).spawn(move || writing.keep_writing())?;
        Ok(Arc::new(Self { store, writer: Some(writer) }))
    }

    /// The file, to look into it.
    pub fn file(&self) -> &CacheFile {
        &self.store.file
    }

    /// Writes what waits, and returns once it is on the disk. Call it when the system may end the process.
    pub fn flush(&self) -> CacheResult<()> {
        self.store.write()
    }
}

impl PipelineSink for DiskCache {
    fn pipeline_used(&self, sighting: Sighting) {
        let waiting = &mut self.store.inbox.lock().sightings;
        if waiting.len() < MAX_WAITING {
            waiting.push(sighting);
        }
    }
}

impl Drop for DiskCache {
    fn drop(&mut self) {
        self.store.inbox.lock().is_closing = true;
        self.store.closing.notify_one();
        // The callback may have held the last handle.
        if let Some(writer) = self.writer.take().filter(|it| it.thread().id() != std::thread::current().id()) {
            writer.join().ok();
        }
    }
}

impl Store {
    fn tell(&self, event: &CacheEvent) {
        tracing::warn!(path = %self.file.path().display(), "{event}");
        (self.on_event)(event);
    }

    fn keep_writing(&self) {
        loop {
            let mut inbox = self.inbox.lock();
            self.closing.wait_while_for(&mut inbox, |inbox| !inbox.is_closing, WRITE_INTERVAL);
            let is_closing = inbox.is_closing;
            drop(inbox);
            let is_due = self.outbox.lock().last_failure.as_ref().is_none_or(|(_, at)| at.elapsed() >= RETRY_INTERVAL);
            if is_closing || is_due {
                // The callback has been told.
                self.write().ok();
            }
            if is_closing {
                return;
            }
        }
    }

    fn write(&self) -> CacheResult<()> {
        let Outbox { sightings, last_failure } = &mut *self.outbox.lock();
        let arrived = std::mem::take(&mut self.inbox.lock().sightings);
        sightings.extend(arrived.into_iter().take(MAX_WAITING - sightings.len()));
        let mut written = 0;
        let outcome = sightings.chunks(PIPELINES_PER_TRANSACTION).try_for_each(|batch| {
            let records: Vec<_> = batch.iter().map(Sighting::to_record).collect();
            self.repairing(|file| file.add(&records, Origin::Used)).map(|_| written += batch.len())
        });
        *sightings = sightings.split_off(written);

        let before = std::mem::replace(last_failure, outcome.clone().err().map(|error| (error, Instant::now())));
        if outcome.as_ref().err() != before.as_ref().map(|(error, _)| error) {
            self.tell(&outcome.clone().map_or_else(CacheEvent::NotWriting, |()| CacheEvent::Writing));
        }
        outcome
    }

    /// Runs a task, and if it finds the file corrupt, once more after a repair.
    pub fn repairing<T>(&self, task: impl Fn(&CacheFile) -> CacheResult<T>) -> CacheResult<T> {
        task(&self.file)
            .or_else(|error| if error.is_corruption() && self.repair() { task(&self.file) } else { Err(error) })
    }

    /// Tells whether the file is sound now.
    fn repair(&self) -> bool {
        let mut connection = self.file.connection.lock();
        if self.is_beyond_repair.load(Ordering::Relaxed) {
            return false;
        }
        *connection = None;
        let outcome = CacheFile::repair(self.file.path());
        let is_sound = outcome.is_ok();
        self.is_beyond_repair.store(!is_sound, Ordering::Relaxed);
        drop(connection);
        if let Some(outcome) = outcome.transpose() {
            self.tell(&outcome.map_or_else(CacheEvent::NotRepaired, CacheEvent::Repaired));
        }
        is_sound
    }
}
