//! One stage of a record: its code, and the answers that yuzu's recompiler asked for.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use heaviside_recompiler::{Header, ImageFormat, Launch, Stage, TextureFacts, TextureType};

use crate::formats::pipeline::{constant_address, conventions_of_texture_slot};
use crate::formats::source::{MAX_FIELD_BYTES, Record, Source};
use crate::formats::{GuestProgram, Pipeline, TextureKey, registers};

/// A table holds only what one program's translation asked for, which is seldom more than a hundred entries.
const MAX_TABLE_ENTRIES: u64 = 1 << 16;

/// A table that follows the code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Table {
    TextureTypes,
    PixelFormats,
    ComponentKinds,
    Constants,
    Replacements,
}

use Table::*;

/// The fields that an environment has in one version.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The tables, in the order of their counts.
    tables: &'static [Table],
    has_viewport_flag: bool,
    /// Before version 11, a pixel format only told SNORM from the rest.
    has_full_formats: bool,
}

impl Layout {
    pub const MAX_BYTES: u64 = 76;

    const FIRST: Self = Self { tables: &[TextureTypes, Constants], has_viewport_flag: false, has_full_formats: false };
    const LATE_SIXTH: Self = Self { tables: Self::SEVENTH.tables, ..Self::FIRST };
    const SEVENTH: Self =
        Self { tables: &[TextureTypes, PixelFormats, Constants], has_viewport_flag: true, ..Self::FIRST };
    const NINTH: Self = Self { tables: &[TextureTypes, PixelFormats, Constants, Replacements], ..Self::SEVENTH };
    const ELEVENTH: Self = Self { has_full_formats: true, ..Self::NINTH };
    const CITRON: Self =
        Self { tables: &[TextureTypes, PixelFormats, ComponentKinds, Constants, Replacements], ..Self::ELEVENTH };

    /// The layouts that were written under a version number, the commonest first.
    pub fn of_version(version: u32) -> Result<&'static [Self]> {
        Ok(match version {
            5 | 6 => &[Self::FIRST, Self::SEVENTH, Self::LATE_SIXTH],
            7 | 8 => &[Self::SEVENTH, Self::NINTH],
            9 => &[Self::NINTH],
            10 => &[Self::NINTH, Self::CITRON],
            11..=18 => &[Self::ELEVENTH, Self::CITRON],
            _ => bail!("cache version: {version} is not one of the known versions, 5 to 18"),
        })
    }

    /// Where the 32-bit fields start, after the code size and the counts.
    fn fields(&self) -> usize {
        8 + self.tables.len() * 8
    }

    fn stage_field(&self) -> usize {
        self.fields() + 20 + usize::from(self.has_viewport_flag) * 4
    }

    /// Whether `head` is the start of an environment with this layout.
    pub fn describes(&self, head: &Record) -> bool {
        let [lowest, highest] = head.words(self.fields() + 12).map(u64::from);
        head.0.len() >= self.stage_field() + 4
            && (16..=MAX_FIELD_BYTES).contains(&head.u64(0))
            && head.u64(0) + lowest == highest + 8
            && head.u32(self.stage_field()) < Stage::ALL.len() as u32
    }
}

