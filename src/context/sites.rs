//! Which program lies at a guest address, and whether it still does.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use heaviside_recompiler::{ConstantAddress, Conventions, Environment, ErrorKind, Stage};
use heaviside_vulkan::{ConstantBuffers, slot_bit};
use lru::LruCache;

use crate::manager::{Shader, Shared};
use crate::{Error, Guest, Replacement, Result};

/// Where a guest program is, and how its driver lays out constant buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GuestProgram {
    /// The GPU virtual address of its header, or for compute of its code.
    pub address: u64,
    /// Its offset in the guest's code region, which absolute jumps count from.
    pub start_offset: u32,
    /// The habits of the guest's driver.
    pub conventions: Conventions,
}

impl GuestProgram {
    /// The program at the start of its code region, or one that has no absolute jump.
    pub const fn new(address: u64, conventions: Conventions) -> Self {
        Self { address, start_offset: 0, conventions }
    }
}

/// One way in which the code at an address was parsed, with the answers that led to it.
pub(super) struct Parse {
    source: GuestProgram,
    answers: Vec<(ConstantAddress, Option<u32>)>,
    /// The constant buffer slots of the answers, one bit each.
    pub slots: u32,
    pub shader: Result<Arc<Shader>>,
    /// The guest's own program, whatever may have replaced it. There is none if parsing failed.
    original: Option<Arc<Shader>>,
}

#[derive(Default)]
struct Site {
    /// The latest first. They differ in their literals or jump tables.
    parses: Vec<Parse>,
    extent: u32,
    was_written: bool,
}

/// The programs that a context has met, by address.
pub(super) struct Sites {
    sites: LruCache<(u64, Stage), Site>,
    capacity: usize,
    by_address: BTreeSet<(u64, Stage)>,
    /// No site is longer, which bounds how far below a write one that it hits can start.
    longest: u32,
    /// Whether a site was evicted since the last write. Its program may still be bound.
    has_forgotten: bool,
}

impl Sites {
    const PARSES_PER_SITE: usize = 8;

    pub fn new(capacity: usize) -> Self {
        let (sites, by_address) = (LruCache::unbounded(), BTreeSet::new());
        Self { sites, capacity: capacity.max(1), by_address, longest: 0, has_forgotten: false }
    }

    /// Has the programs that overlap `written` compared with memory at their next use.
    /// Tells whether the bound programs must be looked up again.
    pub fn memory_written(&mut self, written: &Range<u64>) -> bool {
        let lowest = written.start.saturating_sub(self.longest.into());
        let mut is_hit = std::mem::take(&mut self.has_forgotten);
        for place in self.by_address.range((lowest, Stage::VertexA)..(written.end, Stage::VertexA)) {
            let site = self.sites.peek_mut(place);
            if let Some(site) = site.filter(|site| place.0.saturating_add(site.extent.into()) > written.start) {
                (site.was_written, is_hit) = (true, true);
            }
        }
        is_hit
    }

    /// Calls `found` with the parse that fits the guest as it is now.
    #[inline]
    pub fn find<T>(
        &mut self,
        (stage, source): (Stage, &GuestProgram),
        constants: &ConstantBuffers,
        guest: &mut impl Guest,
        manager: &Shared,
        found: impl FnOnce(&Parse) -> T,
    ) -> T {
        if let Some(site) = self.sites.get_mut(&(source.address, stage)) {
            if site.was_written {
                site.drop_overwritten(stage, guest, manager);
            }
            let mut is_current = |&(at, answer): &_| constants.word(stage, at, guest) == answer;
            let mut fits = |parse: &Parse| parse.source == *source && parse.answers.iter().all(&mut is_current);
            if let Some(parse) = site.parses.iter().find(|parse| fits(parse)) {
                return found(parse);
            }
        }
        let mut reader = Reader::new(stage, *source, Constants::Bound(constants), guest);
        let parse = reader.parse(manager);
        let result = found(&parse);
        self.remember(stage, parse, reader.extent, reader.guest);
        result
    }

