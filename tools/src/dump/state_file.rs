//! The `--state` file: fields of `ShaderState`, and the facts of textures.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use heaviside_recompiler::{ConstantAddress, ShaderState, Stage, TextureFacts};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::formats::{Pipeline, TextureKey};
use crate::text::read_text;

#[derive(Clone, Debug)]
pub(super) struct StateFile {
    fields: Map<String, Value>,
    textures: Vec<Texture>,
}

/// The facts of the texture whose handle is at `c[slot][offset]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Texture {
    /// Every stage, if it is left out.
    stage: Option<Stage>,
    /// The texture constant buffer, if it is left out.
    slot: Option<u8>,
    offset: u16,
    facts: TextureFacts,
}

impl StateFile {
    pub fn read(path: &str) -> Result<Self, String> {
        let read = || {
            let mut fields: Map<_, _> = serde_json::from_str(&read_text(Path::new(path))?)?;
            let textures = fields.remove("textures").map(serde_json::from_value).transpose().context("textures")?;
            let file = Self { fields, textures: textures.unwrap_or_default() };
            // One field at a time, since the parser's own message names none.
            for (name, value) in &file.fields {
                let field = Map::from_iter([(name.clone(), value.clone())]);
                overlaid(&ShaderState::default(), &field).with_context(|| name.clone())?;
            }
            anyhow::Ok(file)
        };
        read().map_err(|error| format!("{error:#}"))
    }

    pub fn apply(&self, pipeline: &mut Pipeline) -> Result<()> {
        pipeline.state = overlaid(&pipeline.state, &self.fields)?;
        pipeline.notes.retain(|note| note != Pipeline::NO_STATE);
        for program in &mut pipeline.programs {
            let own =
                self.textures.iter().filter(|texture| texture.stage.is_none_or(|it| it.host() == program.stage.host()));
            let place =
                |it: &Texture| ConstantAddress::new(it.slot.unwrap_or(program.conventions.texture_slot), it.offset);
            program.textures.extend(own.map(|texture| (TextureKey::Location(place(texture)), texture.facts)));
        }
        Ok(())
    }
}

fn overlaid(state: &ShaderState, fields: &Map<String, Value>) -> Result<ShaderState> {
    let mut value = serde_json::to_value(state)?;
    for (name, given) in fields {
        match (value.get_mut(name), given) {
            (None, _) => bail!("there is no such field"),
            (Some(Value::Object(old)), Value::Object(given)) => old.extend(given.clone()),
            // These have a fixed length, and a file may stop early.
            (Some(Value::Array(old)), Value::Array(given)) if name == "attributes" || name == "targets" => {
                ensure!(given.len() <= old.len(), "there are more than {} of them", old.len());
                old[..given.len()].clone_from_slice(given);
            }
            (Some(old), _) => old.clone_from(given),
        }
    }
    Ok(serde_json::from_value(value)?)
}
