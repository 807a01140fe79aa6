//! A record as it is stored: the pipeline, its programs and their code apart, each named by the hash of its contents.

use std::cell::RefCell;

use heaviside_recompiler::{ConstantAddress, Conventions, ShaderState, Stage};
use xxhash_rust::xxh3::xxh3_64;
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Inflate, InflateFlush, Status, Strategy};

use super::wire::Message;
use super::{CacheError, CacheResult};
use crate::{FixedState, PipelineRecord, ProgramRecord, TextureRecord};

/// Twice what the recompiler reads of a program.
const MAX_CODE_BYTES: usize = 16 << 20;
const MAX_PROGRAMS: usize = 6;

// One for each program would fragment the heap with their large, aligned blocks.
thread_local! {
    static INFLATER: RefCell<Inflate> = RefCell::new(Inflate::new(false, 15));
    static DEFLATERS: RefCell<[Deflate; 2]> = RefCell::new([Strategy::Fixed, Strategy::Default].map(|strategy| {
        // A negative size of the window asks for no header.
        Deflate::new_with_config(DeflateConfig { window_bits: -15, strategy, ..DeflateConfig::default() })
    }));
}

#[derive(PartialEq)]
pub(super) struct StoredProgram {
    pub code: u64,
    pub stage: Stage,
    pub constants: Vec<(ConstantAddress, u32)>,
    pub conventions: Conventions,
    pub start_offset: Option<u32>,
}

#[derive(PartialEq)]
pub(super) struct StoredPipeline {
    pub programs: Vec<u64>,
    pub textures: Vec<TextureRecord>,
    pub state: ShaderState,
    pub fixed: FixedState,
}

/// The part of a [`StoredProgram`] that every version can read.
#[derive(PartialEq)]
pub(super) struct ProgramLink {
    pub code: u64,
}

/// The part of a [`StoredPipeline`] that every version can read.
#[derive(PartialEq)]
pub(super) struct PipelineLinks {
    pub programs: Vec<u64>,
}

/// SQLite's integers are signed.
pub(super) fn hash(bytes: &[u8]) -> i64 {
    xxh3_64(bytes).cast_signed()
}

pub(super) fn code_hash(code: &[u64]) -> i64 {
    hash(code.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().as_flattened())
}

/// Deflates the words' first bytes, then their second bytes, and so on: opcodes lie with opcodes that way.
pub(super) fn pack(code: &[u64]) -> CacheResult<Vec<u8>> {
    let planes: Vec<u8> = (0..8).flat_map(|plane| code.iter().map(move |word| word.to_le_bytes()[plane])).collect();
    let mut packed = vec![0; zlib_rs::compress_bound(planes.len())];
    DEFLATERS.with_borrow_mut(|[fixed, dynamic]| {
        // Huffman tables of its own save a short program little, and are slow to build both here and when it is read.
        let deflate = if planes.len() <= 8192 { fixed } else { dynamic };
        deflate.reset();
        match deflate.compress(&planes, &mut packed, DeflateFlush::Finish) {
            Ok(Status::StreamEnd) => Ok(packed[..deflate.total_out() as usize].to_vec()),
            other => Err(CacheError::Io(format!("compressing ended with {other:?}"))),
        }
    })
}

pub(super) fn unpack(packed: &[u8], bytes: i64, wanted_hash: i64) -> CacheResult<Vec<u64>> {
    let mut planes = vec![0; usize::try_from(bytes).ok().filter(|&bytes| bytes <= MAX_CODE_BYTES).unwrap_or(0)];
    INFLATER.with_borrow_mut(|inflate| {
        inflate.reset(false);
        // The hash tells whether it went well.
        inflate.decompress(packed, &mut planes, InflateFlush::Finish).ok();
        planes.truncate(inflate.total_out() as usize);
    });
    let mut words = vec![[0; 8]; planes.len() / 8];
    for (index, plane) in planes.chunks_exact(words.len().max(1)).take(8).enumerate() {
        words.iter_mut().zip(plane).for_each(|(word, &byte)| word[index] = byte);
    }
    check(words.as_flattened(), wanted_hash, "code")?;
    Ok(words.into_iter().map(u64::from_le_bytes).collect())
}

pub(super) fn check(bytes: &[u8], wanted_hash: i64, what: &str) -> CacheResult<()> {
    match hash(bytes) == wanted_hash {
        true => Ok(()),
        false => Err(CacheError::Corrupt(format!("the {what} {wanted_hash:016x} does not match its hash"))),
    }
}

pub(super) fn decode<T: Message>(bytes: &[u8], wanted_hash: i64, what: &str) -> CacheResult<T> {
    check(bytes, wanted_hash, what)?;
    T::decode(bytes).ok_or(CacheError::UnknownValue)
}

impl StoredProgram {
    pub fn new(record: &ProgramRecord) -> CacheResult<Self> {
        let &ProgramRecord { stage, ref code, ref constants, conventions, start_offset } = record;
        if size_of_val(code.as_slice()) > MAX_CODE_BYTES {
            return Err(CacheError::TooLarge);
        }
        Ok(Self {
            code: code_hash(code).cast_unsigned(),
            stage,
            constants: constants.clone(),
            conventions,
            start_offset,
        })
    }

    pub fn to_record(&self, code: Vec<u64>) -> ProgramRecord {
        let &Self { stage, ref constants, conventions, start_offset, .. } = self;
        ProgramRecord { stage, code, constants: constants.clone(), conventions, start_offset }
    }

    /// Whether `other` gives each answer that this does.
    pub fn is_within(&self, other: &Self) -> bool {
        let mut answers = other.constants.clone();
        answers.sort_unstable();
        self.constants.iter().all(|answer| answers.binary_search(answer).is_ok())
            && self.start_offset.is_none_or(|start| Some(start) == other.start_offset)
    }
}

impl StoredPipeline {
    pub fn new(record: &PipelineRecord, programs: Vec<u64>) -> CacheResult<Self> {
        let PipelineRecord { textures, state, fixed, .. } = record;
        Self { programs, textures: textures.clone(), state: state.clone(), fixed: *fixed }.within_limits()
    }

    pub fn within_limits(self) -> CacheResult<Self> {
        if self.programs.len() <= MAX_PROGRAMS { Ok(self) } else { Err(CacheError::TooLarge) }
    }

    /// Stands for the code and the state, without the answers to what a translator happened to ask.
    pub fn family(&self, programs: &[StoredProgram]) -> i64 {
        let code: Vec<_> = programs.iter().map(|program| (program.stage, program.code)).collect();
        hash(&(code, (self.state.clone(), self.fixed)).encode())
    }

    pub fn into_record(self, programs: Vec<ProgramRecord>) -> PipelineRecord {
        PipelineRecord { programs, textures: self.textures, state: self.state, fixed: self.fixed }
    }
}
