//! Profiles. Their fields go by name, so that a new trait or quirk changes no struct.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use heaviside_recompiler::{self as rust, StageSet};
use serde_json::Value;

use super::text::Bytes;
use crate::arguments::{create, give, required, text};
use crate::failure::{Failure, Outcome, Status, destroy, guard};

/// What a device can do, and what its driver gets wrong. Any number of threads may compile with one.
pub struct Profile(pub rust::Profile);

/// Creates the profile of a typical device: "nvidia", "amd", "radv", "intel", "moltenvk", "adreno", "mali" or
/// "minimal", which is Vulkan 1.1 with nothing optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_profile_create(
    name: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<Profile>>>>,
) -> Status {
    create(out, || {
        // SAFETY: it is a C string.
        let name = unsafe { text(name, "name") }?;
        let unknown =
            || Failure::argument(format_args!("{name:?} is not one of {}", rust::Profile::BUILTIN_NAMES.join(", ")));
        rust::Profile::builtin(name).map(Profile).ok_or_else(unknown)
    })
}

/// Sets a field by its path in `hv_profile_describe`, such as "traits.float64" or "traits.limits.storage_alignment".
///
/// A flag takes 0 or 1, a set of stages takes `VkShaderStageFlags`, and "traits.spirv" takes a version as a module's
/// header has it, such as 0x10500.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_profile_set(profile: Option<&mut Profile>, field: *const c_char, value: u32) -> Status {
    guard(|| {
        // SAFETY: it is a C string.
        let (profile, field) = (required!(profile), unsafe { text(field, "field") }?);
        let mut fields = json(serde_json::to_value(profile.0))?;
        let place = fields.pointer_mut(&format!("/{}", field.replace('.', "/")));
        let place = place.filter(|place| !place.is_object());
        let place = place.ok_or_else(|| Failure::argument(format_args!("a profile has no field {field:?}")))?;
        *place = match place {
            Value::Bool(_) => (value != 0).into(),
            Value::Number(_) => value.into(),
            _ if field == "traits.spirv" => format!("{}.{}", value >> 16, value >> 8 & 0xff).into(),
            _ => json(serde_json::to_value(StageSet::from_bits_truncate(value)))?,
        };
        let changed: rust::Profile = json(serde_json::from_value(fields))?;
        if !changed.traits.limits.storage_alignment.is_power_of_two() {
            return Err(Failure::argument(format_args!("a storage alignment of {value} is not a power of two")));
        }
        profile.0 = changed;
        Ok(())
    })
}

/// Gives all fields as JSON.
#[unsafe(no_mangle)]
pub extern "C" fn hv_profile_describe(profile: Option<&Profile>, out: Option<&mut MaybeUninit<Bytes>>) -> Status {
    give(out, || Ok(Bytes::new(json(serde_json::to_vec_pretty(&required!(profile).0))?)))
}

/// Destroys a profile.
#[unsafe(no_mangle)]
pub extern "C" fn hv_profile_destroy(profile: Option<Box<Profile>>) {
    destroy(profile);
}

fn json<T>(result: serde_json::Result<T>) -> Outcome<T> {
    result.map_err(Failure::argument)
}
