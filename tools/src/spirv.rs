//! Looks at SPIR-V modules: as text, and through `spirv-cross`.

use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use rspirv::binary::{Consumer, Disassemble, ParseAction};
use rspirv::dr::{Instruction, Loader, ModuleHeader};

/// A module as the bytes of its file.
pub fn to_bytes(module: &[u32]) -> Vec<u8> {
    module.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A module's text.
pub fn disassemble(module: &[u32]) -> Result<String> {
    let mut loader = ModeIdLoader { loader: Loader::new(), modes: Vec::new() };
    rspirv::binary::parse_words(module, &mut loader).map_err(|error| anyhow!("the module is malformed: {error}"))?;
    let generator = module[2];
    let mut module = loader.loader.module();
    // The loader would name itself as the generator.
    module.header.iter_mut().for_each(|header| header.generator = generator);
    module.execution_modes.extend(loader.modes);
    Ok(module.disassemble() + "\n")
}

/// Holds `OpExecutionModeId` back from rspirv's loader, which has no place for it.
struct ModeIdLoader {
    loader: Loader,
    modes: Vec<Instruction>,
}

impl Consumer for ModeIdLoader {
    fn initialize(&mut self) -> ParseAction {
        self.loader.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.loader.finalize()
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.loader.consume_header(header)
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        if instruction.class.opcode != rspirv::spirv::Op::ExecutionModeId {
            return self.loader.consume_instruction(instruction);
        }
        self.modes.push(instruction);
        ParseAction::Continue
    }
}

/// The instructions in the bytes of a module, or `None` if they are not one.
pub fn instruction_count(bytes: &[u8]) -> Option<usize> {
    const HEADER_WORDS: usize = 5;
    let (words, []) = bytes.as_chunks() else { return None };
    let word = |index: usize| words.get(index).copied().map(u32::from_le_bytes);
    let (mut index, mut count) = (HEADER_WORDS, 0);
    while let Some(length @ 1..) = word(index).map(|first| first as usize >> 16) {
        (index, count) = (index + length, count + 1);
    }
    (word(0) == Some(rspirv::spirv::MAGIC_NUMBER) && index == words.len()).then_some(count)
}

const CROSS: &str = "spirv-cross";
const MISSING: &str = "cannot run spirv-cross; is SPIRV-Cross installed and on the PATH?";

/// Fails unless `spirv-cross` is on the `PATH`.
pub fn check_cross() -> Result<()> {
    Command::new(CROSS).arg("--help").output().map(drop).context(MISSING)
}

/// A module as Vulkan GLSL.
pub fn to_glsl(module: &[u32]) -> Result<String> {
    cross(&["--vulkan-semantics", "--version", "460"], module)
}

/// A module as Metal's shading language.
pub fn to_msl(module: &[u32]) -> Result<String> {
    cross(&["--msl", "--msl-version", "30000"], module)
}

fn cross(arguments: &[&str], module: &[u32]) -> Result<String> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&to_bytes(module))?;
    let output = Command::new(CROSS).args(arguments).arg(file.path()).output().context(MISSING)?;
    ensure!(output.status.success(), "{CROSS}: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
