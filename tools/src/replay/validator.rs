//! Runs `spirv-val`.

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use heaviside_recompiler::{SpirvVersion, Traits};
use parking_lot::Mutex;

use crate::spirv::to_bytes;

const PROGRAM: &str = "spirv-val";
const MISSING: &str = "cannot run spirv-val; is SPIRV-Tools installed and on the PATH?";

/// Checks modules against the oldest Vulkan that takes a device's version of SPIR-V.
pub struct Validator {
    environment: &'static str,
    variable_offsets: bool,
    /// The hashes of the modules that have passed: many cases share their vertex program.
    valid: Mutex<HashSet<u128>>,
}

impl Validator {
    /// Fails if `spirv-val` is not on the `PATH`.
    pub fn new(traits: &Traits) -> Result<Self> {
        Command::new(PROGRAM).arg("--version").output().context(MISSING)?;
        let environment = match traits.spirv {
            SpirvVersion::V1_3 => "vulkan1.1",
            SpirvVersion::V1_4 => "vulkan1.1spv1.4",
            SpirvVersion::V1_5 => "vulkan1.2",
            SpirvVersion::V1_6 => "vulkan1.3",
        };
        Ok(Self { environment, variable_offsets: traits.variable_offsets, valid: Mutex::default() })
    }

    /// Fails with the validator's message, if it has any.
    pub fn check(&self, spirv: &[u32]) -> Result<()> {
        let bytes = to_bytes(spirv);
        let hash = xxhash_rust::xxh3::xxh3_128(&bytes);
        if self.valid.lock().contains(&hash) {
            return Ok(());
        }
        let mut command = Command::new(PROGRAM);
        command.args(self.variable_offsets.then_some("--allow-offset-texture-operand"));
        command.args(["--target-env", self.environment, "-"]);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().context(MISSING)?;
        // It reads all of its input before it writes.
        let sent = child.stdin.take().map_or(Ok(()), |mut input| input.write_all(&bytes));
        let output = child.wait_with_output()?;
        let message = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim().to_owned();
        ensure!(message.is_empty(), "{message}");
        ensure!(output.status.success(), "spirv-val ended with {}", output.status);
        sent?;
        self.valid.lock().insert(hash);
        Ok(())
    }
}
