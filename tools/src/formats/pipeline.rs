//! What every reader gives: guest programs, and what their file knows of the state around them.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Result, ensure};
use heaviside::vulkan::FixedState;
use heaviside_recompiler::isa::{self, Listing};
use heaviside_recompiler::{
    ConstantAddress, Conventions, Environment, Header, InputTopology, ShaderState, SliceEnvironment, Stage,
    TextureFacts, TextureUse, attribute,
};

use crate::suite::texture_id;

/// Programs that run together. A file that holds lone programs gives one pipeline for each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pipeline {
    /// Its name or number within the file; empty when the file holds nothing else. It is untrusted text.
    pub name: String,
    /// The programs, in stage order.
    pub programs: Vec<GuestProgram>,
    /// The state that the file holds, with defaults for the rest.
    pub state: ShaderState,
    /// The fixed-function state, where the file holds it.
    pub fixed: Option<Box<FixedState>>,
    /// What the file left unsaid and the reader assumed, or what it passed over.
    pub notes: Vec<Cow<'static, str>>,
}

impl Pipeline {
    /// The note on graphics programs whose format has no place for the state around them.
    pub const NO_STATE: &str = "assumed a draw of triangles, with float attributes and targets (see --state)";

    pub(super) fn of(program: GuestProgram) -> Self {
        Self { programs: vec![program], ..Self::default() }
    }

    /// Adds to [`Self::notes`], unless they say this already.
    pub fn note(&mut self, note: impl Into<Cow<'static, str>>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Whether it has a program for `stage`.
    pub fn has(&self, stage: Stage) -> bool {
        self.programs.iter().any(|program| program.stage == stage)
    }

    /// Takes in the programs of another, with the state that belongs to their stages.
    pub fn join(&mut self, other: Self) {
        for program in &other.programs {
            match program.stage {
                Stage::TessEval => self.state.tessellation = other.state.tessellation,
                Stage::Geometry => self.state.passthrough = other.state.passthrough,
                Stage::Fragment => {
                    (self.state.early_z, self.state.targets) = (other.state.early_z, other.state.targets)
                }
                Stage::Compute => self.state.launch = other.state.launch,
                _ => {}
            }
        }
        self.programs.extend(other.programs);
        self.programs.sort_by_key(|program| program.stage);
        other.notes.into_iter().for_each(|note| self.note(note));
    }

    /// For files that hold none of the state of a draw.
    pub(super) fn assume_state(&mut self) {
        let last =
            self.programs.last().filter(|program| program.stage == Stage::Fragment).and_then(GuestProgram::header);
        if last.is_some_and(|header| !header.multiple_targets()) {
            // Its one output would go to all eight.
            self.state.targets[1..].fill(None);
        }
        self.note(Self::NO_STATE);
    }

    pub(super) fn set_fixed_state(&mut self, fixed: FixedState) {
        fixed.derive(&mut self.state);
        self.fixed = Some(Box::new(fixed));
    }

    /// For files that do not say where the size of points comes from: from the state, unless the program writes it.
    pub(super) fn assume_fixed_point_size(&mut self) {
        let last =
            self.programs.iter().rfind(|program| program.stage != Stage::Fragment).and_then(GuestProgram::header);
        let is_written = last.is_some_and(|header| header.outputs().contains(attribute::POINT_SIZE));
        self.state.fixed_point_size = self.state.topology == InputTopology::Points && !is_written;
    }

    /// About how much memory it holds.
    pub(super) fn heap_bytes(&self) -> usize {
        let textures = |program: &GuestProgram| program.textures.capacity() * size_of::<(TextureKey, TextureFacts)>();
        self.programs.iter().map(|it| it.code.len() + size_of_val(it.constants.words()) + textures(it)).sum()
    }

    /// Fails unless the programs can form a pipeline.
    pub fn check_stages(&self) -> Result<()> {
        let stages: Vec<Stage> = self.programs.iter().map(|program| program.stage).collect();
        let ordered = stages.is_sorted_by(|before, after| before < after);
        let mixed = stages.len() > 1 && stages.contains(&Stage::Compute);
        let names: Vec<&str> = stages.iter().map(|stage| stage.name()).collect();
        ensure!(!stages.is_empty() && ordered && !mixed, "stages: [{}] is no pipeline", names.join(", "));
        Ok(())
    }
}

/// How a file identifies a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureKey {
    /// By its index in the texture pool: the low 20 bits of its handle.
    PoolIndex(u32),
    /// By the constant buffer word that holds its handle.
    Location(ConstantAddress),
    /// By the whole recipe of its handle.
    Use(TextureUse),
}

impl TextureKey {
    /// The key of the texture that `handle` names.
    pub fn of_handle(handle: u32) -> Self {
        Self::PoolIndex(texture_id(handle))
    }
}

