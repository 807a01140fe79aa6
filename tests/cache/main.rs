//! Tests of the disk cache. Those that draw need lavapipe.

mod damage;
mod driver;
mod format;
#[path = "../embedding/kit/mod.rs"]
mod kit;
#[cfg(unix)]
mod processes;
mod sessions;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use heaviside::cache::{CacheEvent, CacheFile, DiskCache, Origin};
use heaviside::recompiler::{ConstantAddress, Conventions, Stage};
use heaviside::{PipelineRecord, ProgramRecord};
use heaviside_testkit::Random;

use kit::host::Host;
use kit::{Rig, Setup, fragment, vertex};

/// A place for a cache, in a folder of its own.
struct Place {
    folder: tempfile::TempDir,
    path: PathBuf,
}

impl Place {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("title.db"), folder }
    }

    fn holding(records: &[PipelineRecord]) -> Self {
        let place = Self::new();
        CacheFile::create(&place.path).unwrap().add(records, Origin::Used).unwrap();
        place
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        let place = Self::new();
        std::fs::write(&place.path, bytes).unwrap();
        place
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(&self.path).unwrap()
    }

    fn file_names(&self) -> Vec<String> {
        let entries = self.folder.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn execute(&self, sql: &str) {
        rusqlite::Connection::open(&self.path).unwrap().execute_batch(sql).unwrap();
    }
}

/// The records that can be read, in the order of warming.
fn records(path: &Path) -> Vec<PipelineRecord> {
    CacheFile::open(path).unwrap().into_records().unwrap().filter_map(|(_, record)| record.ok()).collect()
}

/// A record that is only for storing. Eight share their vertex code, and some code is longer than a page.
fn numbered(number: u32) -> PipelineRecord {
    let program = |stage, seed: u32| {
        let (mut random, words) = (Random::new(seed.into()), if seed % 50 == 7 { 1500 } else { 20 + seed % 40 });
        let (code, constants) = ((0..words).map(|_| random.bits()).collect(), vec![(ConstantAddress::new(1, 0), seed)]);
        ProgramRecord { stage, code, constants, conventions: Conventions::nvn(stage), start_offset: None }
    };
    let programs = vec![program(Stage::Vertex, !(number / 8)), program(Stage::Fragment, number)];
    PipelineRecord { programs, ..PipelineRecord::default() }
}

fn number_of(record: &PipelineRecord) -> u32 {
    record.programs[1].constants[0].1
}

/// One run of a game with a cache.
struct Session {
    rig: Rig,
    cache: Arc<DiskCache>,
    events: Arc<Mutex<Vec<CacheEvent>>>,
}

impl Session {
    fn new(path: &Path) -> Self {
        Self::with(path, Setup::default())
    }

    fn with(path: &Path, setup: Setup) -> Self {
        Self::on(&setup.host(), path, setup)
    }

    fn on(host: &Arc<Host>, path: &Path, mut setup: Setup) -> Self {
        let events = Arc::<Mutex<Vec<_>>>::default();
        let told = events.clone();
        let cache = DiskCache::open(path, move |event| told.lock().unwrap().push(event.clone())).unwrap();
        setup.options.sink = Some(cache.clone());
        Self { rig: Rig::on(host, host.device(), setup).unwrap(), cache, events }
    }

    /// Draws with a pipeline for each mark, and checks the picture.
    fn draw(&mut self, marks: impl IntoIterator<Item = u8>) {
        for mark in marks {
            self.rig.bind_both(&vertex(1), &fragment(mark));
            assert_eq!(self.rig.pixel(), [0, 0, mark, 1]);
        }
    }

    /// Warms to the end, and gives the entries that were ready, incomplete and failed.
    fn warm(&mut self) -> [u64; 3] {
        let warming = self.cache.warm(&self.rig.manager).unwrap();
        self.rig.manager.wait_idle();
        let progress = warming.progress();
        assert!(progress.is_finished());
        [progress.ready, progress.incomplete, progress.failed]
    }

    fn take_events(&self) -> Vec<CacheEvent> {
        std::mem::take(&mut self.events.lock().unwrap())
    }
}
