//! Our modules against glslang's of the GLSL that the guest's code was made from, which is about the floor.
//!
//! `cargo bench --bench glslang -- SUITE`, with the driver's caches off. It takes the cases whose sources
//! `glslangValidator` accepts, and gives ours over glslang's.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use heaviside::recompiler::{BindingPoint, CompiledStage, Compiler, Descriptor, DescriptorKind, Resource, Stage};
use heaviside::vulkan::{PipelineFactory, PipelineOptions};
use heaviside_tools::device::DeviceArgs;
use heaviside_tools::suite::{Case, Suite};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass, Word};

const RUNS: usize = 3;
const FIGURES: [&str; 3] = ["SPIR-V words", "the driver's time", "the driver's instructions"];

fn glslang(stage: Stage, source: &str) -> Result<dr::Module> {
    let extension = ["", "vert", "tesc", "tese", "geom", "frag", "comp"][stage as usize];
    let folder = tempfile::tempdir()?;
    let (glsl, spirv) = (folder.path().join(format!("shader.{extension}")), folder.path().join("shader.spv"));
    std::fs::write(&glsl, source)?;
    // The sources are OpenGL's, which takes relaxed rules.
    let flags = ["--target-env", "vulkan1.1", "-R", "--auto-map-bindings", "--auto-map-locations", "-g0", "-o"];
    let ran = Command::new("glslangValidator").args(flags).args([&spirv, &glsl]).output();
    ensure!(ran.context("cannot run glslangValidator")?.status.success(), "glslang refuses it");
    Ok(dr::load_bytes(std::fs::read(spirv)?)?)
}

/// The kind of a variable's descriptors, and their number.
fn descriptors_of(variable: &Instruction, globals: &HashMap<Word, &Instruction>) -> (DescriptorKind, u32) {
    let operand = |of: &Instruction, index: usize| globals[&of.operands[index].unwrap_id_ref()];
    let (mut ty, mut count) = (operand(globals[&variable.result_type.unwrap_or(0)], 1), 1);
    while ty.class.opcode == Op::TypeArray {
        (count, ty) = (count * operand(ty, 1).operands[0].unwrap_literal_bit32(), operand(ty, 0));
    }
    let is_buffer = |image: &Instruction| image.operands[1] == Operand::Dim(Dim::DimBuffer);
    let kind = match (variable.operands[0].unwrap_storage_class(), ty.class.opcode) {
        (StorageClass::Uniform, _) => DescriptorKind::UniformBuffer,
        (StorageClass::StorageBuffer, _) => DescriptorKind::StorageBuffer,
        (_, Op::TypeSampledImage) if is_buffer(operand(ty, 0)) => DescriptorKind::UniformTexelBuffer,
        (_, Op::TypeSampledImage) => DescriptorKind::CombinedImageSampler,
        _ if is_buffer(ty) => DescriptorKind::StorageTexelBuffer,
        _ => DescriptorKind::StorageImage,
    };
    (kind, count)
}

/// Numbers a module's descriptors from `next` on, as OpenGL counts each kind apart, and lists them.
fn renumber(module: &mut dr::Module, next: &mut u32) -> Vec<Descriptor> {
    let globals: HashMap<_, _> = module.types_global_values.iter().filter_map(|it| Some((it.result_id?, it))).collect();
    let mut descriptors = Vec::new();
    for annotation in &mut module.annotations {
        let [Operand::IdRef(variable), Operand::Decoration(Decoration::Binding), binding] =
            &mut annotation.operands[..]
        else {
            continue;
        };
        let (kind, count) = descriptors_of(globals[variable], &globals);
        // Nothing is drawn, so any resource will do.
        let resource = Resource::ConstantBuffer { slot: 0, first_byte: 0, bytes: 16 };
        descriptors.push(Descriptor { point: BindingPoint { set: 0, binding: *next }, kind, count, resource });
        (*binding, *next) = (Operand::LiteralBit32(*next), *next + 1);
    }
    descriptors
}

/// Our stages, with glslang's modules in their place.
fn counterparts(case: &Case, ours: &[CompiledStage]) -> Result<Vec<CompiledStage>> {
    ensure!(ours.len() == case.programs.len(), "its stages are not its programs");
    let (mut stages, mut next) = (ours.to_vec(), 0);
    for stage in &mut stages {
        let mut module = glslang(stage.stage, &case.programs[&stage.stage].source)?;
        stage.reflection.descriptors = renumber(&mut module, &mut next);
        stage.spirv = module.assemble();
    }
    Ok(stages)
}

fn measure(factory: &PipelineFactory, case: &Case, stages: &[CompiledStage]) -> Result<[f64; 3]> {
    let fixed = case.first_pipeline().draw.map(|draw| case.fixed_state(draw)).transpose()?.unwrap_or_default();
    let counted = factory.compile(stages, &fixed, true)?;
    let instructions =
        counted.statistics()?.into_iter().filter(|it| it.name == "Instructions").map(|it| it.value).sum();
    let mut least = f64::MAX;
    for _ in 0..RUNS {
        let start = Instant::now();
        let _pipeline = factory.compile(stages, &fixed, false)?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok([stages.iter().map(|stage| stage.spirv.len() as f64).sum(), least, instructions])
}

fn main() -> Result<()> {
    let suite =
        std::env::args().nth(1).filter(|it| it != "--bench").context("usage: cargo bench --bench glslang -- SUITE")?;
    let device = DeviceArgs::default().open(false)?;
    // SAFETY: it has no render pass to outlive, and the modules are valid for the device.
    let factory = unsafe { PipelineFactory::new(&device, PipelineOptions::default()) };
    let (mut compiler, mut measured) = (Compiler::new(), Vec::new());
    for entry in Suite::open(Path::new(&suite))? {
        let case = entry?.case()?;
        let Ok(ours) = case.first_pipeline().translate(&mut compiler, device.profile()) else { continue };
        let Ok(theirs) = counterparts(&case, &ours) else { continue };
        measured.push((measure(&factory, &case, &ours)?, measure(&factory, &case, &theirs)?, case.name));
    }
    ensure!(!measured.is_empty(), "glslangValidator took none of the sources");

    println!("{} cases, ours over glslang's", measured.len());
    for (index, figure) in FIGURES.into_iter().enumerate() {
        let pairs = || measured.iter().map(|(ours, theirs, name)| (ours[index], theirs[index], name));
        let total = pairs().map(|it| it.0).sum::<f64>() / pairs().map(|it| it.1).sum::<f64>();
        let mean = (pairs().map(|it| (it.0 / it.1).ln()).sum::<f64>() / measured.len() as f64).exp();
        let (worst, name) = pairs().map(|it| (it.0 / it.1, it.2)).max_by(|a, b| a.0.total_cmp(&b.0)).context("none")?;
        println!("{figure:26} total {total:.3}, geometric mean {mean:.3}, worst {worst:.2} ({name})");
    }
    Ok(())
}
