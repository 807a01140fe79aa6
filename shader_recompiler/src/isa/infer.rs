//! What a program's instructions give away of its stage, header and launch, for code that comes without them.
//!
//! Each function takes the code alone, from its first scheduling word, and reads it up to its closing self-branch.

use super::{Field, Instruction, Opcode, RZ};
use crate::attribute::{COLOR, GENERIC, TESS_COORD};
use crate::header::fields::{self, Map};
use crate::{Header, Interpolation, Launch, OutputTopology, Stage, limits};

const INVOCATION_ID: u32 = 0x11;
const THREAD_ID: u32 = 0x20;
const LAST_GROUP_ID: u32 = 0x28;

/// The memory that is assumed when the code adds a register to an address.
const INDEXED_LOCAL_BYTES: u32 = 1 << 10;
const INDEXED_SHARED_BYTES: u32 = 16 << 10;

/// The bytes of `code` up to the end of the branch to itself that compilers close a program with.
pub fn end_marker(code: &[u8]) -> Option<usize> {
    const SELF_BRANCHES: [u64; 2] = [0xe240_0fff_ff87_000f, 0xe240_0fff_ff07_000f];
    let (words, _) = code.as_chunks();
    let is_marker = |(index, word): (usize, &[u8; 8])| {
        // The second form aims 8 bytes back, which is itself only where a scheduling word lies there.
        SELF_BRANCHES[..if index % 4 == 1 { 2 } else { 1 }].contains(&u64::from_le_bytes(*word))
    };
    words.iter().enumerate().position(is_marker).map(|index| index * 8 + 8)
}

fn instructions(code: &[u8]) -> impl Iterator<Item = Instruction> + Clone {
    let (words, _) = code[..end_marker(code).map_or(code.len(), |end| end - 8)].as_chunks();
    words.chunks(4).flat_map(|group| &group[1..]).filter_map(|word| Instruction::decode(u64::from_le_bytes(*word)))
}

/// The likeliest stage of some code.
pub fn infer_stage(code: &[u8]) -> Stage {
    use Opcode::*;
    let all = instructions(code);
    let any = |test: fn(Instruction) -> bool| all.clone().any(test);
    if any(|it| matches!(it.opcode(), Ipa | Kil | Pixld)) {
        Stage::Fragment
    } else if any(|it| it.opcode() == Out) {
        Stage::Geometry
    } else if any(|it| it.opcode() == Ast && it.flag(Field::Patch))
        || any(|it| it.opcode() == Ast) && any(|it| system_register(it) == Some(INVOCATION_ID))
    {
        Stage::TessControl
    } else if any(|it| it.opcode() == Isberd)
        || any(|it| it.opcode() == Ald && (it.flag(Field::Patch) || it.get(Field::Offset) & !4 == TESS_COORD))
    {
        Stage::TessEval
    } else if any(|it| matches!(it.opcode(), Ald | Ast)) {
        Stage::Vertex
    } else if any(|it| stores_globally(it) || matches!(it.opcode(), Lds | Sts | Atoms | Bar))
        || any(|it| matches!(system_register(it), Some(THREAD_ID..=LAST_GROUP_ID)))
    {
        Stage::Compute
    } else {
        // Only a fragment program has results without storing them.
        Stage::Fragment
    }
}

