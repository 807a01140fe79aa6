//! Shows where a translation failed, and what may help.

use std::fmt::Write;

use heaviside_recompiler::{Error, ErrorKind};

use super::Failure;
use crate::formats::GuestProgram;

/// The instructions shown on each side of the one at fault.
const NEIGHBOURS: usize = 3;

pub(super) fn explain(error: &Error, guests: &[GuestProgram]) -> Failure {
    let guest = guests.iter().find(|guest| guest.stage == error.stage).or(guests.last());
    let mut detail = String::new();
    if let (Some(guest), Some(address)) = (guest, error.address) {
        let lines = guest.disassemble().lines;
        let at = lines.partition_point(|line| line.address < address);
        for line in lines.iter().take(at + 1 + NEIGHBOURS).skip(at.saturating_sub(NEIGHBOURS)) {
            _ = writeln!(detail, "  {} {line}", if line.address == address { '>' } else { ' ' });
        }
    }
    if let ErrorKind::UnreadableConstant(address) = error.kind {
        _ = writeln!(detail, "  the file lacks this word: give its buffer with --constants {}=FILE", address.slot);
    }
    Failure { message: error.to_string(), place: error.address.map(|address| (error.stage, address)), detail }
}
