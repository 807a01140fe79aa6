//! Where attributes lie between two host stages.

use crate::attribute::{self, AttributeSet, set_bits};

const GENERIC_ROWS: u64 = 0xffff_ffff << (attribute::GENERIC / 16);
const FOG_ROW: u64 = 1 << (attribute::FOG / 16);
pub(crate) const POINT_SIZE_ROW: u64 = 1 << (attribute::POINT_SIZE / 16);
pub(crate) const CLIP_ROWS: u64 = 3 << (attribute::CLIP_DISTANCE / 16);
const LEGACY_ROWS: u64 = 0xf << (attribute::COLOR / 16) | FOG_ROW | 0x3ff << (attribute::TEXTURE_COORD / 16);

/// Whether an attribute goes in a numbered variable, rather than in a built-in one.
pub(crate) fn has_location(address: u32) -> bool {
    address == attribute::FOG || (GENERIC_ROWS | LEGACY_ROWS & !FOG_ROW) >> (address / 16) & 1 != 0
}

/// What an attribute word holds until it is written.
pub(crate) fn default_word(address: u32) -> f32 {
    let is_w = address % 16 == 12 && (has_location(address) || address == attribute::POSITION + 12);
    if is_w { 1.0 } else { 0.0 }
}

/// The rows that take a spare location. The layer and the viewports have one on their way to the last stage.
fn legacy_rows(set: &AttributeSet, rows: u64) -> u64 {
    let lone = [attribute::FOG, attribute::LAYER, attribute::VIEWPORT, attribute::VIEWPORT_MASK];
    let lone = lone.into_iter().filter(|&address| set.contains(address));
    lone.fold(rows & LEGACY_ROWS & !FOG_ROW, |rows, address| rows | 1 << (address / 16))
}

pub(super) fn has_legacy(set: &AttributeSet) -> bool {
    (set.0[0] & (3 << (attribute::LAYER / 4)) | set.0[2] >> 32 | set.0[3]) != 0 && legacy_rows(set, set.rows()) != 0
}

/// The location of a row among the outputs of a stage. Legacy rows take the generic ones that it leaves free.
pub(crate) fn location(outputs: &AttributeSet, row: u32) -> u32 {
    const FIRST: u32 = attribute::GENERIC / 16;
    if GENERIC_ROWS >> row & 1 != 0 {
        return row - FIRST;
    }
    let rows = outputs.rows();
    let earlier = match row.checked_sub(attribute::CLIP_DISTANCE / 16) {
        // Clip distances and the point size are only copied to a location at need, so they come last.
        Some(half @ (0 | 1)) => legacy_rows(outputs, rows).count_ones() + half,
        _ if 1 << row == POINT_SIZE_ROW => {
            legacy_rows(outputs, rows).count_ones() + (8 - clip_distances(outputs).leading_zeros()).div_ceil(4)
        }
        _ => (legacy_rows(outputs, rows) & ((1 << row) - 1)).count_ones(),
    };
    set_bits(!((rows & GENERIC_ROWS) >> FIRST)).nth(earlier as usize).unwrap_or(0)
}

/// The location of a copy of a row, if one is free. Copies come after two rows of clip distances and the point size.
pub(crate) fn copy_location(outputs: &AttributeSet, index: u32) -> Option<u32> {
    let rows = outputs.rows();
    let mut free = set_bits((!rows & GENERIC_ROWS) >> (attribute::GENERIC / 16));
    free.nth((legacy_rows(outputs, rows).count_ones() + 3 + index) as usize)
}

/// The clip distances in a set, one bit each.
pub(crate) fn clip_distances(set: &AttributeSet) -> u8 {
    set.row(attribute::CLIP_DISTANCE / 16) | set.row(attribute::CLIP_DISTANCE / 16 + 1) << 4
}

/// The location of a per-patch row. Those lie after every per-vertex row, as both share one range of numbers.
pub(crate) fn patch_location(outputs: &AttributeSet, row: u32, copied_rows: u64) -> u32 {
    let rows = outputs.rows();

    let last = set_bits(rows & (GENERIC_ROWS | copied_rows) | legacy_rows(outputs, rows))
        .map(|row| location(outputs, row))
        .max();
    // Row 0 holds only levels.
    last.map_or(0, |last| last + 1) + row - 1
}
