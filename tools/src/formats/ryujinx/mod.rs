//! Ryujinx's shader cache: `guest.toc` and `guest.data` hold the code, `shared.toc` and `shared.data` the pipelines.

mod host_state;
mod state;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use heaviside_recompiler::{Conventions, Header, Stage};

use super::source::{Record, Source};
use super::{Constants, GuestProgram, Hints, Pipeline, Pipelines, bare};

const HEADER_BYTES: u64 = 32;
const GUEST_ENTRY_BYTES: u64 = 16;
/// The start of a stream that RFC 7932 forbids, but for which the decoder would fill a window of up to 1 GiB.
const BROTLI_LARGE_WINDOW: u32 = 0x11;

/// An index and the data that it points into.
struct Store {
    index: Source,
    data: Source,
}

/// The index that the cache of which `path` is a part is read through. Only names are looked at.
pub(super) fn main_index(path: &Path) -> Option<PathBuf> {
    let is_part = path.extension().is_some_and(|extension| extension == "toc" || extension == "data");
    let indexes = ["shared.toc", "guest.toc"].map(|name| path.with_file_name(name));
    indexes.into_iter().find(|index| is_part && path.with_extension("toc").is_file() && index.is_file())
}

/// Reads the pipelines of `shared.toc`.
pub(super) fn read_shared(index: Source, hints: Hints) -> Result<Pipelines> {
    let guest_index = index.sibling("guest.toc").context("guest.toc, which holds the code, is not beside it")?;
    let mut guest = Store::open(Source::open(&guest_index)?, b"TOCG", 0x1_0001).context("guest.toc")?;
    let mut shared = Store::open(index, b"TOCS", 0x1_0002)?;
    Ok(Box::new((0..shared.count(8)).map(move |number| {
        let pipeline =
            pipeline(&mut shared, &mut guest, number, &hints).with_context(|| format!("program {number}"))?;
        Ok(Pipeline { name: number.to_string(), ..pipeline })
    })))
}

/// Reads the lone programs of a `guest.toc` that has no `shared.toc`.
pub(super) fn read_guest(index: Source, hints: Hints) -> Result<Pipelines> {
    let mut guest = Store::open(index, b"TOCG", 0x1_0001)?;
    Ok(Box::new((0..guest.count(GUEST_ENTRY_BYTES)).map(move |number| {
        let (code, literals) = guest.shader(number)?;
        let stage = bare::leading_header(&code).and_then(|header| header.stage()).unwrap_or(Stage::Compute);
        let mut pipeline = Pipeline::of(program(stage, code, &literals, &hints));
        if stage == Stage::Compute {
            bare::infer_launch(&mut pipeline, &hints);
        }
        pipeline.note("there is no shared.toc: assumed NVN's conventions");
        Ok(Pipeline { name: number.to_string(), ..pipeline })
    })))
}

fn program(stage: Stage, code: Vec<u8>, literals: &[u8], hints: &Hints) -> GuestProgram {
    let mut program = GuestProgram::new(stage, code, hints.conventions(stage, Conventions::nvn(stage)));
    program.constants.set_buffer(Constants::LITERAL_SLOT, literals);
    program
}

fn pipeline(shared: &mut Store, guest: &mut Store, number: u64, hints: &Hints) -> Result<Pipeline> {
    let offset = shared.index.read(HEADER_BYTES + number * 8, 8, "data offset")?.u64(0);
    let mut pipeline = unpack(&mut shared.data, offset, |mut stream| {
        let mask = Record::take(&mut stream, 4, "stage mask")?.u32(0);
        ensure!(mask < 1 << 6, "stage mask: {mask:#x} has bits that name no stage");
        let mut pipeline = Pipeline::default();
        let present = |&stage: &Stage| mask >> stage as u32 & 1 != 0 || mask == 0 && stage == Stage::Compute;
        for stage in Stage::ALL.into_iter().filter(present) {
            let (code, literals) = guest.shader(Record::take(&mut stream, 4, "guest code index")?.size(0))?;
            ensure!(stage == Stage::Compute || code.len() >= Header::BYTES, "code size: it cannot hold a header");
            pipeline.programs.push(program(stage, code, &literals, hints));
        }
        state::read(&mut stream, &mut pipeline)?;
        Ok(pipeline)
    })?;
    if hints.driver.is_none() && hints.texture_slot.is_none() {
        pipeline.note("Ryujinx does not save where texture handles are: assumed NVN's c[2] (see --texture-slot)");
    }
    Ok(pipeline)
}

impl Store {
    fn open(mut index: Source, magic: &[u8], version: u32) -> Result<Self> {
        let header = index.read(0, HEADER_BYTES, "index header")?;
        ensure!(header.0.starts_with(magic), "index header: it does not start with `{}`", magic.escape_ascii());
        ensure!(
            header.u32(4) == version,
            "format version: {:#x} is not the known version, {version:#x}",
            header.u32(4)
        );
        let name = index.path().with_extension("data");
        let data = name.file_name().and_then(|name| index.sibling(name));
        let data = data.with_context(|| format!("{}, which holds its data, is not beside it", name.display()))?;
        Ok(Self { index, data: Source::open(&data)? })
    }

    /// The entries of the index, with one that is cut short.
    fn count(&self, entry_bytes: u64) -> u64 {
        (self.index.size() - HEADER_BYTES).div_ceil(entry_bytes)
    }

    /// A shader's code and the start of its c[1].
    fn shader(&mut self, number: u64) -> Result<(Vec<u8>, Vec<u8>)> {
        let at = HEADER_BYTES + number * GUEST_ENTRY_BYTES;
        let entry = self.index.read(at, GUEST_ENTRY_BYTES, &format!("guest.toc: guest code index {number}"))?;
        let [offset, code_bytes, literal_bytes] = entry.words(0).map(u64::from);
        let literals = self.data.read(offset, literal_bytes, "guest.data: offset and constant data size")?;
        let code =
            unpack(&mut self.data, offset + literal_bytes, |mut it| Record::take(&mut it, code_bytes, "code size"))?;
        Ok((code.0, literals.0))
    }
}

/// Hands `read` the packed stream at `offset`: a byte that names the compression, and then the data.
fn unpack<T>(source: &mut Source, offset: u64, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
    let name = source.path().file_name().unwrap_or_default().display().to_string();
    let unpacked = || {
        let compression = source.read(offset, 1, "data offset")?.u8(0);
        let has_large_window = compression == 2 && source.peek(offset + 1, 1)?.bits(0, 0, 7) == BROTLI_LARGE_WINDOW;
        ensure!(!has_large_window, "compression: the Brotli window is larger than the standard's 16 MiB");
        let stream = source.at(offset + 1)?;
        let mut stream: Box<dyn Read> = match compression {
            0 => return read(stream),
            1 => Box::new(flate2::read::DeflateDecoder::new_with_buf(stream, vec![0; 4096])),
            2 => Box::new(brotli_decompressor::Decompressor::new(stream, 4096)),
            _ => bail!("compression: {compression} is not stored (0), Deflate (1) or Brotli (2)"),
        };
        let value = read(&mut stream)?;
        stream.take(1).read_to_end(&mut Vec::new()).context("end of the compressed data")?;
        Ok(value)
    };
    unpacked().context(name)
}
