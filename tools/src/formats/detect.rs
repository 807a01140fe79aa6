//! Tells a file's format from its first bytes.

use std::fmt;
use std::io::{BufReader, Read};

use anyhow::Result;
use flate2::bufread::GzDecoder;

use super::source::Source;
use super::{Hints, bare, bnsh, nvn};
use crate::text::decoded;

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A program header and code.
    HeaderAndCode,
    /// Code alone: a compute program, an `.ash` dump or one from Ryujinx's `Code` folder.
    Code,
    /// Assembly text.
    Assembly,
    /// A deko3d module.
    Dksh,
    /// An NVN code section.
    NvnCode,
    /// An NVN code and control section, each after its size.
    NvnPair,
    /// The sections of an NVN vertex and fragment program, after their offsets.
    NvnTable,
    /// A BNSH archive, or a BFSHA that holds some.
    Bnsh,
    /// The pipeline cache of yuzu or a fork.
    Yuzu,
    /// Ryujinx's `shared.toc`.
    RyujinxShared,
    /// Ryujinx's `guest.toc`.
    RyujinxGuest,
    /// The pipeline cache of Skyline or Strato.
    Skyline,
    /// Heaviside's own disk cache.
    Cache,
    /// A suite of test cases.
    Suite,
    /// An NVN control section, which is read with its code.
    NvnControl,
    /// A file that lies beside shaders and holds no guest code, as described.
    Other(&'static str),
}

impl Format {
    /// The format of a file, or `None` if it is of no known kind.
    pub fn detect(source: &mut Source, hints: &Hints) -> Result<Option<Self>> {
        const MAGIC: [(&[u8], Format); 11] = [
            (b"HvsdDrv", Format::Other("a driver's cache of host code")),
            (b"DKSH", Format::Dksh),
            (bnsh::MAGIC, Format::Bnsh),
            (b"FSHA", Format::Bnsh),
            (b"yuzucach", Format::Yuzu),
            (b"yuzuvkch", Format::Other("a driver's cache of host code")),
            (b"TOCS", Format::RyujinxShared),
            (b"TOCG", Format::RyujinxGuest),
            (b"TOCH", Format::Other("an index of host code")),
            (b"PCHE", Format::Skyline),
            (b"\x03\x02\x23\x07", Format::Other("a SPIR-V module")),
        ];
        let head = source.peek(0, 2048)?;
        let bytes = head.0.as_slice();
        if let Some((_, format)) = MAGIC.into_iter().find(|(magic, _)| bytes.starts_with(magic)) {
            return Ok(Some(format));
        }
        let mut text = Vec::new();
        decoded(bytes).read_to_end(&mut text)?;
        Ok(Some(match head.u32(0) {
            _ if bytes.is_empty() => return Ok(None),
            _ if bytes.starts_with(b"\x1f\x8b\x08") => Self::of_gzip(bytes),
            _ if heaviside::cache::is_cache(bytes) => Self::Cache,
            magic if nvn::CODE_MAGIC.contains(&magic) => Self::NvnCode,
            nvn::CONTROL_MAGIC => Self::NvnControl,
            _ if nvn::is_sized_pair(&head) => Self::NvnPair,
            _ if nvn::is_offset_table(&head) => Self::NvnTable,
            _ if bare::leading_header(bytes).is_some() => Self::HeaderAndCode,
            _ if bare::is_ash(source.path()) => Self::Code,
            _ if is_text(&text) => Self::of_text(source, &text),
            _ if hints.stage.is_some() || bare::is_code(bytes) => Self::Code,
            _ => return Ok(None),
        }))
    }

    /// One that cannot be unpacked is left to the suite reader, which tells why.
    fn of_gzip(head: &[u8]) -> Self {
        let unpacked = BufReader::new(decoded(GzDecoder::new(head))).bytes().map_while(Result::ok);
        match unpacked.take(1024).find(|byte| !byte.is_ascii_whitespace()) {
            None | Some(b'{') => Self::Suite,
            Some(_) => Self::Other("a gzip file that is no suite"),
        }
    }

    fn of_text(source: &Source, head: &[u8]) -> Self {
        let extension = source.path().extension().unwrap_or_default().to_ascii_lowercase();
        let holds = |word: &[u8]| head.windows(word.len()).any(|window| window.eq_ignore_ascii_case(word));
        let first_word = |line| <[u8]>::trim_ascii(line).split(u8::is_ascii_whitespace).next();
        let mut first_words = head.split(|byte| b"\r\n".contains(byte)).filter_map(first_word);
        if extension == "jsonl" || head.trim_ascii_start().starts_with(b"{") && holds(b"\"programs\"") {
            Self::Suite
        } else if extension == "asm"
            || extension == "sass"
            || first_words.any(|word| word.eq_ignore_ascii_case(b".stage"))
        {
            Self::Assembly
        } else {
            Self::Other("a text file")
        }
    }
}

/// Whether bytes are text. Magic numbers are too short to be, so that a file cut within one counts as damaged.
fn is_text(bytes: &[u8]) -> bool {
    // Text may have a stray control character, and most of its letters would pass for instructions.
    let controls = bytes.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    let printable = controls <= bytes.len() / 32;
    let spaced = bytes.iter().any(u8::is_ascii_whitespace) || bytes.is_ascii();
    printable && spaced && (bytes.len() > 8 || bytes.ends_with(b"\n"))
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HeaderAndCode => "a header and code",
            Self::Code => "code without a header",
            Self::Assembly => "assembly text",
            Self::Dksh => "a DKSH module",
            Self::NvnCode => "an NVN code section",
            Self::NvnPair | Self::NvnTable => "NVN code and control sections",
            Self::Bnsh => "a BNSH archive",
            Self::Yuzu => "a yuzu cache",
            Self::RyujinxShared | Self::RyujinxGuest => "a Ryujinx cache",
            Self::Skyline => "a Skyline cache",
            Self::Cache => "a Heaviside cache",
            Self::Suite => "a suite",
            Self::NvnControl => "an NVN control section",
            Self::Other(what) => what,
        })
    }
}
