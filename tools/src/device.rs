//! `heaviside device`, and the arguments of every command that opens one.

use std::io::{self, Write};

use anyhow::{Result, bail};
use ash::vk;
use heaviside_recompiler::Profile;
use heaviside_vulkan::device::{Description, Device, DeviceOptions, OwnedDevice, QuirkReport};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Outcome;
use crate::profile::ProfileArg;

/// The device that a command opens.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
pub struct DeviceArgs {
    /// The device to narrow it to.
    #[command(flatten)]
    pub profile: ProfileArg,
    /// Use the Vulkan device that has this in its name
    #[arg(long = "device", value_name = "NAME")]
    pub name: Option<String>,
    /// Turn a quirk on, or with NAME=off, off
    #[arg(long = "quirk", value_name = "NAME[=off]", value_parser = parse_quirk)]
    pub quirks: Vec<(String, bool)>,
}

impl DeviceArgs {
    /// Creates the device.
    pub fn open(&self, validate: bool) -> Result<OwnedDevice> {
        let options = DeviceOptions { name: self.name.clone(), narrow_to: self.profile.description, validate };
        let mut device = OwnedDevice::new(&options)?;
        for (name, present) in &self.quirks {
            device.device_mut().set_quirk(name, *present)?;
        }
        Ok(device)
    }

    /// The profile for a run that opens no device.
    pub fn without_device(&self) -> Result<Profile> {
        let mut description = self.profile.or_default();
        self.quirks.iter().try_for_each(|(name, present)| description.set_quirk(name, *present))?;
        Ok(description.profile())
    }
}

fn parse_quirk(argument: &str) -> Result<(String, bool)> {
    let argument = argument.to_ascii_lowercase();
    let (name, present) = match argument.split_once('=') {
        None => (argument.as_str(), true),
        Some((name, "on")) => (name, true),
        Some((name, "off")) => (name, false),
        Some((_, value)) => bail!("`{value}` is neither `on` nor `off`"),
    };
    if !Description::QUIRK_NAMES.contains(&name) {
        bail!("the quirks are {}", Description::QUIRK_NAMES.join(", "));
    }
    Ok((name.to_owned(), present))
}

/// The arguments of `heaviside device`.
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    device: DeviceArgs,
    /// Print JSON, which --profile can read
    #[arg(long)]
    json: bool,
}

/// Prints the device's traits and quirks.
pub fn run(args: &Args) -> Result<Outcome> {
    let device = args.device.open(false)?;
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(device.description())?)?;
    } else {
        print(&mut out, &device)?;
    }
    Ok(Outcome::Success)
}

fn print(out: &mut impl Write, device: &Device) -> Result<()> {
    let properties = device.properties();
    let [major, minor, patch] = properties.unpacked_driver_version();
    writeln!(out, "{}", properties.name)?;
    writeln!(out, "Driver {:?} {major}.{minor}.{patch}: {}", properties.driver_id, properties.driver_info)?;
    writeln!(out, "Used as Vulkan 1.{}", vk::api_version_minor(properties.api_version))?;

    let description = serde_json::to_value(device.description())?;
    writeln!(out, "\nTraits")?;
    for part in ["traits", "backend_traits"] {
        print_fields(out, "", &description[part])?;
    }
    writeln!(out, "\nQuirks")?;
    let is_present = |name: &str| description["quirks"][name] == true || description["backend_quirks"][name] == true;
    for &name in Description::QUIRK_NAMES.iter().filter(|name| is_present(name)) {
        let report = QuirkReport::matching(properties).find(|report| report.quirk == name);
        writeln!(out, "  {name:40}source: {}", report.map_or("the command line", |report| report.source))?;
    }
    Ok(())
}

fn print_fields(out: &mut impl Write, path: &str, value: &Value) -> io::Result<()> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .try_for_each(|(name, field)| print_fields(out, format!("{path}.{name}").trim_start_matches('.'), field)),
        Value::Bool(present) => writeln!(out, "  {path:40}{}", if *present { "yes" } else { "no" }),
        Value::String(text) => writeln!(out, "  {path:40}{}", if text.is_empty() { "none" } else { text }),
        other => writeln!(out, "  {path:40}{other}"),
    }
}
