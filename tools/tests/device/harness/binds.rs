//! Short descriptions of what modules ask for, which text tests compare.

use anyhow::{Error, Result};
use heaviside_recompiler::{CompiledStage, Handle, HandleTerm, Resource, TextureType};
use heaviside_testkit::module::Module;

use super::snippet::TABLE_SLOT;

/// The resources other than constant buffers and a snippet's own table, sorted.
pub fn resources(modules: &[CompiledStage]) -> Vec<String> {
    let word = |present: bool, word: &'static str| if present { word } else { "" };
    let descriptors = modules.iter().flat_map(|module| &module.reflection.descriptors);
    let described = descriptors.filter_map(|descriptor| match descriptor.resource {
        Resource::ConstantBuffer { .. } | Resource::ConstantPack { .. } | Resource::Prepass(_) => None,
        Resource::StorageBuffer { address, .. } if address.slot == TABLE_SLOT => None,
        Resource::StorageBuffer { address, sized, written } => {
            Some(format!("storage {address}{}{}", word(sized, " sized"), word(written, " written")))
        }
        Resource::Texture { handle, .. } => Some(format!("texture {}", recipe(&handle))),
        Resource::Image { handle, written, view, .. } => {
            let format = view.format.filter(|_| view.shape == TextureType::Buffer).map(|it| format!(" {it:?}"));
            Some(format!("image {}{}{}", recipe(&handle), format.unwrap_or_default(), word(written, " written")))
        }
        Resource::TexturePool(_) => Some("texture pool".into()),
        Resource::SamplerPool => Some("sampler pool".into()),
        Resource::AddressTable => Some("address table".into()),
    });
    let mut described: Vec<String> = described.collect();
    described.sort();
    described
}

fn recipe(handle: &Handle) -> String {
    let term = |&HandleTerm { word, mask, shift }: &HandleTerm| {
        let mask = if mask == u32::MAX { String::new() } else { format!("&{mask:#x}") };
        if shift == 0 { format!("{word}{mask}") } else { format!("{word}{mask}<<{shift}") }
    };
    let mut parts: Vec<String> = handle.terms.iter().flatten().map(term).collect();
    parts.sort();
    parts.extend((handle.constant != 0).then(|| format!("{:#x}", handle.constant)));
    let array = if handle.count > 1 { format!(" x{} by {}", handle.count, handle.stride) } else { String::new() };
    parts.join("|") + &array
}

/// The operations whose results are decorated `NonUniform`, and then the kinds of array that may be indexed so.
pub fn non_uniform(modules: &[CompiledStage]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for stage in modules {
        let module = Module::parse(&stage.spirv).map_err(Error::msg)?;
        names.extend(module.non_uniform().iter().map(|op| format!("{op:?}")));
        let capabilities = module.capabilities().map(|capability| format!("{capability:?}"));
        names.extend(capabilities.filter_map(|name| name.strip_suffix("NonUniformIndexing").map(Into::into)));
    }
    Ok(names)
}