/// A header that declares what the code of a graphics stage reads and writes.
///
/// A fragment program gets one colour target, a tessellation control program 3 vertices, and a geometry program one
/// invocation that emits triangle strips.
pub fn infer_header(stage: Stage, code: &[u8]) -> Header {
    use Opcode::*;
    let mut header = Header::default();
    fields::KIND.set(&mut header, if stage == Stage::Fragment { 2 } else { 1 });
    fields::VERSION.set(&mut header, 3);
    fields::STAGE.set(&mut header, stage.host() as u32);
    fields::SASS_VERSION.set(&mut header, 3);

    let all = instructions(code);
    let has_al2p = all.clone().any(|it| it.opcode() == Al2p);
    for instruction in all.clone() {
        match instruction.opcode() {
            Ald | Ast | Al2p | Ipa => declare_attributes(&mut header, stage, instruction, has_al2p),
            Kil => fields::KILLS.set(&mut header, 1),
            Dadd | Dmul | Dfma | Dmnmx | Dset | Dsetp => fields::DOUBLES.set(&mut header, 1),
            Ldl | Stl | Ldg | Ld | Suld => fields::LOAD_OR_STORE.set(&mut header, 1),
            _ if stores_globally(instruction) => {
                fields::GLOBAL_STORE.set(&mut header, 1);
                fields::LOAD_OR_STORE.set(&mut header, 1);
            }
            _ => {}
        }
    }
    fields::LOCAL_BYTES.set(&mut header, memory_bytes(code, &[Ldl, Stl], INDEXED_LOCAL_BYTES));
    match stage {
        Stage::TessControl => fields::THREADS.set(&mut header, 3),
        Stage::Geometry => {
            let emits = all.clone().filter(|it| it.opcode() == Out && it.get(Field::Mode) & 1 != 0).count() as u32;
            let repeats = |it: Instruction| {
                matches!(it.opcode(), Cal | Jcal | Cont | Jmp) || it.target_field().is_some_and(|target| target.0 < 0)
            };
            // Every Vulkan device allows this many vertices and words.
            let most = (1024 / header.outputs().iter().count().max(4)) as u32;
            let vertices = if all.clone().any(repeats) { most } else { emits.clamp(1, limits::GEOMETRY_VERTICES) };
            fields::MAX_OUTPUT_VERTICES.set(&mut header, vertices);
            fields::OUTPUT_TOPOLOGY.set(&mut header, fields::TOPOLOGIES[OutputTopology::TriangleStrip as usize].0);
            fields::THREADS.set(&mut header, 1);
            fields::STREAM_MASK.set(&mut header, 1);
        }
        Stage::Fragment => {
            for word in divided_inputs(code).into_iter().filter_map(|address| Map::Inputs.field(stage, address)) {
                fields::declare(&mut header, word, Interpolation::Perspective);
            }
            fields::MULTIPLE_TARGETS.set(&mut header, 1);
            fields::COLOR_MASK.set(&mut header, 0xf);
        }
        _ => {}
    }
    header
}

fn declare_attributes(header: &mut Header, stage: Stage, instruction: Instruction, has_al2p: bool) {
    let (opcode, first) = (instruction.opcode(), instruction.get(Field::Offset) & !3);
    let indexed = instruction.get(Field::A) != RZ && (opcode != Opcode::Ipa || instruction.flag(Field::Indirect));
    let end = first + (instruction.get(Field::Size) + 1) * 4;
    if instruction.flag(Field::Patch) {
        if opcode == Opcode::Ast {
            let words = if indexed { 128 } else { end / 4 };
            fields::PATCH_WORDS.set(header, words.max(header.patch_words()).max(6));
        }
        return;
    }
    let words = match indexed {
        // AL2P made the address, and has declared it.
        true if first == 0 && has_al2p && opcode != Opcode::Al2p => return,
        true if first == 0 => GENERIC..COLOR,
        true if (GENERIC..COLOR).contains(&first) => first..COLOR,
        _ => first..end,
    };
    // A tessellation evaluation program reads its coordinate as an output.
    let is_output = opcode == Opcode::Ast || instruction.flag(Field::Output);
    let map = if is_output && first & !4 != TESS_COORD { Map::Outputs } else { Map::Inputs };
    let mode = match (opcode, instruction.get(Field::Mode)) {
        (Opcode::Ipa, 0) => Interpolation::Linear,
        (Opcode::Ipa, 2) => Interpolation::Flat,
        _ => Interpolation::Perspective,
    };
    for word in words.step_by(4).filter_map(|address| map.field(stage, address)) {
        fields::declare(header, word, mode);
    }
}

/// The inputs that IPA.PASS reads and the program then divides, or divides by: it corrects their perspective itself.
fn divided_inputs(code: &[u8]) -> Vec<u32> {
    #[derive(Clone, Copy, PartialEq)]
    enum Holds {
        Input(u32),
        Reciprocal,
        Other,
    }
    const RCP: u32 = 4;
    let mut registers = [Holds::Other; 256];
    let mut divided = Vec::new();
    for it in instructions(code).filter(|it| it.has(Field::Dest)) {
        let factors: Vec<Holds> = it.source_registers().take(2).map(|number| registers[number as usize]).collect();
        let result = match (it.opcode(), it.get(Field::Mode)) {
            (Opcode::Ipa, 0) if !it.flag(Field::Indirect) => Holds::Input(it.get(Field::Offset) & !3),
            (Opcode::Mufu, RCP) => Holds::Reciprocal,
            _ => Holds::Other,
        };
        if result == Holds::Reciprocal || it.opcode() == Opcode::Fmul && factors.contains(&Holds::Reciprocal) {
            divided.extend(
                factors.iter().filter_map(|it| if let Holds::Input(address) = *it { Some(address) } else { None }),
            );
        }
        registers[it.get(Field::Dest) as usize] = result;
    }
    divided
}

