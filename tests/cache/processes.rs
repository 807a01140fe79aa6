//! Kills, little memory, a full disk, a read-only folder and several writers. Each test runs itself again as the
//! process that suffers.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use heaviside::cache::{CacheError, CacheEvent, CacheFile, DiskCache, Origin};
use heaviside_testkit::Random;

use crate::kit::{fragment, vertex};
use crate::{Place, Session, number_of, numbered, records};

const PATH: &str = "HEAVISIDE_TEST_CACHE";
const NUMBER: &str = "HEAVISIDE_TEST_NUMBER";

/// What [`spawn`] gave, if this process is a child.
fn as_child() -> Option<(PathBuf, u32)> {
    Some((env::var_os(PATH)?.into(), env::var(NUMBER).ok()?.parse().ok()?))
}

/// Runs the calling test in a child.
fn spawn(path: &Path, number: u32) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command
        .env(PATH, path)
        .env(NUMBER, number.to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[track_caller]
fn assert_succeeds(child: Child) {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
}

#[test]
fn kills_while_writing_lose_no_committed_entry() {
    const BATCH: u32 = 3;
    if let Some((path, first)) = as_child() {
        eprintln!("{first}");
        let file = CacheFile::create(&path).unwrap();
        for start in (first..first + 1000 * BATCH).step_by(BATCH as usize) {
            file.add(&(start..start + BATCH).map(numbered).collect::<Vec<_>>(), Origin::Used).unwrap();
            eprintln!("{}", start + BATCH);
        }
        return;
    }
    let (place, mut random) = (Place::new(), Random::new(6));
    let (mut committed, mut cut_transactions) = (0, 0);
    for kill in 0..200 {
        let mut child = spawn(&place.path, committed);
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        // The first kills fall while the file is being created.
        let waited: Vec<_> = lines.by_ref().take(if kill < 10 { 1 } else { 2 }).collect();
        thread::sleep(Duration::from_micros(random.below(6000).into()));
        child.kill().unwrap();
        child.wait().unwrap();
        committed = waited.into_iter().chain(lines).last().unwrap().parse().unwrap();
        cut_transactions += u32::from(place.file_names().len() > 1);

        let cache = DiskCache::open(&place.path, |event| panic!("{event}")).unwrap();
        let present = cache.file().entries().unwrap().len() as u32;
        assert!(present >= committed && present.is_multiple_of(BATCH), "kill {kill}: {present} of {committed}");
    }
    CacheFile::open(&place.path).unwrap().check().unwrap();
    let mut stored = records(&place.path);
    stored.sort_by_key(number_of);
    assert!(stored.into_iter().take(committed as usize).eq((0..committed).map(numbered)));
    assert!(cut_transactions > 0, "no kill fell within a transaction");
}

#[test]
fn processes_share_a_file() {
    if let Some((path, first)) = as_child() {
        let file = CacheFile::create(&path).unwrap();
        for number in first..first + 60 {
            file.add(&[numbered(number)], Origin::Used).unwrap();
            assert!(file.read(&file.entries().unwrap()[..1])[0].is_ok());
        }
        return Session::new(&path).draw(first as u8..first as u8 + 3);
    }
    let place = Place::new();
    [0, 40, 80].map(|first| spawn(&place.path, first)).into_iter().for_each(assert_succeeds);
    CacheFile::open(&place.path).unwrap().check().unwrap();
    let (stored, drawn): (Vec<_>, Vec<_>) =
        records(&place.path).into_iter().partition(|it| !it.programs[1].constants.is_empty());
    assert_eq!((stored.iter().map(number_of).collect::<HashSet<_>>(), drawn.len()), ((0..140).collect(), 9));
}

#[test]
#[cfg(target_os = "linux")]
fn a_small_file_that_names_gigabytes_is_read_in_little_memory() {
    const ENTRIES: usize = CacheFile::BATCH;
    let Some((path, _)) = as_child() else {
        let mut record = numbered(0);
        record.programs[0].code = vec![0; 1 << 19];
        record.programs = vec![record.programs[0].clone(); 6];
        let place = Place::holding(&[record]);
        // The same row in other families. SQLite has no XOR.
        place.execute(&format!(
            "WITH RECURSIVE flips(bits) AS (VALUES (1) UNION SELECT bits + 1 FROM flips LIMIT {ENTRIES} - 1)
            INSERT INTO pipelines
            SELECT NULL, (family | bits) - (family & bits), (hash | bits) - (hash & bits), 1, 0, data
            FROM pipelines, flips"
        ));
        assert!(place.bytes().len() < 64 << 10);
        return assert_succeeds(spawn(&place.path, 0));
    };
    let limit = libc::rlimit { rlim_cur: 512 << 20, rlim_max: 512 << 20 };
    // SAFETY: the structure outlives the call.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
    let records = CacheFile::open(&path).unwrap().into_records().unwrap();
    let words = records.map(|(_, record)| record.unwrap().programs[5].code.len());
    assert_eq!(words.collect::<Vec<_>>(), [1 << 19; ENTRIES]);
}

fn limit_file_size(bytes: libc::rlim_t) {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls take plain values, and a structure that outlives them.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
        limit.rlim_cur = bytes.min(limit.rlim_max);
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
    }
}

