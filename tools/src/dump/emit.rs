//! The files that are written for a program.

use std::fmt::Write;
use std::fs;

use anyhow::Result;
use clap::ValueEnum;
use heaviside_recompiler::isa::Listing;
use heaviside_recompiler::{AttributeSet, CompiledStage, Program, Stage};
use serde_json::json;

use super::{Args, Translated};
use crate::{file_name, report, spirv};

/// A kind of output. Its name is its files' extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Emit {
    /// Maxwell assembly with labels
    Asm,
    /// The IR, with guest addresses
    Ir,
    /// The SPIR-V module
    Spv,
    /// SPIR-V as text
    Spvasm,
    /// The reflection, and what was assumed
    Json,
    /// The control flow, for Graphviz
    Dot,
    /// GLSL, through spirv-cross
    Glsl,
    /// Metal's shading language, through spirv-cross
    Msl,
    /// A page for each program, and index.html
    Html,
}

/// Writes all that can be written of a program. A fault on the way becomes its failure, unless it has one.
pub(super) fn write(translated: &mut Translated, args: &Args) {
    // The page is the last kind, so it shows the faults of the others.
    for &emit in Emit::value_variants().iter().filter(|emit| args.emit.contains(emit)) {
        if let Err(error) = write_kind(translated, emit, args) {
            translated.fail(error);
        }
    }
}

fn write_kind(translated: &Translated, emit: Emit, args: &Args) -> Result<()> {
    let extension = format!("{emit:?}").to_lowercase();
    let path = args.output.join(format!("{}.{extension}", translated.path));
    let compiled = translated.module.as_ref().map(|module| &module.compiled);
    let text = match (emit, &translated.program, compiled) {
        (Emit::Spv, _, Some(compiled)) => return file_name::write(&path, spirv::to_bytes(&compiled.spirv)),
        (Emit::Asm, ..) => {
            // Each half of a vertex program gets a file, so that it assembles again.
            if let [first, _] = translated.guests {
                file_name::write(
                    &args.output.join(format!("{}_a.asm", translated.path)),
                    format!("{:#}", first.disassemble()),
                )?;
            }
            Some(Ok(format!("{:#}", translated.listing())))
        }
        (Emit::Ir, Some(_), _) => Some(Ok(ir(translated))),
        (Emit::Dot, Some(program), _) => Some(Ok(graphviz(program, &translated.listing()))),
        (Emit::Spvasm, _, Some(compiled)) => Some(spirv::disassemble(&compiled.spirv)),
        (Emit::Json, Some(program), Some(compiled)) => Some(reflection(translated, program, compiled)),
        (Emit::Glsl, _, Some(compiled)) => Some(spirv::to_glsl(&compiled.spirv)),
        (Emit::Msl, _, Some(compiled)) => Some(spirv::to_msl(&compiled.spirv)),
        (Emit::Html, ..) => Some(report::program_page(translated)),
        _ => None,
    };
    if !matches!(text, Some(Ok(_))) {
        // What an earlier run left under this name would pass for this one's result.
        _ = fs::remove_file(&path);
    }
    text.map_or(Ok(()), |text| file_name::write(&path, text?))
}

fn ir(translated: &Translated) -> String {
    let mut text = String::new();
    for (stage, lines) in translated.ir() {
        _ = writeln!(text, "// {stage}");
        lines.iter().for_each(|(address, line)| _ = writeln!(text, "/*{address:04x}*/ {line}"));
    }
    text
}

fn graphviz(program: &Program, listing: &Listing) -> String {
    let mut text = String::from("digraph flow {\n  node [shape=box, fontname=monospace, fontsize=10];\n");
    for (index, (addresses, successors)) in program.flow_graph().into_iter().enumerate() {
        let first = listing.lines.partition_point(|line| line.address < addresses.start);
        let lines = listing.lines[first..].iter().take_while(|line| line.address < addresses.end);
        let label: String = lines.map(|line| format!("{line}\\l")).collect();
        _ = writeln!(text, "  b{index} [label=\"{label}\"];");
        successors.iter().for_each(|successor| _ = writeln!(text, "  b{index} -> b{successor};"));
    }
    text + "}\n"
}

fn reflection(translated: &Translated, program: &Program, compiled: &CompiledStage) -> Result<String> {
    let reflection = &compiled.reflection;
    let addresses = |set: AttributeSet| set.iter().collect::<Vec<_>>();
    let json = json!({
        "stage": compiled.stage,
        "has_vertex_a": translated.guests[0].stage == Stage::VertexA,
        "guest_instructions": program.instruction_count(),
        "spirv_words": compiled.spirv.len(),
        "descriptors": reflection.descriptors,
        "inputs": addresses(reflection.inputs),
        "outputs": addresses(reflection.outputs),
        "color_components": reflection.color_components,
        "uses": reflection.uses.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>(),
        "required_subgroup_size": reflection.required_subgroup_size,
        "approximations": reflection.approximations,
        "assumed": translated.notes,
    });
    Ok(serde_json::to_string_pretty(&json)? + "\n")
}
