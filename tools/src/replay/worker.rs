//! Runs cases in a child process, so that a driver that crashes or hangs fails only one.
//!
//! The parent writes lines of JSON: the settings, and then one case at a time. The child answers with [`Message`]s.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, panic, process, thread};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{Replayer, Report, Settings};
use crate::Outcome;
use crate::suite::Entry;

/// The hidden subcommand that leads to [`serve`].
pub const WORKER_COMMAND: &str = "replay-worker";

/// Starts a message, and so tells it from what a driver prints.
const MARK: &str = "\u{1e}heaviside ";

/// The least time that opening a device may take.
const START_TIME: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
enum Message {
    Ready,
    /// Why the device could not be opened.
    Refused(String),
    /// Something that would explain a crash.
    Warning(String),
    Done(Report),
}

fn send(message: &Message) {
    let sent = serde_json::to_string(message).map(|json| writeln!(io::stdout(), "{MARK}{json}"));
    if !matches!(sent, Ok(Ok(()))) {
        // The parent is gone.
        process::exit(1);
    }
}

fn warn(text: &str) {
    send(&Message::Warning(text.to_owned()));
}

/// The child's side: runs the cases that arrive on the standard input.
pub fn serve() -> Result<Outcome> {
    let print_backtrace = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        warn(&panic.to_string().replacen('\n', " ", 1));
        if env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0") {
            print_backtrace(panic);
        }
        process::exit(101);
    }));
    let mut lines = io::stdin().lines();
    let settings: Settings = serde_json::from_str(&lines.next().context("no settings were sent")??)?;
    let mut replayer = match Replayer::new(&settings) {
        Ok(replayer) => replayer,
        Err(error) => {
            send(&Message::Refused(format!("{error:#}")));
            return Ok(Outcome::Failure);
        }
    };
    replayer.on_invalid_module(warn);
    send(&Message::Ready);
    for json in lines {
        let report = replayer.run_entry(&Entry::new(json?)?);
        if replayer.is_lost() {
            // Ending now has the parent blame this case, and start afresh for the next.
            warn(&format!("the device was lost: {}", report.detail));
            process::exit(1);
        }
        send(&Message::Done(report));
    }
    Ok(Outcome::Success)
}

/// The parent's side. Dropping it ends the child.
pub struct Worker {
    child: Child,
    messages: Receiver<Message>,
    timeout: Duration,
}

impl Worker {
    pub fn start(settings: &Settings, timeout: Duration) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.arg(WORKER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot start a worker")?;
        let output = BufReader::new(child.stdout.take().context("the worker has no output")?);
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            for line in output.split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line);
                match line.split_once(MARK).and_then(|(_, json)| serde_json::from_str(json).ok()) {
                    Some(message) => drop(sender.send(message)),
                    None => eprintln!("{line}"),
                }
            }
        });
        let mut worker = Self { child, messages, timeout };
        match worker
            .ask(&serde_json::to_string(settings)?, timeout.max(START_TIME))
            .context("cannot open the device")?
        {
            Message::Refused(why) => bail!(why),
            _ => Ok(worker),
        }
    }

    /// Runs a case. After an error, which says how the child ended, the worker is of no more use.
    pub fn run(&mut self, entry: &Entry) -> Result<Report> {
        match self.ask(&entry.json, self.timeout)? {
            Message::Done(report) => Ok(report),
            _ => bail!("the worker answered out of turn"),
        }
    }

    fn ask(&mut self, line: &str, timeout: Duration) -> Result<Message> {
        if let Some(input) = &mut self.child.stdin {
            // A child that has died shows by its silence.
            writeln!(input, "{line}").ok();
        }
        let (start, mut warnings) = (Instant::now(), String::new());
        loop {
            match self.messages.recv_timeout(timeout.saturating_sub(start.elapsed())) {
                Ok(Message::Warning(text)) => warnings += &(text + "\n"),
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Timeout) => bail!("{warnings}hung: no result after {timeout:?}"),
                Err(RecvTimeoutError::Disconnected) => bail!("{warnings}crashed ({})", self.child.wait()?),
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
