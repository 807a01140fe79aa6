//! Finds the rows of a damaged file without SQLite, which stops at the first bad page and needs a whole header.
//!
//! Each page is read as a leaf of a table, as "Database File Format" in SQLite's manual lays one out. Nothing need be
//! right but that page, since a row proves itself by its hash.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use rusqlite::types::Value;

use super::CacheResult;
use super::row::{BATCH_ROWS, Row};
use super::schema::PAGE_BYTES;

const TABLE_LEAF: u8 = 13;

/// Hands over, in batches, each row that can be read.
pub(super) fn scavenge(path: &Path, mut take: impl FnMut(Vec<Row>) -> CacheResult<()>) -> CacheResult<()> {
    let file = File::open(path)?;
    let count = file.metadata()?.len().div_ceil(PAGE_BYTES as u64);
    let (mut pages, mut rows) = (Pages { file, followed: HashSet::new() }, Vec::new());
    // The first page holds only the schema.
    for number in 2..=count {
        let Some(page) = pages.read(number).filter(|page| page[0] == TABLE_LEAF) else { continue };
        let cells = usize::from(u16::from_be_bytes([page[3], page[4]]));
        let mut offsets: Vec<_> =
            page[8..].as_chunks().0.iter().take(cells).map(|&it| u16::from_be_bytes(it)).collect();
        // Rows fill a page from its end.
        offsets.sort_unstable_by(|one, other| other.cmp(one));
        offsets.dedup();
        rows.extend(offsets.into_iter().filter_map(|offset| pages.row(page.get(usize::from(offset)..)?)));
        if rows.len() >= BATCH_ROWS {
            take(std::mem::take(&mut rows))?;
        }
    }
    take(rows)
}

struct Pages {
    file: File,
    /// Each overflow page belongs to one row, which keeps a chain that loops from taking for ever.
    followed: HashSet<u32>,
}

impl Pages {
    /// A page that is cut short is filled with zeros. The first has number 1.
    fn read(&mut self, number: u64) -> Option<Vec<u8>> {
        let mut page = Vec::with_capacity(PAGE_BYTES);
        self.file.seek(SeekFrom::Start(number.checked_sub(1)? * PAGE_BYTES as u64)).ok()?;
        (&self.file).take(PAGE_BYTES as u64).read_to_end(&mut page).ok()?;
        page.resize(PAGE_BYTES, 0);
        Some(page)
    }

    fn row(&mut self, mut cell: &[u8]) -> Option<Row> {
        let (bytes, rowid) = (usize::try_from(varint(&mut cell)?).ok()?, varint(&mut cell)?);
        let mut payload = cell.split_off(..bytes_in_leaf(bytes))?.to_vec();
        let mut link = cell.first_chunk().copied();
        while payload.len() < bytes {
            let number = link.map(u32::from_be_bytes).filter(|&number| self.followed.insert(number))?;
            let page = self.read(number.into())?;
            link = page.first_chunk().copied();
            payload.extend(page[4..].iter().take(bytes - payload.len()));
        }
        Row::new(rowid.cast_signed(), columns(&payload)?).ok()
    }
}

/// How much of a payload lies in its cell. The rest is in a chain of overflow pages.
fn bytes_in_leaf(payload: usize) -> usize {
    const MOST: usize = PAGE_BYTES - 35;
    const LEAST: usize = (PAGE_BYTES - 12) * 32 / 255 - 23;
    if payload <= MOST {
        return payload;
    }
    Some(LEAST + (payload - LEAST) % (PAGE_BYTES - 4)).filter(|&bytes| bytes <= MOST).unwrap_or(LEAST)
}

fn columns(payload: &[u8]) -> Option<Vec<Value>> {
    let header_bytes = usize::try_from(varint(&mut { payload })?).ok()?;
    let (mut types, mut body) = payload.split_at_checked(header_bytes).filter(|_| header_bytes < 64)?;
    varint(&mut types)?;
    let mut columns = Vec::new();
    while !types.is_empty() {
        columns.push(match usize::try_from(varint(&mut types)?).ok()? {
            0 => Value::Null,
            kind @ 1..=6 => {
                let bytes = body.split_off(..[1, 2, 3, 4, 6, 8][kind - 1])?;
                let sign = i64::from(bytes[0].cast_signed() >> 7);
                Value::Integer(bytes.iter().fold(sign, |number, &byte| number << 8 | i64::from(byte)))
            }
            kind @ (8 | 9) => Value::Integer(kind as i64 - 8),
            kind @ 12.. if kind % 2 == 0 => Value::Blob(body.split_off(..(kind - 12) / 2)?.to_vec()),
            _ => return None,
        });
    }
    Some(columns)
}

/// SQLite's: big-endian, with all 8 bits of a ninth byte.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    Some(number << 8 | u64::from(*bytes.split_off_first()?))
}
