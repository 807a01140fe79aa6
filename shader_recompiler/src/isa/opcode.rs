//! What instructions do, apart from how they are encoded.

/// An operation. Mnemonics that differ only in their encoding, such as FADD and FADD32I, share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the mnemonics")]
#[rustfmt::skip]
pub enum Opcode {
    // Floats.
    Fadd, Fmul, Ffma, Fmnmx, Fcmp, Fset, Fsetp, Fswzadd, Fchk, Mufu, Rro,
    // Doubles and halves.
    Dadd, Dmul, Dfma, Dmnmx, Dset, Dsetp, Hadd2, Hmul2, Hfma2, Hset2, Hsetp2,
    // Conversions.
    F2f, F2i, I2f, I2i,
    // Integers.
    Iadd, Iadd3, Iscadd, Lea, Imul, Imad, Imadsp, Xmad, Idp, Imnmx, Icmp, Iset, Isetp,
    // Bits.
    Lop, Lop3, Shl, Shr, Shf, Bfe, Bfi, Flo, Popc, Prmt,
    // Video.
    Vadd, Vabsdiff, Vabsdiff4, Vmad, Vmnmx, Vset, Vsetp, Vshl, Vshr,
    // Moves and predicates.
    Mov, Sel, Pset, Psetp, Cset, Csetp, P2r, R2p, S2r, Lepc,
    // Memory.
    Ldc, Ldl, Stl, Lds, Sts, Ldg, Stg, Ld, St, Atom, Atoms, Red, Membar,
    // Attributes.
    Ald, Ast, Al2p, Ipa, Isberd, Out, Pixld,
    // Textures and surfaces.
    Tex, Texs, Tld, Tlds, Tld4, Tld4s, Txd, Tmml, Txq, Txa, Suld, Sust, Suatom, Sured,
    // Warps.
    Vote, Shfl, Bar, B2r, R2b, Sam, Ram,
    // Control flow.
    Bra, Brx, Jmp, Jmx, Cal, Jcal, Ret, Pret, Ssy, Sync, Pbk, Brk, Pcnt, Cont, Plongjmp, Longjmp, Pexit, Exit, Kil,
    // Hints and the machine itself.
    Nop, Depbar, Cctl, Cctll, Cctlt, Ide, Stp, VoteVtg, Bpt, Rtt, Getcrsptr, Setcrsptr, Getlmembase, Setlmembase,
}

/// How faithfully an operation is translated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// It gives the console's results.
    Exact,
    /// It only steers caches or scheduling, and nothing is emitted for it.
    NoEffect,
    /// It differs from the console as described.
    Approximate(&'static str),
    /// What it names has no meaning in Vulkan, and it is an error.
    Refused(&'static str),
}

impl Opcode {
    /// How faithfully it is translated.
    pub const fn support(self) -> Support {
        use Opcode::*;
        match self {
            Fchk => {
                Support::Approximate("always asks for the slow path of a division, which is right for all operands")
            }
            S2r => Support::Approximate("clocks, counters and the numbers of hardware units read 0"),
            Mufu => Support::Approximate("has the accuracy of the host's functions"),
            Rro => Support::Approximate("passes its operand through, which is exact when MUFU reads it"),
            Ld | St => Support::Approximate(
                "reaches global memory only, as the windows onto shared and local memory cannot be read",
            ),
            Nop | Depbar | Cctl | Cctll | Cctlt | Ide | Stp | VoteVtg => Support::NoEffect,
            Bpt => Support::Refused("a breakpoint"),
            Rtt => Support::Refused("a return from a trap"),
            Txa => Support::Refused("a texture's address"),
            Getlmembase | Setlmembase => Support::Refused("local memory's address"),
            R2b => Support::Refused("restoring a barrier's state"),
            Getcrsptr | Setcrsptr => Support::Refused("the control stack's address"),
            Lepc => Support::Refused("the program counter"),
            _ => Support::Exact,
        }
    }

    /// Whether bits 16 to 19 hold a guard predicate.
    #[inline]
    pub(crate) const fn has_guard(self) -> bool {
        use Opcode::*;
        !matches!(
            self,
            Ssy | Pbk
                | Pcnt
                | Pret
                | Plongjmp
                | Cal
                | Jcal
                | Sam
                | Ram
                | Ide
                | Bpt
                | Rtt
                | Getcrsptr
                | Setcrsptr
                | Getlmembase
                | Setlmembase
        )
    }

    /// Whether it moves control or changes the control stack.
    #[inline]
    pub(crate) const fn is_control_flow(self) -> bool {
        self as u8 >= Self::Bra as u8 && self as u8 <= Self::Exit as u8
    }
}