#[test]
fn on_a_full_disk_the_game_goes_on_is_told_and_loses_nothing() {
    let Some((path, room)) = as_child() else {
        // Without room for the journal, and with room for all but the end of the file.
        for room in [0, 24 << 10] {
            let place = Place::holding(&(0..20).map(numbered).collect::<Vec<_>>());
            assert_succeeds(spawn(&place.path, room));
            CacheFile::open(&place.path).unwrap().check().unwrap();
            assert_eq!(records(&place.path).len(), 20 + 4);
        }
        return;
    };
    let mut session = Session::new(&path);
    // The limit also holds for lavapipe's memory, so that is allocated before it, and the picture is read after it.
    session.draw(0..1);
    session.cache.flush().unwrap();
    limit_file_size(room.into());
    for mark in 1..4 {
        session.rig.bind_both(&vertex(1), &fragment(mark));
        session.rig.draw();
        assert!(session.cache.flush().is_err());
    }
    assert!(matches!(session.take_events()[..], [CacheEvent::NotWriting(_)]));

    limit_file_size(libc::RLIM_INFINITY);
    assert_eq!(session.rig.finish(), [1, 2, 3].map(|mark| [0, 0, mark, 1]));
    session.cache.flush().unwrap();
    assert_eq!(session.take_events().last(), Some(&CacheEvent::Writing));
}

#[test]
fn in_a_read_only_folder_the_game_is_warmed_goes_on_and_is_told() {
    let Some((path, _)) = as_child() else {
        let place = Place::new();
        Session::new(&place.path).draw(0..2);
        let before = place.bytes();
        let set_mode = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        for file_mode in [0o444, 0o666] {
            set_mode(&place.path, file_mode);
            set_mode(place.folder.path(), 0o555);
            assert_succeeds(spawn(&place.path, 0));
            set_mode(place.folder.path(), 0o755);
            assert_eq!(place.bytes(), before);
        }
        return;
    };
    let host = crate::Setup::default().host();
    // Root may write anywhere. For any other user this fails, and is not needed.
    // SAFETY: the call takes a plain value.
    unsafe { libc::seteuid(65534) };
    let mut session = Session::on(&host, &path, crate::Setup::default());
    assert_eq!(session.warm(), [2, 0, 0]);
    session.draw(0..3);
    assert_eq!(session.cache.flush(), Err(CacheError::ReadOnly));
    assert_eq!(session.take_events(), [CacheEvent::NotWriting(CacheError::ReadOnly)]);
    assert_eq!(DiskCache::open(&path.with_file_name("new.db"), |_| {}).err(), Some(CacheError::ReadOnly));
}