/// One guest program, with the evidence that parsing and compiling ask for. A reference to it is an [`Environment`].
#[derive(Clone, Debug, PartialEq)]
pub struct GuestProgram {
    /// The stage that it runs in.
    pub stage: Stage,
    /// The header, unless the stage is compute, and then the code.
    pub code: Vec<u8>,
    /// The constant buffer words that are known.
    pub constants: Constants,
    /// The habits of the driver that it was compiled for.
    pub conventions: Conventions,
    /// Where it started in the guest's code region.
    pub start_offset: u32,
    /// The textures that are known.
    pub textures: HashMap<TextureKey, TextureFacts>,
}

impl GuestProgram {
    /// A program of which nothing else is known.
    pub fn new(stage: Stage, code: Vec<u8>, conventions: Conventions) -> Self {
        Self { stage, code, constants: Constants::default(), conventions, start_offset: 0, textures: HashMap::new() }
    }

    /// Its header, unless it is a compute program or is cut short.
    pub fn header(&self) -> Option<Header> {
        Header::from_bytes(&self.code).filter(|_| self.stage != Stage::Compute)
    }

    /// Its assembly text.
    pub fn disassemble(&self) -> Listing {
        isa::disassemble(self.stage, &self.code, self.start_offset)
    }

    /// The value of a handle, or of one element of an array of them, if all the words that make it are known.
    pub fn handle(&self, texture: &TextureUse, element: u16) -> Option<u32> {
        let mut known = true;
        let handle = texture.handle.resolve(element, |address| {
            let word = self.constants.get(address);
            known &= word.is_some();
            word.unwrap_or(0)
        });
        known.then_some(handle)
    }

    /// The facts of a texture that the program uses, if the file has them.
    pub fn facts(&self, texture: &TextureUse) -> Option<TextureFacts> {
        let by_handle = (0..texture.handle.count.max(1)).filter_map(|element| self.handle(texture, element));
        let by_location = texture.handle.terms.iter().flatten().map(|term| TextureKey::Location(term.word));
        let find = |key| self.textures.get(&key).copied();
        find(TextureKey::Use(*texture))
            .or_else(|| by_location.chain(by_handle.map(TextureKey::of_handle)).find_map(find))
    }
}

impl Environment for &GuestProgram {
    #[inline]
    fn code(&mut self, offset: u32) -> Option<u64> {
        SliceEnvironment::new(&self.code).code(offset)
    }

    fn constant(&mut self, address: ConstantAddress) -> Option<u32> {
        self.constants.get(address)
    }

    fn conventions(&self) -> Conventions {
        self.conventions
    }

    fn start_offset(&self) -> u32 {
        self.start_offset
    }
}

/// Some words of a stage's constant buffers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constants(Vec<(ConstantAddress, u32)>);

impl Constants {
    /// The slot in which NVIDIA's compiler and uam keep literals and jump tables.
    pub(super) const LITERAL_SLOT: u8 = 1;

    /// The word at `address`.
    pub fn get(&self, address: ConstantAddress) -> Option<u32> {
        self.0.binary_search_by_key(&address, |word| word.0).ok().map(|index| self.0[index].1)
    }

    /// The words, in the order of their addresses.
    pub fn words(&self) -> &[(ConstantAddress, u32)] {
        &self.0
    }

    /// Replaces all that is known of one buffer with `bytes`, which start at its offset 0.
    pub fn set_buffer(&mut self, slot: u8, bytes: &[u8]) {
        let (words, _) = bytes.as_chunks();
        let addresses = (0..=u16::MAX).step_by(4).map(|offset| ConstantAddress::new(slot, offset));
        let old = self.0.partition_point(|word| word.0.slot < slot)..self.0.partition_point(|word| word.0.slot <= slot);
        self.0.splice(old, addresses.zip(words.iter().copied().map(u32::from_le_bytes)));
    }
}

impl FromIterator<(ConstantAddress, u32)> for Constants {
    fn from_iter<T: IntoIterator<Item = (ConstantAddress, u32)>>(words: T) -> Self {
        let mut words: Vec<_> = words.into_iter().collect();
        words.sort_by_key(|word| word.0);
        words.dedup_by_key(|word| word.0);
        Self(words)
    }
}

/// The address that a file gives as two numbers, if a stage has such a word.
pub(super) fn constant_address(slot: u32, offset: u32) -> Option<ConstantAddress> {
    let valid = slot < ConstantAddress::SLOTS as u32;
    Some(ConstantAddress::new(slot as u8, offset.try_into().ok()?)).filter(|_| valid)
}

/// The conventions of a cache entry, which records only where its texture handles were.
pub(super) fn conventions_of_texture_slot(slot: u32, stage: Stage) -> Result<Conventions> {
    ensure!(slot < ConstantAddress::SLOTS as u32, "texture constant buffer: there is no slot {slot}");
    let nvn = Conventions::nvn(stage);
    Ok(match slot as u8 {
        slot if slot == nvn.texture_slot => nvn,
        // Homebrew drivers share the other slots, and only NVN's c[1] is sure to stay as it was.
        texture_slot => Conventions { texture_slot, ..Conventions::default() },
    })
}
