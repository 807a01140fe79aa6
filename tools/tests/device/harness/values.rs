//! The lists of words in a text test.

use anyhow::{Context, Result, bail, ensure};
use heaviside_recompiler::isa::Assembly;

use super::snippet::UNWRITTEN;

/// What a word is, or is expected to be.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Bits(u32),
    /// `nan`: any NaN of 32 bits.
    Nan,
    /// `_`
    Any,
}

impl Value {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bits(bits) => bits,
            Self::Nan => f32::NAN.to_bits(),
            Self::Any => 0,
        }
    }

    pub fn accepts(self, word: u32) -> bool {
        match self {
            Self::Bits(bits) => bits == word,
            Self::Nan => f32::from_bits(word).is_nan(),
            Self::Any => true,
        }
    }
}

pub fn integer(text: &str) -> Result<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    Ok(sign * i64::from_str_radix(digits, radix).with_context(|| format!("`{text}` is not an integer"))?)
}

/// Reads values such as `-1 0xff 2.5 nan _ none 0..32 0.0..4.0 7*3 @label @label-8 @label-@other`.
pub fn list(text: &str, assembly: Option<&Assembly>) -> Result<Vec<Value>> {
    let mut values = Vec::new();
    for item in text.split_whitespace() {
        let (item, times) =
            item.split_once('*').map_or(Ok((item, 1)), |(item, times)| integer(times).map(|n| (item, n)))?;
        let run: Vec<Value> = match item.split_once("..") {
            Some((start, end)) => match start.strip_suffix(".0").zip(end.strip_suffix(".0")) {
                Some((start, end)) => {
                    (integer(start)?..integer(end)?).map(|n| Value::Bits((n as f32).to_bits())).collect()
                }
                None => (integer(start)?..integer(end)?).map(|n| Value::Bits(n as u32)).collect(),
            },
            None => vec![single(item, assembly)?],
        };
        values.extend(run.repeat(times.try_into()?));
    }
    Ok(values)
}

pub fn words(text: &str, assembly: Option<&Assembly>) -> Result<Vec<u32>> {
    Ok(list(text, assembly)?.into_iter().map(Value::bits).collect())
}

fn single(item: &str, assembly: Option<&Assembly>) -> Result<Value> {
    Ok(match item {
        "_" => Value::Any,
        "nan" => Value::Nan,
        "none" => Value::Bits(UNWRITTEN),
        _ if item.starts_with('@') => {
            let term = |term: &str| match term.strip_prefix('@') {
                Some(name) => {
                    assembly.and_then(|it| it.label(name)).with_context(|| format!("there is no label `{name}`"))
                }
                None => Ok(integer(term)? as u32),
            };
            let mut terms = item.split('-').map(term);
            let first = terms.next().unwrap_or(Ok(0))?;
            Value::Bits(terms.try_fold(first, |sum, term| term.map(|term| sum.wrapping_sub(term)))?)
        }
        _ => match (integer(item), item.parse::<f32>()) {
            (Ok(integer), _) => {
                ensure!((i32::MIN.into()..=u32::MAX.into()).contains(&integer), "`{item}` does not fit a word");
                Value::Bits(integer as u32)
            }
            (_, Ok(float)) => Value::Bits(float.to_bits()),
            _ => bail!("`{item}` is not a value"),
        },
    })
}
