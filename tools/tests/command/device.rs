use heaviside_recompiler::{Profile, SpirvVersion};
use heaviside_vulkan::device::{Description, DeviceOptions, Feature, OwnedDevice};

use crate::{Folder, Run, heaviside, run};

fn described(arguments: &[&str]) -> Description {
    let run = run(&[&["device", "--json"], arguments].concat());
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}: {run:#?}"))
}

#[test]
fn the_json_is_a_profile_that_changes_nothing() {
    let (folder, own) = (Folder::new(), described(&[]));
    assert!(own.traits.float64 && own.traits.address_table && own.quirks.splits_multiply_add);
    assert_eq!(described(&["--profile", &folder.write("own.json", run(&["device", "--json"]).stdout)]), own);
}

#[test]
fn each_profile_gets_a_valid_device_with_all_that_both_have() {
    let own = *OwnedDevice::new(&DeviceOptions::default()).unwrap().description();
    for name in Profile::BUILTIN_NAMES {
        let wanted = Description::builtin(name).unwrap();
        let options = DeviceOptions { narrow_to: Some(wanted), validate: true, ..DeviceOptions::default() };
        let device = OwnedDevice::new(&options).unwrap();
        assert_eq!(*device.description(), own.narrowed(&wanted), "{name}");
        assert_eq!(device.has(Feature::Float64), wanted.traits.float64, "{name}");
        assert_eq!(device.has(Feature::DemoteToHelperInvocation), wanted.traits.demote, "{name}");
        assert_eq!(device.take_messages(), [""; 0], "{name}");
    }
}

#[test]
fn a_profile_file_may_name_only_what_differs_from_vulkan_1_1() {
    let folder = Folder::new();
    let file = folder.write("small.json", "{\r\n\"traits\": {\"int64\": true}\r\n}\r\n");
    let traits = described(&["--profile", &file]).traits;
    assert_eq!((traits.spirv, traits.int64, traits.float64), (SpirvVersion::V1_3, true, false));
}

#[test]
fn quirks_can_be_overridden() {
    let quirks = described(&["--quirk", "splits_multiply_add=off", "--quirk", "wrong_float_clamp"]).quirks;
    assert!(!quirks.splits_multiply_add && quirks.wrong_float_clamp);
    let text = run(&["device", "--quirk", "wrong_float_clamp"]).stdout;
    assert!(
        text.lines().any(|line| line.contains("wrong_float_clamp") && line.ends_with("the command line")),
        "{text}"
    );
}

#[test]
fn a_wrong_call_names_its_cause() {
    let folder = Folder::new();
    run(&["device", "--profile", "voodoo"]).assert_refused(2, "nvidia, amd");
    run(&["device", "--profile", &folder.write("typo.json", r#"{"traits": {"int46": true}}"#)])
        .assert_refused(2, "int46");
    run(&["device", "--quirk", "slow"]).assert_refused(2, "splits_multiply_add");
    run(&["device", "--device", "voodoo"]).assert_refused(1, "llvmpipe");
    Run::of(heaviside(&["device"]).env("VK_ICD_FILENAMES", folder.path("none.json")))
        .assert_refused(1, "no Vulkan device");
}
