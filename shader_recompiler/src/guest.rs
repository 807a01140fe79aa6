//! Reads one program from the guest, and records every answer.

use crate::hash::{self, FastMap};
use crate::isa::Instruction;
use crate::{ConstantAddress, Conventions, Environment, Error, ErrorKind, Header, Result, Stage, limits};

/// What has been read of a program.
#[derive(Default)]
pub(crate) struct Record {
    /// The header and then the code, with 0 for the words that were not read.
    pub words: Vec<u64>,
    pub constants: Vec<(ConstantAddress, u32)>,
    constant_values: FastMap<u32, u32>,
    pub start_offset: Option<u32>,
}

/// An [`Environment`] with the loop that reads it, which is thus compiled for its type and makes no call for each word.
pub(crate) trait Reader: Environment {
    /// Fills the words that are 0, from byte `offset` of the program on, up to the first that is no straight
    /// instruction. `phase` is the first word's place in its group. Gives how many words it passed, and whether the next
    /// could be read.
    fn read_straight(&mut self, words: &mut [u64], offset: u32, phase: usize) -> (usize, bool);
}

impl<E: Environment> Reader for E {
    fn read_straight(&mut self, words: &mut [u64], offset: u32, phase: usize) -> (usize, bool) {
        let mut index = usize::from(phase.is_multiple_of(4));
        while let Some(word) = words.get_mut(index) {
            if *word == 0 {
                let Some(read) = self.code(offset + index as u32 * 8) else { return (index, false) };
                *word = read;
            }
            if !Instruction::is_straight(*word) {
                return (index, true);
            }
            index += if (phase + index) % 4 == 3 { 2 } else { 1 };
        }
        (words.len(), true)
    }
}

/// The guest, as parsing sees it. Addresses here count from the first scheduling word.
pub(crate) struct Guest<'a> {
    pub stage: Stage,
    pub header: Header,
    pub conventions: Conventions,
    environment: &'a mut dyn Reader,
    record: &'a mut Record,
    header_words: usize,
}

impl<'a> Guest<'a> {
    /// Starts a record with the program's header.
    pub fn open(stage: Stage, environment: &'a mut dyn Reader, record: &'a mut Record) -> Result<Self> {
        record.words.clear();
        record.constants.clear();
        hash::recycle(&mut record.constant_values);
        record.start_offset = None;

        let at = |address, kind| Error { address: Some(address), ..Error::new(stage, kind) };
        for offset in (0..stage.header_bytes()).step_by(8) {
            record.words.push(environment.code(offset).ok_or_else(|| at(offset, ErrorKind::Truncated))?);
        }
        let mut header = Header::default();
        for (pair, &word) in header.0.chunks_exact_mut(2).zip(&record.words) {
            pair.copy_from_slice(&[word as u32, (word >> 32) as u32]);
        }
        header.check(stage).map_err(|kind| at(0, kind))?;
        let (conventions, header_words) = (environment.conventions(), record.words.len());
        Ok(Self { stage, header, conventions, environment, record, header_words })
    }

    /// Reads from `start` to the first control instruction, or up to `end`. Gives where it stopped, how many
    /// instructions it read, and that instruction.
    pub fn fetch_until(&mut self, start: u32, end: u32) -> (u32, usize, Result<Option<Instruction>, ErrorKind>) {
        if let Err(kind) = limits::CODE_BYTES.check(start as usize) {
            return (start, 0, Err(kind));
        }
        let (known, [first, last]) = (self.record.words.len(), [start, end].map(|address| address as usize / 8));
        self.record.words.resize(known.max(self.header_words + last), 0);
        let words = &mut self.record.words[self.header_words..][first..last];
        let (passed, is_mapped) = self.environment.read_straight(words, (self.header_words + first) as u32 * 8, first);
        let stop = match words.get(passed) {
            None => Ok(None),
            Some(_) if !is_mapped => Err(ErrorKind::Truncated),
            Some(&word) => Instruction::decode(word).map(Some).ok_or(ErrorKind::UnknownInstruction),
        };
        let reached = first + passed + usize::from(passed < words.len());
        self.record.words.truncate(known.max(self.header_words + reached));
        let instructions_before = |word: usize| word - word.div_ceil(4);
        (start + passed as u32 * 8, instructions_before(reached) - instructions_before(first), stop)
    }

    /// How far into the program anything was read, in words.
    pub fn words_read(&self) -> usize {
        self.record.words.len()
    }

    /// An instruction that was fetched before.
    #[inline]
    pub fn fetched(&self, address: u32) -> Option<Instruction> {
        Instruction::decode(self.word(address)?)
    }

    #[inline]
    fn word(&self, address: u32) -> Option<u64> {
        self.record.words.get(self.header_words + address as usize / 8).copied()
    }

    /// A constant buffer word, if the guest can tell it now. The program then depends on it.
    pub fn constant(&mut self, address: ConstantAddress) -> Option<u32> {
        let key = u32::from(address.slot) << 16 | u32::from(address.offset);
        if let Some(&value) = self.record.constant_values.get(&key) {
            return Some(value);
        }
        let value = self.environment.constant(address)?;
        self.record.constant_values.insert(key, value);
        self.record.constants.push((address, value));
        Some(value)
    }

    /// The address of an offset into the guest's code region. The program then depends on where it lies.
    pub fn absolute(&mut self, offset: u32) -> u32 {
        let start = *self.record.start_offset.get_or_insert_with(|| self.environment.start_offset());
        offset.wrapping_sub(start).wrapping_sub(self.stage.header_bytes())
    }

    /// Blames the instruction at `address`.
    #[cold]
    pub fn error(&self, address: u32, kind: ErrorKind) -> Error {
        let instruction = self.word(address).filter(|_| kind != ErrorKind::Truncated);
        Error { stage: self.stage, address: Some(address.wrapping_add(self.stage.header_bytes())), instruction, kind }
    }
}
