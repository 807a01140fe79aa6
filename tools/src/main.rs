//! The `heaviside` command.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use heaviside_tools::text::printable_lines;
use heaviside_tools::{Outcome, assembly, bench, cache, device, diff, dump, replay};

/// Translates, runs and times Nintendo Switch shaders
///
/// The exit status is 0 when nothing failed, 1 when something did, and 2 for a wrong call.
#[derive(Parser)]
#[command(name = "heaviside", version)]
enum Command {
    Dump(Box<dump::Args>),
    Diff(diff::Args),
    Disasm(assembly::DisasmArgs),
    Asm(assembly::AsmArgs),
    /// Run cases on the Vulkan device, and check what they draw and store
    Replay(replay::Args),
    #[command(name = replay::WORKER_COMMAND, hide = true)]
    ReplayWorker,
    /// Time the translation of cases, and the driver's compiler
    Bench(bench::Args),
    Cache(Box<cache::Args>),
    /// Print the Vulkan device's traits and quirks
    Device(device::Args),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(command: Command) -> Result<Outcome> {
    match command {
        Command::Dump(args) => dump::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Disasm(args) => assembly::disasm(&args),
        Command::Asm(args) => assembly::asm(&args),
        Command::Replay(args) => replay::run(&args),
        Command::ReplayWorker => replay::serve(),
        // SAFETY: no thread has been started.
        Command::Bench(args) => unsafe { bench::run(&args) },
        Command::Cache(args) => cache::run(&args),
        Command::Device(args) => device::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "heaviside", &mut script);
            io::Write::write_all(&mut io::stdout(), &script)?;
            Ok(Outcome::Success)
        }
    }
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(Outcome::Success) => ExitCode::SUCCESS,
        Ok(Outcome::Failure) => ExitCode::FAILURE,
        Err(error) => {
            // A reader such as `head` has seen enough.
            if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
                eprintln!("error: {}", printable_lines(&format!("{error:#}")));
            }
            ExitCode::FAILURE
        }
    }
}
