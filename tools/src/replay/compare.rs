//! Compares results with what a case expects. An error names the first differences.

use anyhow::{Result, bail, ensure};
use half::f16;

use super::image::Geometry;
use crate::suite::{Element, ExpectImage, ExpectMemory, ExpectPixels, Format};

/// The differences that an error spells out.
const SHOWN: usize = 4;

/// Fails if more than `allowed` of `total` things differ.
fn judge<T>(
    mut differing: impl Iterator<Item = T>,
    allowed: usize,
    (total, things): (usize, &str),
    describe: impl Fn(T) -> String,
) -> Result<()> {
    let first: Vec<T> = differing.by_ref().take(SHOWN).collect();
    let count = first.len() + differing.count();
    if count > allowed {
        let allowance = if allowed > 0 { format!(", and {allowed} may") } else { String::new() };
        let shown: Vec<String> = first.into_iter().map(describe).collect();
        bail!("{count} of {total} {things} differ{allowance}: {}", shown.join("; "));
    }
    Ok(())
}

fn is_near(got: f64, wanted: f64, tolerance: f64) -> bool {
    // Only a finite value has neighbours, however wide a relative tolerance makes them.
    got == wanted || (got.is_nan() && wanted.is_nan()) || (wanted.is_finite() && (got - wanted).abs() <= tolerance)
}

pub fn channels_are_near(got: &[f64], wanted: &[f64], tolerance: f64) -> bool {
    got.iter().zip(wanted).all(|(&got, &wanted)| is_near(got, wanted, tolerance))
}

fn channels(values: &[f64]) -> String {
    let text = |&value: &f64| match value {
        _ if value.fract() == 0.0 && value.abs() <= u32::MAX.into() => value.to_string(),
        _ => format!("{:?}", value as f32),
    };
    format!("({})", values.iter().map(text).collect::<Vec<_>>().join(", "))
}

/// `got` holds the expectation's rectangle.
pub fn pixels(got: &[u8], format: Format, expected: &ExpectPixels) -> Result<()> {
    let ExpectPixels { rect: [left, top, width, _], ref value, tolerance, .. } = *expected;
    ensure!((1..=4).contains(&value.len()), "a value has 1 to 4 numbers");
    let is_right = |texel: &[u8]| channels_are_near(&format.decode(texel), value, tolerance);
    // Most rectangles have one colour, which one comparison with a shifted copy shows.
    if got[format.bytes..] == got[..got.len() - format.bytes] && is_right(got) {
        return Ok(());
    }
    let differing = (0..).zip(got.chunks_exact(format.bytes)).filter(|(_, texel)| !is_right(texel));
    judge(differing, 0, (got.len() / format.bytes, "pixels"), |(index, texel): (u32, _)| {
        let (x, y) = (left + index % width, top + index / width);
        format!("at ({x}, {y}) got {}, wanted {}", channels(&format.decode(texel)[..value.len()]), channels(value))
    })
}

pub fn image(got: &[u8], geometry: &Geometry, expected: &ExpectImage) -> Result<()> {
    ensure!(got.len() == expected.data.len(), "the image has {} bytes, not {}", got.len(), expected.data.len());
    if *got == *expected.data {
        return Ok(());
    }
    let format = geometry.format;
    let pairs = got.chunks_exact(format.bytes).zip(expected.data.chunks_exact(format.bytes)).enumerate();
    let differing = pairs
        .filter(|(_, (got, wanted))| got != wanted)
        .map(|(index, (got, wanted))| (index, format.decode(got), format.decode(wanted)))
        .filter(|(_, got, wanted)| !channels_are_near(got, wanted, expected.tolerance));
    judge(differing, expected.outliers, (got.len() / format.bytes, "texels"), |(index, got, wanted)| {
        let [got, wanted] = [got, wanted].map(|texel| channels(&texel[..format.channel_count()]));
        format!("at {} got {got}, wanted {wanted}", geometry.place(index))
    })
}