/// Reads the environment at `offset`, and adds its program to `pipeline`.
pub(super) fn read(source: &mut Source, offset: &mut u64, layout: Layout, pipeline: &mut Pipeline) -> Result<()> {
    let head = source.advance(offset, layout.stage_field() as u64 + 4, "environment header")?;
    let [local_bytes, texture_slot, start_offset, _, _, viewport_transform] = head.words(layout.fields());
    let stage = stage(head.u32(layout.stage_field()))?;
    let code = source.advance(offset, head.u64(0), "code size")?;
    let mut program = GuestProgram::new(stage, code.0, conventions_of_texture_slot(texture_slot, stage)?);
    program.start_offset = start_offset;

    let mut table = |table: Table, entry_bytes: u64, field: &str| {
        let count = layout.tables.iter().position(|&it| it == table).map_or(0, |index| head.u64(8 + index * 8));
        ensure!(count <= MAX_TABLE_ENTRIES, "{field}: {count} is more than {MAX_TABLE_ENTRIES}");
        source.advance(offset, count * entry_bytes, field)
    };
    let types = table(TextureTypes, 8, "texture type count")?;
    table(ComponentKinds, 5, "texture component count")?;
    let formats = table(PixelFormats, 8, "pixel format count")?;
    let constants = table(Constants, 12, "constant value count")?;
    let replacements = table(Replacements, 12, "constant replacement count")?;

    let mut textures = BTreeMap::new();
    for at in types.entries(8) {
        textures.insert(types.u32(at), texture_type(types.u32(at + 4))?);
    }
    for at in formats.entries(8).filter(|_| layout.has_full_formats) {
        let facts: &mut TextureFacts = textures.entry(formats.u32(at)).or_default();
        facts.format = image_format(formats.u32(at + 4));
        facts.components = facts.format.map(registers::components).unwrap_or_default();
    }
    program.textures = textures.into_iter().map(|(handle, facts)| (TextureKey::of_handle(handle), facts)).collect();

    let word = |table: &Record, at| Some((constant_address(table.u32(at + 4), table.u32(at))?, table.u32(at + 8)));
    program.constants = constants.entries(12).filter_map(|at| word(&constants, at)).collect();
    for (address, kind) in replacements.entries(12).filter_map(|at| word(&replacements, at)) {
        let Some(parameters) = &mut program.conventions.draw_parameters else { break };
        pipeline.state.host_draw_parameters = true;
        match kind {
            // A draw without indices keeps its base instance where the base vertex would be.
            0 if address == parameters.base_vertex => {
                parameters.base_vertex = std::mem::replace(&mut parameters.base_instance, address);
            }
            0 => parameters.base_instance = address,
            1 => parameters.base_vertex = address,
            _ => parameters.draw_index = address,
        }
    }

    if stage == Stage::Compute {
        let sizes = source.advance(offset, 16, "workgroup size")?;
        pipeline.state.launch = Launch { local_size: sizes.words(0), shared_bytes: sizes.u32(12), local_bytes };
    } else {
        source.advance(offset, Header::BYTES as u64, "program header")?;
        ensure!(program.header().is_some(), "code size: {} bytes cannot hold a header", program.code.len());
    }
    match stage {
        Stage::Vertex if layout.has_viewport_flag => pipeline.state.viewport_transform = viewport_transform != 0,
        Stage::Geometry => {
            pipeline.state.passthrough =
                registers::passthrough(source.advance(offset, 32, "passthrough mask")?.words(0));
        }
        _ => {}
    }
    pipeline.programs.push(program);
    Ok(())
}

fn stage(number: u32) -> Result<Stage> {
    use Stage::*;
    registers::pick(&[Vertex, TessControl, TessEval, Geometry, Fragment, Compute, VertexA], number, "stage")
}

/// The texture types of yuzu's recompiler, which Skyline shares.
pub(in crate::formats) fn texture_type(number: u32) -> Result<TextureFacts> {
    use TextureType::*;
    const RECTANGLE: u32 = 8;
    let shape = registers::pick(&[D1, D1Array, D2, D2Array, D3, Cube, CubeArray, Buffer, D2], number, "texture type")?;
    Ok(TextureFacts { shape: Some(shape), unnormalized: number == RECTANGLE, ..TextureFacts::default() })
}

/// The pixel formats that an image can have. All of the integer formats are among them.
#[rustfmt::skip]
fn image_format(number: u32) -> Option<ImageFormat> {
    use ImageFormat::*;
    Some(match number {
        0 => Rgba8, 1 => Rgba8Snorm, 2 => Rgba8i, 3 => Rgba8ui, 7 => Rgb10A2, 8 => Rgb10a2ui,
        12 => R8, 13 => R8Snorm, 14 => R8i, 15 => R8ui,
        16 => Rgba16f, 17 => Rgba16, 18 => Rgba16Snorm, 19 => Rgba16i, 20 => Rgba16ui, 21 => R11fG11fB10f,
        22 => Rgba32ui, 35 => Rgba32f, 36 => Rgba32i, 37 => Rg32f, 38 => Rg32i, 39 => R32f,
        40 => R16f, 41 => R16, 42 => R16Snorm, 43 => R16ui, 44 => R16i,
        45 => Rg16, 46 => Rg16f, 47 => Rg16ui, 48 => Rg16i, 49 => Rg16Snorm,
        52 => Rg8, 53 => Rg8Snorm, 54 => Rg8i, 55 => Rg8ui, 56 => Rg32ui, 58 => R32ui, 59 => R32i,
        _ => return None,
    })
}
