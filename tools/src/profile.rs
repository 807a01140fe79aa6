//! The `--profile` argument.

use std::path::Path;

use heaviside_recompiler::Profile;
use heaviside_vulkan::device::Description;

use crate::text::read_text;

/// A device to translate for.
#[derive(Clone, Copy, Debug, Default, clap::Args, serde::Serialize, serde::Deserialize)]
pub struct ProfileArg {
    /// A file from `heaviside device --json`, or one of nvidia, amd, radv, intel, moltenvk, adreno, mali, minimal
    #[arg(long = "profile", value_name = "P", value_parser = parse)]
    pub description: Option<Description>,
}

impl ProfileArg {
    /// The profile for a command that has no device: `nvidia`, unless another was given.
    pub fn without_device(&self) -> Profile {
        self.or_default().profile()
    }

    pub(crate) fn or_default(&self) -> Description {
        self.description.or_else(|| Description::builtin("nvidia")).unwrap_or_default()
    }
}

/// Reads a built-in name, or else the JSON file at that path.
pub fn parse(argument: &str) -> Result<Description, String> {
    if let Some(description) = Description::builtin(argument) {
        return Ok(description);
    }
    if !Path::new(argument).exists() {
        return Err(format!("it is neither a file nor one of {}", Profile::BUILTIN_NAMES.join(", ")));
    }
    let text = read_text(Path::new(argument)).map_err(|error| format!("{error:#}"))?;
    let description: Description =
        serde_json::from_str(&text).map_err(|error| format!("it is not a profile: {error}"))?;
    let alignment = description.traits.limits.storage_alignment;
    if !alignment.is_power_of_two() {
        return Err(format!("its storage_alignment, {alignment}, is not a power of two"));
    }
    Ok(description)
}
