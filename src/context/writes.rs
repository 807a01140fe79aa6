//! Reports of guest writes, from other threads.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

/// Reports writes to guest memory from any thread, as [`memory_written`](super::GraphicsContext::memory_written)
/// does. A context heeds them at its next draw or dispatch.
#[derive(Clone, Default)]
pub struct WriteReporter(Arc<Inbox>);

#[derive(Default)]
struct Inbox {
    has_mail: AtomicBool,
    ranges: Mutex<Vec<Range<u64>>>,
}

impl WriteReporter {
    /// Past this many between two draws, they are merged into one that spans them all.
    const MOST_RANGES: usize = 1024;

    /// Reports that `bytes` bytes from a GPU virtual address were written, mapped or unmapped.
    pub fn memory_written(&self, address: u64, bytes: u64) {
        let mut written = address..address.saturating_add(bytes);
        let mut ranges = self.0.ranges.lock();
        if ranges.len() == Self::MOST_RANGES {
            written = ranges.drain(..).fold(written, |all, it| all.start.min(it.start)..all.end.max(it.end));
        }
        ranges.push(written);
        self.0.has_mail.store(true, Ordering::Release);
    }

    #[inline]
    pub(super) fn has_reports(&self) -> bool {
        self.0.has_mail.load(Ordering::Acquire)
    }

    /// Moves the reports into `taken`, which must be empty.
    pub(super) fn take(&self, taken: &mut Vec<Range<u64>>) {
        let mut ranges = self.0.ranges.lock();
        self.0.has_mail.store(false, Ordering::Relaxed);
        std::mem::swap(&mut *ranges, taken);
    }
}
