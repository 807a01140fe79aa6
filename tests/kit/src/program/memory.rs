//! Random accesses to a thread's own memory, and exchanges between lanes.
//!
//! R22 and R23 hold the address of the thread's row, and R19 that of its shared memory.

use std::rc::Rc;

use super::flow::Generator;
use super::machine::{Action, Guard, Thread, lanes};

/// Fills the registers from the row, and each kind of memory from its second half.
pub fn prologue() -> String {
    [
        "S2R R19, SR_TID.X; SHL R19, R19, 6; IADD R22.CC, R19, c[0][0x310]; IADD.X R23, RZ, c[0][0x314]",
        "LDG.E.128 R0, [R22+32]; LDG.E.128 R4, [R22+48]",
        "STL.128 [0], R0; STL.128 [16], R4; STS.128 [R19], R0; STS.128 [R19+16], R4",
        "LDG.E.128 R0, [R22]; LDG.E.128 R4, [R22+16]; R2P.CC RZ, 0xf",
    ]
    .join("; ")
}

impl Generator<'_, '_> {
    pub(super) fn memory_operation(&mut self) {
        let ([d, a], space, guard) = ([(); 2].map(|()| self.register()), self.random.below(3) as usize, self.guard());
        let (suffix, bytes, signed) =
            self.random.pick(&[("", 4, false), ("", 4, false), (".U8", 1, false), (".S8", 1, true), (".S16", 2, true)]);
        let stride = if self.random.one_in(3) { 32 } else { self.stride.max(bytes) };
        let (mask, displacement) = (32 - stride, self.random.below((stride / bytes) as u32) as usize * bytes);
        let (name, address, start) = [
            // The flags are saved around the carry.
            ("G.E", "P2R.CC R26, RZ, 0xf; IADD R24.CC, R24, R22; IADD.X R25, R23, RZ; R2P.CC R26, 0xf", 32),
            ("L", "NOP", 0),
            ("S", "IADD R24, R24, R19", 0),
        ][space];
        let place = format!("[R24+{}]", start + displacement);
        let operation = self.random.below(if bytes == 4 && space != 1 { 3 } else { 2 });
        let access = match operation {
            0 => format!("LD{name}{suffix} R{d}, {place}"),
            1 => format!("ST{name}{suffix} {place}, R{d}"),
            _ => format!("ATOM{}.ADD R{d}, {place}, R{d}", name.trim_start_matches('G')),
        };
        let effect = Action::each(move |it| {
            let (value, enabled) = (it.r[d], guard.holds(it));
            let memory = &mut it.memory[space][(it.r[a] as usize & mask) + displacement..][..bytes];
            let sign = if signed && memory[bytes - 1] >= 0x80 { u32::MAX } else { 0 };
            let old = memory.iter().rev().fold(sign, |word, &byte| word << 8 | u32::from(byte));
            let (new, result) = [(old, old), (value, value), (old.wrapping_add(value), old)][operation as usize];
            if enabled {
                memory.copy_from_slice(&new.to_le_bytes()[..bytes]);
                it.r[d] = result;
            }
        });
        self.add(Guard::default(), format!("LOP.AND R24, R{a}, {mask}; {address}; {guard}{access}"), effect);
    }

    pub(super) fn warp_operation(&mut self) {
        let ([d, a], truth, guard) = ([(); 2].map(|()| self.register()), self.predicate(), self.guard());
        let running = |active: u32, threads: &[Thread]| (0..threads.len()).filter(move |lane| active >> lane & 1 != 0);
        if self.random.one_in(3) {
            // What a lane that isn't running gives is not known, so it is not kept.
            let distance = self.random.within(1..32) as usize;
            let text = format!(
                "SHFL.BFLY PT, R24, R{a}, {distance}, 0x1f; VOTE.ANY R25, PT, PT; S2R R26, SR_LANEID; \
                 LOP.XOR R26, R26, {distance}; SHR.U32 R25, R25, R26; LOP.AND.NZ P5, RZ, R25, 1; @P5 IADD R{d}, R{d}, R24"
            );
            let shuffle = move |threads: &mut [Thread], active: u32| {
                let values: Vec<u32> = threads.iter().map(|thread| thread.r[a]).collect();
                for lane in running(active, threads).filter(|lane| active >> (lane ^ distance) & 1 != 0) {
                    threads[lane].r[d] = threads[lane].r[d].wrapping_add(values[lane ^ distance]);
                }
            };
            return self.add(Guard::default(), text, Action::Compute(Rc::new(shuffle)));
        }
        let (p, mode) = (self.random.below(4) as usize, self.random.below(3) as usize);
        let vote = move |threads: &mut [Thread], active: u32| {
            let ballot = active & lanes(threads, |thread| truth.holds(thread));
            for lane in running(active, threads) {
                threads[lane].r[d] = ballot;
                threads[lane].p[p] = [ballot == active, ballot != 0, ballot == active || ballot == 0][mode];
            }
        };
        let text = format!("VOTE.{} R{d}, P{p}, {}", ["ALL", "ANY", "EQ"][mode], truth.name());
        self.add(guard, text, Action::Compute(Rc::new(vote)));
    }
}
