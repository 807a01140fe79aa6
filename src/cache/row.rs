//! Rows as they lie in a file. Copying them keeps the fields that only a later version knows.

use rusqlite::types::Value;
use rusqlite::{Connection, params};

use super::{CacheError, CacheFile, CacheResult, stored};

pub(super) enum Row {
    Code {
        hash: i64,
        bytes: i64,
        data: Vec<u8>,
    },
    Program {
        hash: i64,
        data: Vec<u8>,
    },
    /// Without an id, it goes after all others.
    Pipeline {
        id: Option<i64>,
        family: i64,
        hash: i64,
        uses: i64,
        last_used: i64,
        data: Vec<u8>,
    },
}

impl Row {
    /// The row that has these columns, if it matches its hash. No two tables have as many columns.
    pub fn new(rowid: i64, mut columns: Vec<Value>) -> CacheResult<Self> {
        use Value::{Blob, Integer};
        let row = match (columns.pop(), columns.as_slice()) {
            (Some(Blob(data)), &[Integer(hash), Integer(bytes)]) => {
                let bytes = size_of_val(stored::unpack(&data, bytes, hash)?.as_slice()) as i64;
                return Ok(Self::Code { hash, bytes, data });
            }
            (Some(Blob(data)), &[Integer(hash)]) => {
                stored::check(&data, hash, "program")?;
                Self::Program { hash, data }
            }
            (Some(Blob(data)), &[_, Integer(family), Integer(hash), Integer(uses), Integer(last_used)]) => {
                stored::check(&data, hash ^ family, "pipeline")?;
                Self::Pipeline { id: Some(rowid), family, hash, uses, last_used, data }
            }
            _ => return Err(CacheError::Corrupt(format!("row {rowid} has values of the wrong types"))),
        };
        Ok(row)
    }

    /// Tells whether it is new. An equal pipeline takes the greater of the two counts, so a second merge changes nothing.
    pub fn insert(&self, connection: &Connection) -> CacheResult<bool> {
        let run =
            |sql, values: &[&dyn rusqlite::ToSql]| connection.prepare_cached(sql)?.execute(values).map(|rows| rows > 0);
        Ok(match self {
            Self::Code { hash, bytes, data } => {
                run("INSERT OR IGNORE INTO code (hash, bytes, data) VALUES (?, ?, ?)", params![hash, bytes, data])?
            }
            Self::Program { hash, data } => {
                run("INSERT OR IGNORE INTO programs (hash, data) VALUES (?, ?)", params![hash, data])?
            }
            Self::Pipeline { id, family, hash, uses, last_used, data } => {
                let update = "UPDATE pipelines SET uses = max(uses, ?), last_used = max(last_used, ?)
                    WHERE family = ? AND hash = ?";
                let insert = "INSERT INTO pipelines (id, family, hash, uses, last_used, data)
                    VALUES ((SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM pipelines WHERE id = ?1)), ?, ?, ?, ?, ?)";
                !run(update, params![uses, last_used, family, hash])?
                    && run(insert, params![id, family, hash, uses, last_used, data])?
            }
        })
    }
}

/// The rows to copy in one transaction.
pub(super) const BATCH_ROWS: usize = 4096;

impl CacheFile {
    /// Hands over all rows in batches, parts before what names them. The file is not locked while `take` runs.
    pub(super) fn for_each_batch(&self, mut take: impl FnMut(Vec<Row>) -> CacheResult<()>) -> CacheResult<()> {
        let tables =
            [("code", "hash, bytes"), ("programs", "hash"), ("pipelines", "id, family, hash, uses, last_used")];
        for (table, columns) in tables {
            let sql =
                format!("SELECT rowid, {columns}, data FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {BATCH_ROWS}");
            let mut after = i64::MIN;
            loop {
                let batch = self.reading(|connection| {
                    let mut select = connection.prepare_cached(&sql)?;
                    let count = select.column_count();
                    let rows = select.query_map([after], |row| {
                        Ok((row.get(0)?, (1..count).map(|column| row.get(column)).collect::<Result<_, _>>()?))
                    });
                    Ok(rows?.collect::<Result<Vec<(i64, _)>, _>>()?)
                })?;
                let Some(&(last, _)) = batch.last() else { break };
                if std::mem::replace(&mut after, last) >= last {
                    return Err(CacheError::Corrupt(format!("the rows of {table} are out of order")));
                }
                take(batch.into_iter().map(|(rowid, columns)| Row::new(rowid, columns)).collect::<CacheResult<_>>()?)?;
            }
        }
        Ok(())
    }
}
