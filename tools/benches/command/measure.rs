//! What a run of the command costs. Processor time and memory are read from `/proc`, so they show only on Linux.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use anyhow::{Result, ensure};

/// How often a long run is repeated.
pub const RUNS: usize = 5;

/// The command, with nowhere to print.
pub fn heaviside(subcommand: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heaviside"));
    command.args(subcommand).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The least times and the most memory of some runs.
pub struct Cost {
    elapsed: Duration,
    /// Of all its threads and workers.
    processor: Duration,
    /// Without its workers.
    peak_kilobytes: u64,
}

impl Cost {
    /// `command` is given an empty folder within `root` for each run.
    pub fn of(root: &Path, command: impl Fn(&Path) -> Command) -> Result<Self> {
        let mut cost = Self { elapsed: Duration::MAX, processor: Duration::MAX, peak_kilobytes: 0 };
        for _ in 0..RUNS {
            let folder = tempfile::tempdir_in(root)?;
            let (mut command, before, start) = (command(folder.path()), time_of_children(), Instant::now());
            let mut child = command.spawn()?;
            while child.try_wait()?.is_none() {
                cost.peak_kilobytes = cost.peak_kilobytes.max(peak_kilobytes(child.id()).unwrap_or(0));
                thread::sleep(Duration::from_millis(2));
            }
            ensure!(child.wait()?.success(), "{command:?} failed");
            cost.elapsed = cost.elapsed.min(start.elapsed());
            cost.processor = cost.processor.min(time_of_children() - before);
        }
        Ok(cost)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [elapsed, processor] = [self.elapsed, self.processor].map(|time| time.as_millis());
        write!(f, "{elapsed} ms, {processor} ms of processor time, {} MB", self.peak_kilobytes / 1000)
    }
}

/// The median time of a short run. `command` is as for [`Cost::of`].
pub fn latency(root: &Path, command: impl Fn(&Path) -> Command) -> Result<Duration> {
    let time = |_| {
        let folder = tempfile::tempdir_in(root)?;
        let (mut command, start) = (command(folder.path()), Instant::now());
        ensure!(command.status()?.success(), "{command:?} failed");
        Ok(start.elapsed())
    };
    let mut times = (0..51).map(time).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}

fn peak_kilobytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// The processor time of the children that have ended: `cutime` and `cstime`, which count hundredths of a second.
fn time_of_children() -> Duration {
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    let ticks = after_name.split_whitespace().skip(13).take(2).filter_map(|field| field.parse::<u64>().ok());
    Duration::from_millis(ticks.sum::<u64>() * 10)
}
