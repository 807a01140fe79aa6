//! A measure that other processes disturb less than the clock.

use std::time::Duration;

/// How long this process's living threads have worked, on Linux.
pub fn processor_time() -> Duration {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let accounts = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    accounts.filter_map(|account| account.split(' ').next()?.parse().ok()).map(Duration::from_nanos).sum()
}
