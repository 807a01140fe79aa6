//! BNSH, the archive of NVN programs, alone or inside a BFSHA.

use anyhow::{Context, Result, bail, ensure};

use super::nvn::Control;
use super::source::{Record, Source};
use super::{Hints, Pipeline, Pipelines, bare};

pub(super) const MAGIC: &[u8] = b"BNSH\0\0\0\0";

const HEADER_BYTES: u64 = 0x20;
const VARIATION_BYTES: u64 = 64;
const STAGE_NAMES: [&str; 6] = ["vertex", "tess_control", "tess_eval", "geometry", "fragment", "compute"];
const LITTLE_ENDIAN: u16 = 0xfeff;

/// One BNSH within a file. Its offsets count from its own start.
#[derive(Clone, Copy)]
struct Archive {
    start: u64,
    bytes: u64,
    variations: u64,
    count: u64,
}

pub(super) fn read(mut source: Source, hints: Hints) -> Result<Pipelines> {
    let outer = source.read(0, HEADER_BYTES, "file header")?;
    source.check(0, outer.size(0x1c), "file size")?;
    let mut archives = Vec::new();
    let mut from = 0;
    while let Some(start) = find(&mut source, from)? {
        let archive = Archive::read(&mut source, start).with_context(|| format!("BNSH at {start:#x}"))?;
        from = start + archive.bytes;
        archives.push(archive);
    }
    ensure!(!archives.is_empty(), "the archive holds no BNSH");

    let several = archives.len() > 1;
    let variations =
        archives.into_iter().enumerate().flat_map(|(number, it)| (0..it.count).map(move |index| (number, it, index)));
    Ok(Box::new(variations.map(move |(number, archive, index)| {
        let name = if several { format!("{number}/{index}") } else { index.to_string() };
        let pipeline = archive.variation(&mut source, index, &hints).with_context(|| format!("variation {name}"))?;
        Ok(Pipeline { name, ..pipeline })
    })))
}

/// The next BNSH from `from` on. Searching needs no knowledge of the many versions of BFSHA.
fn find(source: &mut Source, from: u64) -> Result<Option<u64>> {
    const CHUNK_BYTES: u64 = 8 << 10;
    for start in (from..source.size()).step_by(CHUNK_BYTES as usize) {
        let chunk = source.peek(start, CHUNK_BYTES + MAGIC.len() as u64 - 1)?;
        if let Some(at) = chunk.0.windows(MAGIC.len()).position(|bytes| bytes == MAGIC) {
            return Ok(Some(start + at as u64));
        }
    }
    Ok(None)
}

impl Archive {
    fn read(source: &mut Source, start: u64) -> Result<Self> {
        let header = source.read(start, HEADER_BYTES, "BNSH header")?;
        ensure!(header.u16(0x0c) != LITTLE_ENDIAN.swap_bytes(), "byte-order mark: the archive is big-endian");
        let mut archive = Self { start, bytes: header.size(0x1c), variations: 0, count: 0 };
        source.check(start, archive.bytes, "file size")?;
        let block = archive.field(source, header.u16(0x16).into(), 0x28, "first block")?;
        ensure!(block.0.starts_with(b"grsc"), "first block: it is not tagged `grsc`");
        (archive.count, archive.variations) = (block.size(0x1c), block.u64(0x20));
        archive.locate(archive.variations, archive.count * VARIATION_BYTES, "variation count and offset")?;
        Ok(archive)
    }

    /// The place in the file of a field of the archive.
    fn locate(&self, offset: u64, bytes: u64, field: &str) -> Result<u64> {
        ensure!(
            offset.checked_add(bytes).is_some_and(|end| end <= self.bytes),
            "{field}: {bytes} bytes at {offset:#x} run past the archive, which has {} bytes",
            self.bytes
        );
        Ok(self.start + offset)
    }

    fn field(&self, source: &mut Source, offset: u64, bytes: u64, field: &str) -> Result<Record> {
        source.read(self.locate(offset, bytes, field)?, bytes, field)
    }

    fn variation(&self, source: &mut Source, index: u64, hints: &Hints) -> Result<Pipeline> {
        let variation = self.field(source, self.variations + index * VARIATION_BYTES, VARIATION_BYTES, "variation")?;
        let program = match variation.u64(0x10) {
            0 => bail!("binary program offset: the variation holds no machine code"),
            offset => self.field(source, offset, 0x38, "binary program offset")?,
        };
        let mut pipeline = Pipeline::default();
        for (slot, name) in STAGE_NAMES.into_iter().enumerate() {
            let offset = program.u64(8 + slot * 8);
            if offset != 0 {
                let local_size = (name == "compute").then(|| self.local_size(source, variation.u64(0x10))).flatten();
                pipeline.join(self.stage(source, offset, local_size, hints).with_context(|| format!("{name} stage"))?);
            }
        }
        pipeline.check_stages()?;
        Ok(pipeline)
    }

    fn stage(&self, source: &mut Source, offset: u64, local_size: Option<[u32; 3]>, hints: &Hints) -> Result<Pipeline> {
        let record = self.field(source, offset, 0x20, "code record offset")?;
        let control = self.locate(record.u64(0x08), record.size(0x1c), "control section")?;
        let control = Control::read(source, control..control + record.size(0x1c))?;
        let code = self.field(source, record.u64(0x10), record.size(0x18), "code section")?;
        control.pipeline(&code.0, local_size, hints)
    }

    /// The workgroup size in a program's reflection, which is optional.
    fn local_size(&self, source: &mut Source, program: u64) -> Option<[u32; 3]> {
        let mut follow = |from: u64, offset: u64| {
            let pointer = self.field(source, from.checked_add(offset)?, 8, "reflection").ok()?;
            Some(pointer.u64(0)).filter(|&target| target != 0)
        };
        let table = follow(program, 0x78)?;
        let reflection = follow(table, 5 * 8)?;
        let size = self.field(source, reflection.checked_add(0x3c)?, 12, "reflection").ok()?.words(0);
        Some(size).filter(|&size| bare::is_workgroup_size(size))
    }
}
