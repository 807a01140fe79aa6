//! The sizes past which a program is refused. Each is far above what games ship.

use crate::ErrorKind;

/// One limit.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// What is counted.
    pub what: &'static str,
    /// The most that is accepted.
    pub most: u32,
}

impl Limit {
    #[inline]
    pub(crate) fn check(self, count: usize) -> Result<(), ErrorKind> {
        if count > self.most as usize {
            Err(ErrorKind::LimitExceeded { what: self.what, limit: self.most })
        } else {
            Ok(())
        }
    }
}

/// How far from its start a program's code may reach.
pub const CODE_BYTES: Limit = Limit { what: "bytes of code", most: 8 << 20 };
/// The instructions of a program, counting a function once for each call.
pub const INSTRUCTIONS: Limit = Limit { what: "instructions once calls are expanded", most: 1 << 20 };
/// The basic blocks of a program, counted likewise.
pub const BLOCKS: Limit = Limit { what: "basic blocks", most: 1 << 18 };
/// The depth of the control stack.
pub const STACK_DEPTH: Limit = Limit { what: "entries on the control stack", most: 1024 };
/// How deeply calls may nest in a program that is too large to inline them in.
pub const CALL_DEPTH: Limit = Limit { what: "nested calls", most: 48 };
/// How deeply loops may nest. Branches have no such limit.
pub const LOOP_DEPTH: Limit = Limit { what: "nested loops", most: 256 };
/// The entries of one jump table.
pub const JUMP_TABLE: Limit = Limit { what: "entries in a jump table", most: 4096 };
/// The entries of all jump tables together.
pub const JUMP_TABLES: Limit = Limit { what: "jump table entries in all", most: 1 << 18 };
/// The targets of one switch, which is SPIR-V's own limit. A shared function has one for each place that it returns to.
pub const SWITCH_CASES: Limit = Limit { what: "targets of one switch or return", most: 16_383 };
/// The ways out of one loop, and those back to its start: the most that one SPIR-V phi can tell apart.
pub const LOOP_EDGES: Limit = Limit { what: "ways out of one loop, or back to its start", most: 32_766 };
/// The size of the IR.
pub const VALUES: Limit = Limit { what: "IR values", most: 3 << 20 };
/// The ids of a module: SPIR-V's own limit.
pub const IDS: Limit = Limit { what: "SPIR-V ids", most: 0x3f_ffff };
/// The distinct texture and image handles, and the distinct storage buffers, of a program.
pub const RESOURCES: Limit = Limit { what: "textures or storage buffers", most: 512 };
/// The local memory of a thread: the hardware's own limit.
pub const LOCAL_BYTES: Limit = Limit { what: "bytes of local memory", most: 512 << 10 };
/// The threads of a workgroup: the hardware's own limit.
pub(crate) const WORKGROUP_THREADS: u32 = 1024;
/// Likewise, the threads along its z axis.
pub(crate) const WORKGROUP_DEPTH: u32 = 64;
/// Likewise, the invocations of a geometry program, and the vertices that each emits.
pub(crate) const GEOMETRY_INVOCATIONS: u32 = 32;
pub(crate) const GEOMETRY_VERTICES: u32 = 1024;
