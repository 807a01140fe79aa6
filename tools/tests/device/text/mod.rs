//! One test for each file of this folder.

use crate::harness::run_file;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/device/text");

macro_rules! files {
    ($($name:ident)+) => {
        $(#[test]
        fn $name() {
            run_file(stringify!($name), &std::fs::read_to_string(format!("{FOLDER}/{}.test", stringify!($name))).unwrap());
        })+

        #[test]
        fn every_file_is_listed() {
            for entry in std::fs::read_dir(FOLDER).unwrap() {
                let name = entry.unwrap().file_name().into_string().unwrap();
                assert!(["mod.rs", $(concat!(stringify!($name), ".test")),+].contains(&name.as_str()), "{name}");
            }
        }
    };
}

files! {
    addresses bits constants convert float flow graphics handles integer lowerings memory surfaces textures video warps
}

#[test]
fn a_wrong_expectation_fails() {
    for wrong in [
        "input R0 = 1 2\n  IADD R1, R0, 1\nexpect R1 = 2 4",
        ".stage fragment\n  MOV32I R0, 1.0\n  EXIT\nexpect pixels = 2",
        "  NOP\nexpect error unknown",
        "  NOP\nexpect binds address table",
        "  NOP",
    ] {
        assert!(std::panic::catch_unwind(|| run_file("", &format!("test wrong\n{wrong}"))).is_err(), "{wrong}");
    }
}
