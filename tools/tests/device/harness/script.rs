//! The lines of a text test that set up the guest and check it, as the steps of a case.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use heaviside_recompiler::isa::Assembly;
use heaviside_recompiler::{ConstantAddress, Conventions, Stage};
use heaviside_tools::suite::{Attribute, Bytes, Case, Draw, ExpectImage, ExpectMemory, ExpectPixels, Step, Texture};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::values::{self, Value, integer};
use super::{bytes, empty_case};

/// A case under construction.
pub struct Script<'a> {
    pub case: Case,
    assemblies: &'a [Assembly],
    constant_buffers: BTreeMap<(Stage, u8), Vec<u32>>,
    attributes: Vec<Attribute>,
}

impl<'a> Script<'a> {
    pub fn new(assemblies: &'a [Assembly]) -> Self {
        Self { case: empty_case(), assemblies, constant_buffers: BTreeMap::new(), attributes: Vec::new() }
    }

    /// Follows `head = data`. Words of the head that are like `key:value` set the keys of a suite's JSON.
    pub fn line(&mut self, line: &str) -> Result<()> {
        let (head, data) = line.split_once('=').unwrap_or((line, ""));
        let (keys, head): (Vec<&str>, Vec<&str>) = head.split_whitespace().partition(|word| word.contains(':'));
        let words = || values::words(data, None);
        let step = match head[..] {
            ["conventions", name] => return self.conventions(name),
            ["state"] => return keyed(json!({}), &keys).map(|state| self.case.state = state),
            ["target", size, ref colors @ ..] => {
                let [width, height, _] = extent(size)?;
                let target = json!({"width": width, "height": height, "colors": colors});
                return keyed(target, &keys).map(|target| self.case.target = target);
            }
            ["texture", id, shape, format, size] => {
                let texture =
                    json!({"id": integer(id)?, "type": shape, "format": format, "size": extent(size)?, "data": ""});
                self.case.textures.push(Texture { data: bytes(&words()?), ..keyed(texture, &keys)? });
                return Ok(());
            }
            ["sampler", id] => return keyed(json!({"id": integer(id)?}), &keys).map(|it| self.case.samplers.push(it)),
            ["attribute", location, format] => {
                let attribute = json!({"location": integer(location)?, "format": format, "stride": 0, "data": ""});
                let attribute: Attribute = keyed(attribute, &keys)?;
                let stride = attribute.format.bytes as u16;
                self.attributes.push(Attribute { stride, data: bytes(&words()?), ..attribute });
                return Ok(());
            }
            ["cbuf", slot, offset] => self.constants(None, slot, offset, data)?,
            ["cbuf", stage, slot, offset] => self.constants(Some(stage), slot, offset, data)?,
            ["memory", address] => Step::Memory { address: integer(address)? as u64, data: bytes(&words()?) },
            ["draw", topology, count] => {
                let draw = keyed(json!({"topology": topology, "count": integer(count)?}), &keys)?;
                Step::Draw(Draw { attributes: self.attributes.clone(), ..draw })
            }
            ["expect", "memory", address] => {
                let wanted = values::list(data, None)?;
                let skip = (0..wanted.len()).filter(|&index| matches!(wanted[index], Value::Any)).collect();
                let place = keyed(json!({"address": integer(address)?, "data": ""}), &keys)?;
                Step::ExpectMemory(ExpectMemory { data: bytes(&words()?), skip, ..place })
            }
            ["expect", "texture", id] => expect_image(json!({"texture": integer(id)?}), &keys, bytes(&words()?))?,
            ["expect", "image"] => expect_image(json!({}), &keys, bytes(&words()?))?,
            ["expect", "pixels"] => {
                let target = self.case.target.as_ref().context("there is no target")?;
                let value = data.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
                let pixels = json!({"rect": [0, 0, target.width, target.height], "value": value, "tolerance": 1e-4});
                Step::ExpectPixels(keyed::<ExpectPixels>(pixels, &keys)?)
            }
            _ => bail!("there is no such directive"),
        };
        self.case.steps.push(step);
        Ok(())
    }

    fn conventions(&mut self, name: &str) -> Result<()> {
        let (compiler, conventions) = match name {
            "nvn" => ("nvn", Conventions::nvn(Stage::Compute)),
            "deko3d" => ("uam", Conventions::deko3d(Stage::Compute)),
            "mesa" => ("nak", Conventions::mesa()),
            _ => bail!("the conventions are nvn, deko3d and mesa"),
        };
        (self.case.compiler, self.case.texture_cbuf) = (compiler.into(), conventions.texture_slot);
        Ok(())
    }

    /// Writes words into a constant buffer of a stage, by default the last, and binds it.
    fn constants(&mut self, stage: Option<&str>, slot: &str, offset: &str, data: &str) -> Result<Step> {
        let assembly = self.assemblies.iter().rfind(|it| stage.is_none_or(|name| it.stage.name() == name));
        let stage = assembly.context("that stage has no program")?.stage.host();
        let at = ConstantAddress::new(integer(slot)?.try_into()?, integer(offset)?.try_into()?);
        let (first, words) = (usize::from(at.offset / 4), values::words(data, assembly)?);
        let buffer = self.constant_buffers.entry((stage, at.slot)).or_default();
        buffer.resize(buffer.len().max(first + words.len()), 0);
        buffer[first..][..words.len()].copy_from_slice(&words);
        Ok(Step::Cbuf { stage, index: at.slot, data: bytes(buffer) })
    }
}

fn expect_image(mut image: Json, keys: &[&str], data: Bytes) -> Result<Step> {
    (image["data"], image["tolerance"]) = (json!(""), json!(1e-4));
    Ok(Step::ExpectImage(ExpectImage { data, ..keyed(image, keys)? }))
}

/// Sets each `path.to.key:value`. A value that isn't JSON is a string.
fn keyed<T: DeserializeOwned>(mut object: Json, keys: &[&str]) -> Result<T> {
    for (path, value) in keys.iter().filter_map(|key| key.split_once(':')) {
        let place = path.split('.').fold(&mut object, |object, key| &mut object[key]);
        *place = serde_json::from_str(value).unwrap_or_else(|_| json!(value));
    }
    Ok(serde_json::from_value(object)?)
}

/// Reads `4`, `4x2` or `4x2x2`.
fn extent(text: &str) -> Result<[i64; 3]> {
    let mut size = [1; 3];
    size.iter_mut().zip(text.split('x')).try_for_each(|(axis, text)| integer(text).map(|length| *axis = length))?;
    Ok(size)
}
