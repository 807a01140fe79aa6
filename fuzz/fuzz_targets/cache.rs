//! Heaviside's own cache. By its first byte, the input is a whole file, or a row whose hash a stranger has made right.

#![no_main]

use std::sync::LazyLock;

use heaviside::cache::{CacheFile, Origin};
use heaviside_fuzz::{assert_valid, files, seed};
use heaviside_recompiler::{Compiler, Profile};
use rusqlite::{Connection, params};
use xxhash_rust::xxh3::xxh3_64;

/// A file with one pipeline, that pipeline's row, and the row of its last program.
static SOUND: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cache");
    let record = heaviside_tools::cache::to_record(&mut files::sample("1d_lod").clone(), &mut Compiler::new()).unwrap();
    CacheFile::create(&path).unwrap().add(&[record], Origin::Used).unwrap();
    let row = |table: &str| {
        let query = format!("SELECT data FROM {table} ORDER BY rowid DESC");
        Connection::open(&path).unwrap().query_row(&query, [], |row| row.get(0)).unwrap()
    };
    [std::fs::read(&path).unwrap(), row("pipelines"), row("programs")]
});

fn varint(number: u64) -> Vec<u8> {
    let rests = (0..64).step_by(7).map(|shift| number >> shift).take_while(|&rest| rest != 0);
    rests.map(|rest| rest as u8 & 0x7f | u8::from(rest >= 0x80) << 7).collect()
}

fn forge(database: &Connection, kind: u8, data: &[u8]) {
    let set = |table: &str, data: &[u8]| {
        let statement =
            format!("UPDATE OR IGNORE {table} SET hash = ?, data = ? WHERE rowid = (SELECT max(rowid) FROM {table})");
        database.execute(&statement, params![xxh3_64(data).cast_signed(), data]).unwrap();
    };
    database.pragma_update(None, "synchronous", "OFF").unwrap();
    if kind == 1 {
        return set("pipelines", data);
    }
    set("programs", data);
    let (mut pipeline, old) = (SOUND[1].clone(), varint(xxh3_64(&SOUND[2])));
    let place =
        pipeline.windows(old.len()).position(|window| window == old).expect("a pipeline names its programs by hash");
    pipeline.splice(place..place + old.len(), varint(xxh3_64(data)));
    set("pipelines", &pipeline);
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    SOUND.iter().zip(0..).map(|(bytes, kind)| [&[kind], &bytes[..]].concat())
}

libfuzzer_sys::fuzz_target!(init: seed("cache", seeds()), |input: &[u8]| {
    let Some((&kind, data)) = input.split_first() else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cache");
    std::fs::write(&path, if kind == 0 { data } else { &SOUND[0] }).unwrap();
    if kind != 0 {
        forge(&Connection::open(&path).unwrap(), kind, data);
    }
    let profile = Profile::builtin("nvidia").unwrap();
    let records = CacheFile::open(&path).and_then(CacheFile::into_records).into_iter().flatten();
    for record in records.filter_map(|(_, record)| record.ok()) {
        if let Ok(Some(stages)) = record.translate(&mut Compiler::new(), &profile) {
            assert_valid(&stages, &profile);
        }
    }
    if kind == 0 {
        CacheFile::repair(&path).ok();
    }
});
