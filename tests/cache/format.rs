//! What a file holds, and which versions open it.

use std::fs;

use heaviside::PipelineRecord;
use heaviside::cache::{Added, CacheError, CacheFile, DiskCache, Origin, VERSION};
use heaviside::recompiler::ConstantAddress;
use heaviside_testkit::Random;

use crate::{Place, Session, number_of, numbered, records};

/// They are never written again. Version 0.1.0 (commit 3755647) wrote the first, and an earlier commit the second.
/// Three entries were drawn, one is all defaults, and in the rest each field and each variant takes its turn.
const VERSION_1: [&[u8]; 2] = [include_bytes!("../data/cache-v1-3755647.db"), include_bytes!("../data/cache-v1.db")];

fn version_1_records() -> Vec<PipelineRecord> {
    include_str!("../data/cache-v1.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn version_1_opens_whole() {
    for bytes in VERSION_1 {
        let (place, wanted) = (Place::of_bytes(bytes), version_1_records());
        assert_eq!(records(&place.path), wanted);
        assert_eq!(place.bytes(), bytes);

        let file = CacheFile::create(&place.path).unwrap();
        file.check().unwrap();
        assert_eq!(records(&place.path), wanted);
        // Were a record encoded in another way now, each player's cache would hold it twice.
        assert_eq!(file.add(&wanted, Origin::Imported), Ok(Added { known: wanted.len() as u64, ..Added::default() }));
    }
}

#[test]
fn version_1_warms_and_is_salvaged() {
    let whole = VERSION_1[0];
    for (bytes, repairs) in [(whole, 0), (&[&[0; 100], &whole[100..]].concat(), 1)] {
        let place = Place::of_bytes(bytes);
        let mut session = Session::new(&place.path);
        assert_eq!((records(&place.path), session.take_events().len()), (version_1_records(), repairs));
        assert_eq!(session.warm()[0], 3);
        session.draw(0..3);
        assert_eq!(session.rig.done().draws_unready, 0);
    }
}

#[test]
fn a_newer_version_is_refused_and_left_untouched() {
    let place = Place::holding(&[numbered(0)]);
    let earlier = CacheFile::create(&place.path).unwrap();
    place.execute(&format!("PRAGMA user_version = {}", VERSION + 1));
    let (whole, refusal) = (place.bytes(), Some(CacheError::Newer(VERSION + 1)));
    assert_eq!(earlier.add(&[numbered(1)], Origin::Used).err(), refusal);
    for bytes in [&whole[..], &whole[..5000]] {
        fs::write(&place.path, bytes).unwrap();
        assert_eq!(DiskCache::open(&place.path, |_| {}).err(), refusal);
        assert_eq!(CacheFile::repair(&place.path).err(), refusal);
        assert_eq!(CacheFile::create(&Place::new().path).unwrap().merge(&place.path, drop).err(), refusal);
        assert_eq!((place.bytes().as_slice(), place.file_names().len()), (bytes, 1));
    }
}

#[test]
fn another_database_is_refused_and_left_untouched() {
    let place = Place::new();
    place.execute("CREATE TABLE saves (data)");
    let before = place.bytes();
    assert_eq!(DiskCache::open(&place.path, |_| {}).err(), Some(CacheError::NotACache));
    assert_eq!(place.bytes(), before);
}

#[test]
fn code_is_stored_once_and_compressed() {
    let variant = |number| {
        let mut record = numbered(0);
        record.programs[0].code = (0..1000).map(|index| 0x5c98_0780_0000_0000 | (index % 37)).collect();
        record.programs[0].constants[0].1 = number;
        record
    };
    let variants: Vec<_> = (0..100).map(variant).collect();
    let place = Place::holding(&variants);
    let summary = CacheFile::open(&place.path).unwrap().summary().unwrap();
    assert_eq!((summary.pipelines, summary.programs, summary.code_bytes), (100, 101, 8000 + 160));
    assert!(summary.compressed_code_bytes < 500, "{summary:?}");
    assert_eq!(records(&place.path), variants);
}

#[test]
fn code_of_any_length_comes_back_even_if_it_does_not_compress() {
    let mut random = Random::new(0);
    let with_words = |count: u32| {
        let mut record = numbered(count);
        record.programs[0].code = (0..count).map(|_| random.bits()).collect();
        record
    };
    let wanted = [1, 100, 1024, 1025, 20_000].map(with_words);
    assert_eq!(records(&Place::holding(&wanted).path), wanted);
}

#[test]
fn the_most_used_come_first_and_then_the_first_used() {
    let place = Place::new();
    let session = |numbers: &[u32], origin| {
        let records: Vec<_> = numbers.iter().copied().map(numbered).collect();
        CacheFile::create(&place.path).unwrap().add(&records, origin).unwrap();
    };
    session(&[9, 8], Origin::Imported);
    session(&[5, 1, 4, 1, 1, 2], Origin::Used);
    session(&[2, 4, 8, 3], Origin::Used);
    assert_eq!(records(&place.path).iter().map(number_of).collect::<Vec<_>>(), [4, 2, 8, 5, 1, 3, 9]);
}

#[test]
fn more_answers_complete_an_entry_and_other_answers_make_another() {
    let (fewer, mut more, mut other) = (numbered(0), numbered(0), numbered(0));
    more.programs[1].constants.insert(0, (ConstantAddress::new(1, 4), 1));
    other.programs[1].constants[0].1 = 77;
    let place = Place::holding(std::slice::from_ref(&fewer));
    let added = CacheFile::create(&place.path).unwrap().add(&[other.clone(), more.clone()], Origin::Used);
    assert_eq!(added, Ok(Added { new: 1, completed: 1, known: 0 }));
    assert_eq!(records(&place.path), [more.clone(), other]);

    // A game may really draw both with and without a buffer.
    let both = [fewer, more];
    assert_eq!(records(&Place::holding(&both).path), both);
}

#[test]
fn a_merge_keeps_what_only_a_later_version_knows() {
    let (ours, theirs) = (Place::holding(&[numbered(0), numbered(1)]), Place::holding(&[numbered(1), numbered(2)]));
    let connection = rusqlite::Connection::open(&theirs.path).unwrap();
    let data: Vec<u8> = connection.query_row("SELECT data FROM pipelines WHERE id = 2", [], |row| row.get(0)).unwrap();
    let unknown_field = [&data[..], &[0xf8, 0x07, 1]].concat();
    let unknown_topology = [&data[..], &[0x1a, 2, 0x18, 99]].concat();
    for data in [&unknown_field, &unknown_topology] {
        let hash = xxhash_rust::xxh3::xxh3_64(data).cast_signed();
        connection.execute("INSERT INTO pipelines VALUES (NULL, 0, ?, 1, 0, ?)", (hash, data)).unwrap();
    }

    let (file, before) = (CacheFile::create(&ours.path).unwrap(), theirs.bytes());
    assert_eq!(file.merge(&theirs.path, drop).unwrap().added, Added { new: 3, completed: 0, known: 1 });
    assert_eq!(file.merge(&theirs.path, drop).unwrap().added.new, 0);
    assert_eq!(file.merge(&ours.path, drop).unwrap().added.new, 0);
    assert_eq!(theirs.bytes(), before);

    let entries = file.entries().unwrap();
    assert_eq!(file.read(&entries[2..]), [Ok(numbered(2)), Ok(numbered(2)), Err(CacheError::UnknownValue)]);
    file.remove(&entries[..4]).unwrap();
    assert_eq!(file.summary().map(|summary| (summary.pipelines, summary.programs)), Ok((1, 2)));
}

#[test]
fn any_name_is_a_file() {
    for name in ["file:x?mode=memory", ":memory:", "new folder/ゲーム 100%.db"] {
        let place = Place::new();
        let path = place.folder.path().join(name);
        CacheFile::create(&path).unwrap().add(&[numbered(3)], Origin::Used).unwrap();
        assert!(path.is_file() && records(&path) == [numbered(3)]);
    }
}
