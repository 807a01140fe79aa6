//! Control flow, warps, and the machine itself.

use super::Field::*;
use super::Opcode::*;
use super::*;

const TEST: Part = choice(Condition, 0, CONDITIONS);
const RELATIVE: Part = Part::Target { absolute: false };
const ABSOLUTE: Part = Part::Target { absolute: true };
const UNIFORM: Part = choice(Mode, 7, &["", "U"]);
const LIMIT: Part = hint(6, &["", "LMT"]);
const COUNTED: Part = hint(6, &["NOINC", ""]);

pub(super) const TABLE: &[Definition] = &[
    row("BRA", Bra, &only(0xe240), &[UNIFORM, LIMIT, TEST, RELATIVE]),
    row("BRX", Brx, &only(0xe250), &[LIMIT, TEST, RA, RELATIVE]),
    row("JMP", Jmp, &only(0xe210), &[UNIFORM, LIMIT, TEST, ABSOLUTE]),
    row("JMX", Jmx, &only(0xe200), &[LIMIT, TEST, RA, ABSOLUTE]),
    row("CAL", Cal, &only(0xe260), &[COUNTED, RELATIVE]),
    row("JCAL", Jcal, &only(0xe220), &[COUNTED, ABSOLUTE]),
    row("PRET", Pret, &only(0xe270), &[COUNTED, RELATIVE]),
    row("RET", Ret, &only(0xe320), &[TEST]),
    row("SSY", Ssy, &only(0xe290), &[RELATIVE]),
    row("SYNC", Sync, &only(0xf0f8), &[TEST]),
    row("PBK", Pbk, &only(0xe2a0), &[RELATIVE]),
    row("BRK", Brk, &only(0xe340), &[TEST]),
    row("PCNT", Pcnt, &only(0xe2b0), &[RELATIVE]),
    row("CONT", Cont, &only(0xe350), &[TEST]),
    row("PLONGJMP", Plongjmp, &only(0xe280), &[RELATIVE]),
    row("LONGJMP", Longjmp, &only(0xe310), &[TEST]),
    row("PEXIT", Pexit, &only(0xe230), &[RELATIVE]),
    row("EXIT", Exit, &only(0xe300), &[hint(5, &["", "KEEPREFCOUNT"]), TEST]),
    row("KIL", Kil, &only(0xe330), &[TEST]),

    row("VOTE", Vote, &only(0x50d8), &[choice(Mode, 48, &["ALL", "ANY", "EQ"]), RD, predicate(PredDest, 45), PC, NOT_PC]),
    row("VOTE", VoteVtg, &only(0x50e0), &[implied(Hint, "VTG"), hint(48, &["R", "A", "RA"]), number(Number, 20, 24)]),
    row("SHFL", Shfl, &only(0xef10), &[
        choice(Mode, 30, &["IDX", "UP", "DOWN", "BFLY"]), predicate(PredDest, 48), RD, RA, either(B, 20, (20, 5), 28, true), either(C, 39, (34, 13), 29, true),
    ]),
    row("BAR", Bar, &only(0xf0a8), &[
        choice(Mode, 32, &["SYNC", "ARV", "RED", "SCAN"]), choice(Combine, 35, &["", "AND", "OR"]),
        either(A, 8, (8, 8), 43, true), either(B, 20, (20, 12), 44, true), PC, NOT_PC,
    ]),
    row("B2R", B2r, &only(0xf0b8), &[choice(Mode, 32, &["", "RESULT", "WARP"]), RD, number(Number, 8, 8), predicate(PredDest, 45)]),
    row("R2B", R2b, &only(0xf0c0), &[choice(Mode, 32, &["", "RESULT", "WARP"]), number(Number, 28, 4), RB]),
    row("SAM", Sam, &only(0xe370), &[]),
    row("RAM", Ram, &only(0xe380), &[]),

    row("NOP", Nop, &only(0x50b0), &[hint(13, &["", "TRIG"]), hint(8, CONDITIONS), number(Number, 20, 16)]),
    row("DEPBAR", Depbar, &only(0xf0f0), &[hint(29, &["", "LE"]), number(Slot, 26, 3), number(Number, 20, 6), number(Mask, 0, 6)]),
    row("IDE", Ide, &only(0xe390), &[hint(5, &["EN", "DI"]), number(Number, 20, 16)]),
    row("STP", Stp, &only(0xeea0), &[hint(31, &["", "WAIT"]), number(Number, 20, 8)]),
    row("BPT", Bpt, &only(0xe3a0), &[hint(6, &["", "DRAIN_ILLEGAL", "CAL", "PAUSE", "TRAP", "INT", "DRAIN"]), number(Number, 20, 20)]),
    row("RTT", Rtt, &only(0xe360), &[hint(0, &["", "TERMINATE", "FALLTHROUGH", "PREEMPTED"])]),
    row("GETCRSPTR", Getcrsptr, &only(0xe2c0), &[RD]),
    row("SETCRSPTR", Setcrsptr, &only(0xe2e0), &[RA]),
    row("GETLMEMBASE", Getlmembase, &only(0xe2d0), &[RD]),
    row("SETLMEMBASE", Setlmembase, &only(0xe2f0), &[RA]),
];