    #[cold]
    fn remember(&mut self, stage: Stage, parse: Parse, extent: u32, guest: &mut dyn Guest) {
        // Memory may be mapped where the code broke off, and nobody would report that.
        if matches!(&parse.shader, Err(Error::Translation(error)) if error.kind == ErrorKind::Truncated) {
            return;
        }
        let place = (parse.source.address, stage);
        if self.by_address.insert(place)
            && self.sites.len() >= self.capacity
            && let Some((oldest, _)) = self.sites.pop_lru()
        {
            self.by_address.remove(&oldest);
            self.has_forgotten = true;
        }
        let site = self.sites.get_or_insert_mut(place, Site::default);
        site.parses.truncate(Self::PARSES_PER_SITE - 1);
        site.parses.insert(0, parse);
        site.extent = site.extent.max(extent);
        self.longest = self.longest.max(extent);
        guest.watch_code(place.0, extent);
    }
}

impl Site {
    #[cold]
    fn drop_overwritten(&mut self, stage: Stage, guest: &mut dyn Guest, manager: &Shared) {
        self.was_written = false;
        self.parses.retain(|parse| {
            let Some(original) = &parse.original else { return false };
            manager.counters.programs_rechecked.add(1);
            let mut reader = Reader::new(stage, parse.source, Constants::Recorded(&parse.answers), guest);
            let is_current = original.program.is_current(&mut reader);
            if is_current {
                guest.watch_code(parse.source.address, original.program.extent());
            }
            is_current
        });
    }
}

enum Constants<'a> {
    Bound(&'a ConstantBuffers),
    /// Sorted. They leave only the code to be compared.
    Recorded(&'a [(ConstantAddress, Option<u32>)]),
}

/// The guest as the parser sees it. It notes what was read, since a failure must be checked again as a program is.
struct Reader<'a> {
    stage: Stage,
    source: GuestProgram,
    constants: Constants<'a>,
    guest: &'a mut dyn Guest,
    /// Read in place of guest memory.
    replacement: Option<Arc<[u8]>>,
    answers: Vec<(ConstantAddress, Option<u32>)>,
    extent: u32,
}

impl<'a> Reader<'a> {
    fn new(stage: Stage, source: GuestProgram, constants: Constants<'a>, guest: &'a mut dyn Guest) -> Self {
        Self { stage, source, constants, guest, replacement: None, answers: Vec::new(), extent: 0 }
    }

    #[cold]
    fn parse(&mut self, manager: &Shared) -> Parse {
        let mut shader = manager.parse(self.stage, self);
        let original = shader.clone().ok();
        if let Some(Replacement::Code(code)) = original.as_ref().and_then(|it| manager.replacement(it.hash)) {
            self.replacement = Some(code);
            shader = manager.parse(self.stage, self);
        }
        let mut answers = std::mem::take(&mut self.answers);
        answers.sort_unstable();
        answers.dedup();
        let slots = answers.iter().fold(0, |slots, (at, _)| slots | slot_bit(at.slot));
        Parse { source: self.source, answers, slots, shader, original }
    }
}

impl Environment for Reader<'_> {
    fn code(&mut self, offset: u32) -> Option<u64> {
        if let Some(code) = &self.replacement {
            return code.get(offset as usize..)?.first_chunk().copied().map(u64::from_le_bytes);
        }
        self.extent = self.extent.max(offset.saturating_add(8));
        let mut word = [0; 8];
        self.guest.read(self.source.address.checked_add(offset.into())?, &mut word).then(|| u64::from_le_bytes(word))
    }

    fn constant(&mut self, address: ConstantAddress) -> Option<u32> {
        match self.constants {
            Constants::Recorded(answers) => answers[answers.binary_search_by_key(&address, |&(at, _)| at).ok()?].1,
            Constants::Bound(constants) => {
                let answer = constants.word(self.stage, address, self.guest);
                self.answers.push((address, answer));
                answer
            }
        }
    }

    fn conventions(&self) -> Conventions {
        self.source.conventions
    }

    fn start_offset(&self) -> u32 {
        self.source.start_offset
    }
}
