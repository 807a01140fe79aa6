//! Parsing, and what a parsed program tells.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use heaviside_recompiler::{self as rust, ConstantAddress, SliceEnvironment, Stage};

use super::conventions::Conventions;
use super::texture::{ReadConstant, TextureUse, read_constant};
use crate::arguments::{Checked, create, give, required, slice};
use crate::failure::{Outcome, Status, destroy, with};

/// Scratch memory for translating. Keep one for each thread: results never depend on what it did before.
pub struct Compiler(pub rust::Compiler);

/// A parsed guest program. It is immutable, serves every pipeline and device, and any thread may use it.
pub struct Program {
    pub parsed: rust::Program,
    textures: Vec<TextureUse>,
}

/// The guest's memory, as one program sees it. Parsing asks for nothing that control flow does not reach.
#[repr(C)]
pub struct Environment {
    /// The program, with its header unless it is for compute, as far as it is at hand in one piece. It may be null.
    pub code: *const c_void,
    /// The bytes of `code`.
    pub code_size: usize,
    /// Gives the 8 bytes at an offset that `code` does not hold, or returns false if they are not mapped. It may be null.
    pub read_code: Option<unsafe extern "C" fn(user: *mut c_void, offset: u32, word: *mut u64) -> bool>,
    /// For jump tables and literals. Without an answer, a literal is read at run time, and a jump fails. It may be null.
    pub read_constant: ReadConstant,
    /// What the callbacks get.
    pub user: *mut c_void,
    /// The habits of the guest's driver.
    pub conventions: Conventions,
    /// Where the program starts in the guest's code region, which absolute jumps count from.
    pub start_offset: u32,
}

struct Reader<'a> {
    at_hand: SliceEnvironment<'a>,
    given: &'a Environment,
}

impl Environment {
    /// # Safety
    /// Its pointers and callbacks must be as it says.
    unsafe fn reader(&self) -> Outcome<Reader<'_>> {
        Ok(Reader {
            // SAFETY: the caller vouches for it.
            at_hand: SliceEnvironment::new(unsafe { slice(self.code.cast(), self.code_size, "code") }?),
            given: self,
        })
    }
}

impl rust::Environment for Reader<'_> {
    #[inline]
    fn code(&mut self, offset: u32) -> Option<u64> {
        self.at_hand.code(offset).or_else(|| {
            let mut word = 0;
            // SAFETY: whoever made the reader vouched for the callback.
            unsafe { self.given.read_code?(self.given.user, offset, &mut word) }.then_some(word)
        })
    }

    fn constant(&mut self, address: ConstantAddress) -> Option<u32> {
        // SAFETY: as above.
        unsafe { read_constant(self.given.read_constant, self.given.user, address) }
    }

    fn conventions(&self) -> rust::Conventions {
        self.given.conventions.into()
    }

    fn start_offset(&self) -> u32 {
        self.given.start_offset
    }
}

impl From<rust::Program> for Program {
    fn from(parsed: rust::Program) -> Self {
        let textures = parsed.textures().iter().map(|it| TextureUse { handle: it.handle.into(), storage: it.storage });
        Self { textures: textures.collect(), parsed }
    }
}

/// What is known of a parsed program. Its pointers last as long as the program.
#[repr(C)]
pub struct ProgramInfo {
    /// The stage that it was parsed for.
    pub stage: Stage,
    /// The bytes from its start to the end of its last instruction: the range to watch for writes.
    pub extent: u32,
    /// Those bytes, with zeros for what was not read. Equal programs have equal words, so they make a good key.
    pub code: *const u64,
    /// The guest instructions, counting a function once for each call.
    pub instruction_count: usize,
    /// The textures and images whose facts compiling wants.
    pub textures: *const TextureUse,
    /// How many there are.
    pub texture_count: usize,
}

/// Creates a compiler.
#[unsafe(no_mangle)]
pub extern "C" fn hv_compiler_create(out: Option<&mut MaybeUninit<Option<Box<Compiler>>>>) -> Status {
    create(out, || Ok(Compiler(rust::Compiler::new())))
}

/// Destroys a compiler. What it made lives on.
#[unsafe(no_mangle)]
pub extern "C" fn hv_compiler_destroy(compiler: Option<Box<Compiler>>) {
    destroy(compiler);
}

/// Parses one guest program.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_parse(
    compiler: Option<&mut Compiler>,
    stage: MaybeUninit<Stage>,
    environment: Option<&Environment>,
    out: Option<&mut MaybeUninit<Option<Box<Program>>>>,
) -> Status {
    create(out, || {
        // SAFETY: the environment is as it says.
        Ok(required!(compiler).0.parse(stage.checked()?, &mut unsafe { required!(environment).reader() }?)?.into())
    })
}

/// Joins the two halves of a vertex program, to keep the result. `hv_compile` also takes them apart.
#[unsafe(no_mangle)]
pub extern "C" fn hv_program_combine(
    vertex_a: Option<&Program>,
    vertex_b: Option<&Program>,
    out: Option<&mut MaybeUninit<Option<Box<Program>>>>,
) -> Status {
    create(out, || Ok(rust::Program::combine(&required!(vertex_a).parsed, &required!(vertex_b).parsed)?.into()))
}

/// Tells about a program.
#[unsafe(no_mangle)]
pub extern "C" fn hv_program_info(program: Option<&Program>, out: Option<&mut MaybeUninit<ProgramInfo>>) -> Status {
    give(out, || {
        let Program { parsed, textures } = required!(program);
        Ok(ProgramInfo {
            stage: parsed.stage(),
            extent: parsed.extent(),
            code: parsed.code().as_ptr(),
            instruction_count: parsed.instruction_count(),
            textures: textures.as_ptr(),
            texture_count: textures.len(),
        })
    })
}

/// Whether the guest still holds all the code and constants that parsing read. It allocates nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hv_program_is_current(program: Option<&Program>, environment: Option<&Environment>) -> bool {
    with(program.zip(environment), |(program, it)| {
        // SAFETY: the environment is as it says.
        unsafe { it.reader() }.is_ok_and(|mut it| program.parsed.is_current(&mut it))
    })
}

/// Destroys a program.
#[unsafe(no_mangle)]
pub extern "C" fn hv_program_destroy(program: Option<Box<Program>>) {
    destroy(program);
}
