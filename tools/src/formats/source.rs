//! Bounded reads from an untrusted file. Each one names its field, so that a failure can.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::text::decoded;

/// The most bytes that one program, or any other single field, may have.
pub const MAX_FIELD_BYTES: u64 = 16 << 20;

fn check_size(bytes: u64, field: &str) -> Result<()> {
    ensure!(bytes <= MAX_FIELD_BYTES, "{field}: {bytes} bytes is more than the limit of {MAX_FIELD_BYTES}");
    Ok(())
}

trait Stream: BufRead + Seek + Send {}
impl<T: BufRead + Seek + Send> Stream for T {}

/// A file, or bytes that stand in for one. It is read piece by piece, and never written.
pub struct Source {
    path: PathBuf,
    stream: Box<dyn Stream>,
    position: u64,
    size: u64,
    on_disk: bool,
}

impl Source {
    /// Opens a file. One that cannot seek, such as a pipe, is copied to a temporary file first.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            match metadata.is_file() {
                true => Ok(Self::new(path, Box::new(BufReader::new(file)), metadata.len(), true)),
                false => Self::spool(path, file),
            }
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Opens a path from a command line, where `-` is standard input.
    pub fn open_argument(path: &Path) -> Result<Self> {
        match path == Path::new("-") {
            true => Self::spool(Path::new("stdin"), io::stdin().lock()).context("cannot read standard input"),
            false => Self::open(path),
        }
    }

    /// Copies a stream to a temporary file.
    fn spool(name: &Path, stream: impl Read) -> io::Result<Self> {
        const MAX_STREAM_BYTES: u64 = 4 << 30;
        let mut file = tempfile::tempfile()?;
        let size = io::copy(&mut stream.take(MAX_STREAM_BYTES + 1), &mut file)?;
        if size > MAX_STREAM_BYTES {
            return Err(io::Error::other("the stream is longer than 4 GiB"));
        }
        file.rewind()?;
        Ok(Self::new(name, Box::new(BufReader::new(file)), size, false))
    }

    /// Bytes in memory. `name` is what messages call them.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: Vec<u8>) -> Self {
        let size = bytes.len() as u64;
        Self::new(name.as_ref(), Box::new(Cursor::new(bytes)), size, false)
    }

    fn new(path: &Path, stream: Box<dyn Stream>, size: u64, on_disk: bool) -> Self {
        Self { path: path.to_owned(), stream, position: 0, size, on_disk }
    }

    pub(super) fn is_on_disk(&self) -> bool {
        self.on_disk
    }

    /// The path or name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// All of the file, as text.
    pub fn text(&mut self) -> Result<String> {
        io::read_to_string(decoded(self.read(0, self.size, "text")?.0.as_slice())).context("it is not UTF-8 text")
    }

    /// The file called `name` in the same folder, if there is one.
    pub(super) fn sibling(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        let path = self.path.parent()?.join(name);
        (self.on_disk && path.is_file()).then_some(path)
    }

    /// Fails unless the file holds `bytes` bytes at `offset`.
    pub(super) fn check(&self, offset: u64, bytes: u64, field: &str) -> Result<()> {
        ensure!(
            offset.checked_add(bytes).is_some_and(|end| end <= self.size),
            "{field}: {bytes} bytes at {offset:#x} run past the end of the file, which has {} bytes",
            self.size
        );
        Ok(())
    }

    /// Exactly `bytes` bytes at `offset`.
    pub(super) fn read(&mut self, offset: u64, bytes: u64, field: &str) -> Result<Record> {
        self.check(offset, bytes, field)?;
        check_size(bytes, field)?;
        let mut data = vec![0; bytes as usize];
        self.at(offset).and_then(|stream| stream.read_exact(&mut data)).with_context(|| field.to_owned())?;
        Ok(Record(data))
    }

    /// As [`Self::read`], and moves `offset` past the field.
    pub(super) fn advance(&mut self, offset: &mut u64, bytes: u64, field: &str) -> Result<Record> {
        let record = self.read(*offset, bytes, field)?;
        *offset += bytes;
        Ok(record)
    }

    /// As many as there are of `bytes` bytes at `offset`.
    pub(super) fn peek(&mut self, offset: u64, bytes: u64) -> Result<Record> {
        let offset = offset.min(self.size);
        self.read(offset, bytes.min(self.size - offset), "contents")
    }

    /// The stream, placed at `offset`.
    pub(super) fn at(&mut self, offset: u64) -> io::Result<&mut Self> {
        // A relative seek keeps the buffer.
        self.stream.seek_relative(offset.wrapping_sub(self.position) as i64)?;
        self.position = offset;
        Ok(self)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.stream.read(buffer)?;
        self.position += bytes as u64;
        Ok(bytes)
    }
}

/// Bytes whose length has been checked. Little-endian fields past their end read as zero.
#[derive(Clone, Debug, Default)]
pub(super) struct Record(pub Vec<u8>);

impl Record {
    /// Reads a field from a stream that has no length of its own.
    pub fn take(stream: &mut impl Read, bytes: u64, field: &str) -> Result<Self> {
        check_size(bytes, field)?;
        // The size is only a claim, so room is made for no more than a usual program.
        let mut data = Vec::with_capacity(bytes.min(1 << 16) as usize);
        stream.take(bytes).read_to_end(&mut data).with_context(|| field.to_owned())?;
        ensure!(data.len() as u64 == bytes, "{field}: the data ends after {} of its {bytes} bytes", data.len());
        Ok(Self(data))
    }

    pub fn array<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.u8(offset + index))
    }

    pub fn u8(&self, offset: usize) -> u8 {
        self.0.get(offset).copied().unwrap_or(0)
    }

    pub fn flag(&self, offset: usize) -> bool {
        self.u8(offset) != 0
    }

    pub fn u16(&self, offset: usize) -> u16 {
        u16::from_le_bytes(self.array(offset))
    }

    pub fn u32(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.array(offset))
    }

    /// A 32-bit offset or size, widened so that sums cannot overflow.
    pub fn size(&self, offset: usize) -> u64 {
        self.u32(offset).into()
    }

    pub fn u64(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.array(offset))
    }

    pub fn words<const N: usize>(&self, offset: usize) -> [u32; N] {
        std::array::from_fn(|index| self.u32(offset + index * 4))
    }

    /// `width` bits, from bit `first` of the byte at `offset`.
    pub fn bits(&self, offset: usize, first: u32, width: u32) -> u32 {
        (self.u64(offset) >> first & ((1 << width) - 1)) as u32
    }

    pub fn bit(&self, offset: usize, bit: u32) -> bool {
        self.bits(offset, bit, 1) != 0
    }

    /// The offsets of the entries of a table.
    pub fn entries(&self, entry_bytes: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.0.len()).step_by(entry_bytes)
    }
}
