//! Tests of the `heaviside` command, run as a user would run it. Those of `replay` and `device` need lavapipe.

mod assembly;
mod bench;
mod cache;
mod device;
mod dump;
mod files;
mod formats;
mod limits;
mod replay;
mod report;
mod text;

use std::fs;
use std::process::Command;

use serde_json::Value;

const SAMPLE_SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/sample.jsonl.gz");

/// A finished run of the command.
#[derive(Debug)]
struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn assert_ends(&self, status: i32, last_line: &str) {
        let ending = (self.status, self.stdout.lines().last().unwrap_or_default());
        assert_eq!(ending, (Some(status), last_line), "\n{}{}", self.stdout, self.stderr);
    }

    #[track_caller]
    fn assert_refused(&self, status: i32, cause: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(cause), "{self:#?}");
    }
}

fn heaviside(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heaviside"));
    command.args(arguments);
    command
}

fn run(arguments: &[&str]) -> Run {
    Run::of(&mut heaviside(arguments))
}

/// A folder for a test's files, which goes by paths that can be arguments.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    fn json_lines(&self, name: &str) -> Vec<Value> {
        fs::read_to_string(self.path(name)).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
