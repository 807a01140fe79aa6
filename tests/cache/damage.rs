//! A corrupt file is moved aside, what is readable is salvaged, and nothing is deleted.

use std::fs;

use heaviside::PipelineRecord;
use heaviside::cache::{CacheEvent, CacheFile, Origin};
use heaviside_testkit::Random;

use crate::{Place, Session, number_of, numbered, records};

const PAGE: usize = 4096;
const COUNT: u32 = 200;

fn originals() -> Vec<PipelineRecord> {
    (0..COUNT).map(numbered).collect()
}

/// Repairs a file of these bytes, and tells how many entries are whole afterwards.
#[track_caller]
fn salvage(damaged: &[u8]) -> usize {
    let place = Place::of_bytes(damaged);
    if let Some(repair) = CacheFile::repair(&place.path).unwrap() {
        assert_eq!(fs::read(repair.moved_to).unwrap(), damaged);
        assert_eq!(place.file_names(), ["title.db", "title.db.corrupt-1"]);
    }
    let file = CacheFile::create(&place.path).unwrap();
    file.check().unwrap();
    let saved = records(&place.path);
    assert!(saved.iter().all(|record| *record == numbered(number_of(record))));

    file.add(&originals(), Origin::Used).unwrap();
    assert_eq!(records(&place.path).len(), COUNT as usize, "using the entries again completes them");
    saved.len()
}

#[test]
fn a_lost_header_or_schema_loses_nothing() {
    let whole = Place::holding(&originals()).bytes();
    for lost in [0..16, 0..PAGE, 100..PAGE] {
        let mut bytes = whole.clone();
        bytes[lost].fill(0x55);
        assert_eq!(salvage(&bytes), COUNT as usize);
    }
}

#[test]
fn a_lost_page_loses_only_what_lay_there() {
    let whole = Place::holding(&originals()).bytes();
    for page in (1..whole.len() / PAGE).step_by(3) {
        let mut bytes = whole.clone();
        bytes[page * PAGE..][..PAGE].fill(0);
        let saved = salvage(&bytes);
        assert!(saved >= 100, "page {page}: {saved}");
    }
}

#[test]
fn a_cut_file_keeps_what_came_before_the_cut() {
    let whole = Place::holding(&originals()).bytes();
    let saved = [50, whole.len() / 2 + 1, whole.len() - 1].map(|length| salvage(&whole[..length]));
    assert!(saved[0] == 0 && saved[1] > 40 && saved[2] > 150, "{saved:?}");
}

#[test]
fn flipped_bits_never_give_a_wrong_record() {
    let whole = Place::holding(&originals()).bytes();
    for seed in 0..20 {
        let (mut bytes, mut random) = (whole.clone(), Random::new(seed));
        for _ in 0..8 {
            // The start of a page holds its structure.
            let within = random.pick(&[32, PAGE as u32]);
            let at = random.within(1..(whole.len() / PAGE) as u32) as usize * PAGE + random.below(within) as usize;
            bytes[at] ^= 1 << random.below(8);
        }
        assert!(salvage(&bytes) > 50, "seed {seed}");
    }
}

#[test]
fn damage_that_warming_finds_is_repaired_and_told() {
    let place = Place::new();
    Session::new(&place.path).draw(0..4);
    place.execute("UPDATE code SET data = substr(data, 1, 20) WHERE rowid = 3");
    fs::write(place.folder.path().join("title.db.corrupt-1"), "an earlier one").unwrap();
    let damaged = place.bytes();

    let mut session = Session::new(&place.path);
    assert_eq!(session.warm(), [3, 1, 0]);
    let [CacheEvent::Repaired(repair)] = &session.take_events()[..] else { panic!("no repair was told") };
    assert_eq!((repair.salvaged, fs::read(&repair.moved_to).unwrap()), (4, damaged));
    assert_eq!(place.file_names(), ["title.db", "title.db.corrupt-1", "title.db.corrupt-2"]);
    session.draw(0..4);
    drop(session);
    assert_eq!(Session::new(&place.path).warm(), [4, 0, 0]);
}

#[test]
fn damage_that_recording_finds_is_repaired_and_told() {
    let place = Place::holding(&[numbered(0)]);
    let other = CacheFile::create(&place.path).unwrap();
    let mut session = Session::new(&place.path);
    place.execute("ALTER TABLE programs RENAME TO lost");
    session.draw(0..2);
    session.cache.flush().unwrap();
    assert!(matches!(session.take_events()[..], [CacheEvent::Repaired(_)]));

    // Who had the old file open finds the new one.
    other.add(&[numbered(1)], Origin::Used).unwrap();
    assert_eq!(records(&place.path).len(), 4);
}

#[test]
fn other_tables_than_ours_are_never_queried() {
    let endless_column = "DROP TABLE code; CREATE TABLE code (hash INTEGER, bytes INTEGER, data AS (zeroblob(1e9)))";
    let no_index =
        "CREATE TABLE copy AS SELECT * FROM programs; DROP TABLE programs; ALTER TABLE copy RENAME TO programs";
    for (sql, whole_entries) in [(endless_column, 0), (no_index, COUNT)] {
        let place = Place::holding(&originals());
        place.execute(&format!("PRAGMA secure_delete = ON; {sql}"));
        assert!(CacheFile::open(&place.path).is_err_and(|error| error.is_corruption()));
        assert_eq!(salvage(&place.bytes()), whole_entries as usize);
    }

    // Database browsers leave these.
    let place = Place::holding(&originals());
    place.execute("ANALYZE; CREATE VIEW unused AS SELECT id FROM pipelines WHERE uses = 0; VACUUM");
    assert_eq!(records(&place.path), originals());
}

#[test]
fn a_merge_takes_what_is_readable_and_only_reads() {
    let (ours, theirs) = (Place::new(), Place::holding(&originals()));
    let damaged = [&[0; 100], &theirs.bytes()[100..]].concat();
    fs::write(&theirs.path, &damaged).unwrap();
    assert!(CacheFile::create(&ours.path).unwrap().merge(&theirs.path, drop).unwrap().damage.is_some());
    assert_eq!((records(&ours.path), theirs.bytes()), (originals(), damaged));
}