impl Element {
    fn bytes(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::U32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    fn float(self, bits: u64) -> Option<f64> {
        match self {
            Self::U32 => None,
            Self::F16 => Some(f16::from_bits(bits as u16).into()),
            Self::F32 => Some(f32::from_bits(bits as u32).into()),
            Self::F64 => Some(f64::from_bits(bits)),
        }
    }

    fn describe(self, bits: u64) -> String {
        let hex = format!("{bits:#0width$x}", width = 2 + 2 * self.bytes());
        match self.float(bits) {
            None => hex,
            Some(value) if self == Self::F64 => format!("{value:?} ({hex})"),
            Some(value) => format!("{:?} ({hex})", value as f32),
        }
    }
}

pub fn memory(got: &[u8], expected: &ExpectMemory) -> Result<()> {
    let ExpectMemory { address, ref data, element, abs, rel, .. } = *expected;
    let size = element.bytes();
    ensure!(data.len().is_multiple_of(size), "the data is not a whole number of elements");
    if *got == **data {
        return Ok(());
    }
    let mut skip = expected.skip.clone();
    skip.sort_unstable();
    let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let matches = |got, wanted| match element.float(got).zip(element.float(wanted)) {
        Some((got, wanted)) => is_near(got, wanted, abs + rel * wanted.abs()),
        None => got == wanted,
    };
    let differing = (got.chunks_exact(size).map(bits).zip(data.chunks_exact(size).map(bits)).enumerate())
        .filter(|&(index, (got, wanted))| !matches(got, wanted) && skip.binary_search(&index).is_err());
    judge(differing, 0, (data.len() / size, &format!("elements at {address:#x}")), |(index, (got, wanted))| {
        format!("[{index}] got {}, wanted {}", element.describe(got), element.describe(wanted))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::Bytes;

    fn floats(got: [f32; 2], wanted: [f32; 2], skip: Vec<usize>) -> Result<()> {
        let bytes = |values: [f32; 2]| values.map(f32::to_le_bytes).concat();
        let data = Bytes(bytes(wanted));
        memory(&bytes(got), &ExpectMemory { address: 0x100, data, element: Element::F32, abs: 0.0, rel: 0.25, skip })
    }

    #[test]
    fn floats_match_within_the_tolerance_or_as_nans() {
        floats([5.0, -f32::NAN], [4.0, f32::NAN], vec![]).unwrap();
        floats([-0.0, 9.0], [0.0, 4.0], vec![1]).unwrap();
        floats([1.0, 0.0], [f32::INFINITY, 0.0], vec![]).unwrap_err();
        floats([f32::NAN, 0.0], [1.0, 0.0], vec![]).unwrap_err();
        assert_eq!(
            floats([1.0, 5.5], [1.0, 4.0], vec![]).unwrap_err().to_string(),
            "1 of 2 elements at 0x100 differ: [1] got 5.5 (0x40b00000), wanted 4.0 (0x40800000)"
        );
    }

    #[test]
    fn an_image_may_have_its_outliers_and_no_more() {
        let geometry = Geometry::flat(Format::named("R8_UINT").unwrap(), 2, 2);
        let data = Bytes(vec![10; 4]);
        let expected = ExpectImage { color: 0, depth: false, texture: None, data, tolerance: 1.0, outliers: 1 };
        image(&[11, 9, 10, 50], &geometry, &expected).unwrap();
        assert_eq!(
            image(&[11, 8, 10, 50], &geometry, &expected).unwrap_err().to_string(),
            "2 of 4 texels differ, and 1 may: at (1, 0) got (8), wanted (10); at (1, 1) got (50), wanted (10)"
        );
    }

    #[test]
    fn pixels_are_judged_by_their_leading_channels() {
        let format = Format::named("R8G8_UNORM").unwrap();
        let expected = ExpectPixels { color: 0, rect: [5, 7, 2, 1], value: vec![1.0], tolerance: 0.01 };
        pixels(&[255, 0, 254, 99], format, &expected).unwrap();
        pixels(&[0, 0, 0, 0], format, &expected).unwrap_err();
        let error = pixels(&[255, 0, 0, 0], format, &expected).unwrap_err();
        assert_eq!(error.to_string(), "1 of 2 pixels differ: at (6, 7) got (0), wanted (1)");
    }
}