/// How many colour targets a fragment program seems to write: at least 1.
///
/// Each target takes four registers from R0 up, so a group of four with a result that nothing reads is one.
pub fn infer_color_targets(code: &[u8]) -> u32 {
    use Opcode::*;
    let span = |first: u32, count: u32| ((1u64 << count) - 1).checked_shl(first).unwrap_or(0);
    let mut unread = 0;
    for it in instructions(code) {
        let width = match it.opcode() {
            Tex | Tld | Tld4 | Txd | Tmml | Txq | Suld | Sust | Suatom | Sured | Stl | Stg | St | Atom | Red => 4,
            Texs | Tlds | Tld4s | Ldg | Ld | Dadd | Dmul | Dfma | Dmnmx | Dset | Dsetp => 2,
            _ => 1,
        };
        let is_store = matches!(it.opcode(), Stl | Stg | St | Sust);
        for register in it.source_registers().chain(is_store.then(|| it.get(Field::Dest))) {
            unread &= !span(register, width);
        }
        for field in [Field::Dest, Field::Dest2].into_iter().filter(|&field| it.has(field) && !is_store) {
            unread |= span(it.get(field), 1);
        }
    }
    1 + (1..8).take_while(|target| (unread >> (target * 4) & 0xf_u64).count_ones() >= 2).count() as u32
}

/// A launch that suits a compute program: 64 threads along the axes whose ids it reads, and the memory that it names.
pub fn infer_launch(code: &[u8]) -> Launch {
    use Opcode::*;
    let axes = instructions(code).filter_map(system_register).filter(|id| (THREAD_ID..=THREAD_ID + 3).contains(id));
    let local_size = match axes.map(|id| id - THREAD_ID).max() {
        Some(3) => [4, 4, 4],
        Some(2) => [8, 8, 1],
        Some(_) => [64, 1, 1],
        None => [1, 1, 1],
    };
    let shared_bytes = memory_bytes(code, &[Lds, Sts, Atoms], INDEXED_SHARED_BYTES);
    Launch { local_size, shared_bytes, local_bytes: memory_bytes(code, &[Ldl, Stl], INDEXED_LOCAL_BYTES) }
}

/// The bytes of one memory that some instructions reach.
fn memory_bytes(code: &[u8], opcodes: &[Opcode], indexed_bytes: u32) -> u32 {
    let reach = |it: Instruction| {
        let offset = it.get_signed(Field::Offset).max(0) as u32 * if it.opcode() == Opcode::Atoms { 4 } else { 1 };
        let end = (offset + 1).next_multiple_of(16);
        if it.get(Field::A) == RZ { end } else { (end * 2).next_power_of_two().max(indexed_bytes).min(48 << 10) }
    };
    instructions(code).filter(|it| opcodes.contains(&it.opcode())).map(reach).max().unwrap_or(0)
}

fn system_register(instruction: Instruction) -> Option<u32> {
    (instruction.opcode() == Opcode::S2r).then(|| instruction.get(Field::Number))
}

fn stores_globally(instruction: Instruction) -> bool {
    use Opcode::*;
    matches!(instruction.opcode(), Stg | St | Atom | Red | Sust | Suatom | Sured)
}

impl Instruction {
    /// The first register of each source.
    fn source_registers(self) -> impl Iterator<Item = u32> {
        use super::Source;
        use super::encoding::Part;
        let named = [Field::A, Field::B, Field::C].into_iter().filter(move |&field| self.has(field));
        let formed = self.encoding.definition.parts.iter().filter_map(move |part| match part {
            Part::SourceB => Some(self.source_b()),
            Part::SourceC => Some(self.source_c()),
            _ => None,
        });
        let formed =
            formed.filter_map(|source| if let Source::Register(number) = source { Some(number) } else { None });
        named.map(move |field| self.get(field)).chain(formed)
    }
}
