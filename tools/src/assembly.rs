//! `heaviside asm` and `heaviside disasm`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use heaviside_recompiler::isa;

use crate::Outcome;
use crate::formats::{Hints, Reader, Source};
use crate::text::{printable, printable_error, read_text};

/// Assemble Maxwell assembly text to a header and code
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  heaviside asm blur.asm -o blur.bin")]
pub struct AsmArgs {
    /// The text, or - for standard input
    input: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

/// Runs `heaviside asm`.
pub fn asm(args: &AsmArgs) -> Result<Outcome> {
    let assembly = isa::assemble(&read_text(&args.input)?);
    let fault =
        |error: isa::AssemblyError| anyhow!("{}:{}: {}", args.input.display(), error.line, printable(&error.cause));
    let code = assembly.map_err(fault)?.code;
    let mut output = create(&args.output)?;
    output.write_all(&code)?;
    output.flush()?;
    Ok(Outcome::Success)
}

/// Print the programs in a file as assembly text
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  heaviside disasm samples/particles.frag.dksh
  heaviside disasm shader.bin -o shader.asm && heaviside asm shader.asm -o patched.bin")]
pub struct DisasmArgs {
    /// A file of any format that `dump` reads, or - for standard input
    input: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Leave out the scheduling bits, which only a real GPU needs
    #[arg(long)]
    no_scheduling: bool,
    #[command(flatten)]
    hints: Hints,
}

/// Runs `heaviside disasm`.
pub fn disasm(args: &DisasmArgs) -> Result<Outcome> {
    let reader = Reader::new(Source::open_argument(&args.input)?, &args.hints)?;
    let mut output = create(&args.output)?;
    let (mut failed, mut separator) = (0, "");
    for pipeline in reader {
        let report = |error: &anyhow::Error| eprintln!("error: {}", printable_error(error));
        let Ok(pipeline) = pipeline.inspect_err(report) else {
            failed += 1;
            continue;
        };
        for program in &pipeline.programs {
            write!(output, "{}", std::mem::replace(&mut separator, "\n"))?;
            if !pipeline.name.is_empty() {
                writeln!(output, "// {}", printable(&pipeline.name))?;
            }
            let listing = program.disassemble();
            if args.no_scheduling { write!(output, "{listing}")? } else { write!(output, "{listing:#}")? }
        }
    }
    output.flush()?;
    Ok(Outcome::of(failed))
}

fn create(path: &Path) -> Result<BufWriter<Box<dyn Write>>> {
    Ok(BufWriter::new(match path == Path::new("-") {
        true => Box::new(io::stdout().lock()),
        false => Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?),
    }))
}
