//! Runs the steps of one case, as an emulator would.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ash::vk;
use heaviside::{BufferRange, ConstantBuffer, GraphicsContext, GuestProgram, Recorder, ShaderManager};
use heaviside_recompiler::Stage;

use super::attachments::Attachments;
use super::gpu::{Gpu, Span};
use super::guest::{CaseGuest, code_address};
use super::image::Geometry;
use super::pictures::Picture;
use super::{Settings, compare};
use crate::suite::{Case, Draw, ExpectImage, Step};

/// The scratch room past which the device is waited for, so that it can be used again.
const SCRATCH_BUDGET: usize = 16 << 20;

/// A copy of an image that a step expects something of, which is judged once the device has made it.
struct Readback {
    step: usize,
    geometry: Geometry,
    texels: Span,
}

pub struct Session<'a> {
    guest: CaseGuest<'a>,
    context: GraphicsContext,
    recorder: Recorder,
    attachments: Option<Attachments>,
    readbacks: Vec<Readback>,
    settings: &'a Settings,
}

impl<'a> Session<'a> {
    pub fn new(gpu: &'a mut Gpu, manager: &ShaderManager, case: &'a Case, settings: &'a Settings) -> Result<Self> {
        let attachments =
            case.target.as_ref().map(|target| Attachments::new(gpu, target)).transpose().context("target")?;
        let guest = CaseGuest::new(gpu, case)?;
        let mut context = GraphicsContext::new(manager)?;
        for (&stage, program) in &case.programs {
            let (address, conventions) = (code_address(stage), case.conventions(stage));
            context
                .bind_program(stage, Some(GuestProgram { address, start_offset: program.start_offset, conventions }));
        }
        *context.shader_state_mut() = case.shader_state(None);
        context.shader_state_mut().exact_floats |= settings.exact_floats;
        let constants = context.push_constants_mut();
        constants.alpha_reference = case.state.alpha_test.map_or(0.0, |test| test.reference);
        constants.point_size = case.state.point_size.unwrap_or(1.0);
        Ok(Self { guest, recorder: context.recorder(), context, attachments, readbacks: Vec::new(), settings })
    }

    /// Runs the steps up to the first that fails.
    pub fn run(&mut self, render_pass: Option<vk::RenderPass>) -> Result<()> {
        let case = self.guest.case;
        let ran = (0..case.steps.len()).try_for_each(|index| {
            let touches_memory = matches!(case.steps[index], Step::Memory { .. } | Step::ExpectMemory(_));
            if touches_memory || self.guest.gpu.scratch_in_use() > SCRATCH_BUDGET {
                self.catch_up()?;
            }
            self.step(index, render_pass).with_context(|| step_name(case, index))
        });
        // What is still to be judged comes from earlier steps than any that failed.
        let verdict = self.catch_up().and(ran);
        verdict.and(self.write_final_pictures())
    }

    /// The bytes that each `memory` step mapped, as they are now.
    pub fn memory(&self) -> Result<BTreeMap<u64, Vec<u8>>> {
        let CaseGuest { gpu, case, memory, .. } = &self.guest;
        let mapped = case.steps.iter().filter_map(|step| match step {
            Step::Memory { address, data } => Some((*address, data.len())),
            _ => None,
        });
        mapped.map(|(address, bytes)| Ok((address, gpu.bytes(memory.span(address, bytes)?).to_vec()))).collect()
    }

    fn step(&mut self, index: usize, render_pass: Option<vk::RenderPass>) -> Result<()> {
        let CaseGuest { gpu, case, memory, textures, .. } = &mut self.guest;
        let attachments = self.attachments.as_ref().context("the case has no target");
        match &case.steps[index] {
            Step::Cbuf { stage, index, data } => {
                self.context.bind_constant_buffer(*stage, *index, ConstantBuffer::Bytes(data))?;
            }
            Step::Memory { address, data } => {
                gpu.bytes_mut(memory.span(*address, data.len())?).copy_from_slice(data);
                self.context.memory_written(*address, data.len() as u64);
            }
            Step::Clear { color, depth } => {
                let attachments = attachments?;
                attachments.colors.iter().chain(&attachments.depth).try_for_each(|it| it.clear(gpu, *color, *depth))?;
            }
            Step::Draw(draw) => self.draw(draw, render_pass)?,
            Step::Dispatch { groups } => self.dispatch(*groups)?,
            Step::ExpectPixels(expected) => {
                let image = attachments?.color(expected.color)?;
                let texels = image.read_rect(gpu, expected.rect)?;
                self.readbacks.push(Readback { step: index, geometry: image.geometry, texels });
            }
            Step::ExpectImage(expected) => {
                let (geometry, texels) = match *expected {
                    ExpectImage { texture: Some(id), .. } => textures.read(gpu, id)?,
                    ExpectImage { depth: true, .. } => {
                        attachments?.depth.context("there is no depth attachment")?.read(gpu)?
                    }
                    ExpectImage { color, .. } => attachments?.color(color)?.read(gpu)?,
                };
                self.readbacks.push(Readback { step: index, geometry, texels });
            }
            Step::ExpectMemory(expected) => {
                compare::memory(gpu.bytes(memory.span(expected.address, expected.data.len())?), expected)?;
            }
        }
        Ok(())
    }

    fn draw(&mut self, draw: &Draw, render_pass: Option<vk::RenderPass>) -> Result<()> {
        let fixed = self.guest.case.fixed_state(draw)?;
        if fixed != *self.context.fixed_state() {
            *self.context.fixed_state_mut() = fixed;
        }
        let constants = self.context.push_constants_mut();
        (constants.base_vertex, constants.base_instance) = (draw.first, draw.first_instance);
        let Draw { count, first, instances, first_instance, .. } = *draw;
        let mut call = heaviside::Draw { first, instances, first_instance, ..heaviside::Draw::new(count) };
        for (range, attribute) in call.vertex_buffers.iter_mut().zip(&draw.attributes) {
            let span = self.guest.gpu.upload(&attribute.data)?;
            *range = BufferRange { buffer: span.buffer, offset: span.offset as u64, size: span.bytes as u64 };
        }
        self.guest.draw = Some(call);
        let packet = self.context.prepare_draw(&mut self.guest);
        let packet = self.guest.vouch_for(packet)?;

        let gpu = &mut *self.guest.gpu;
        let mut redraw = None;
        if packet.has_prepass() {
            // SAFETY: no render pass has begun, the packet is of this tick, and scratch room is for storage too.
            redraw = Some(unsafe { self.recorder.record_prepass(gpu.commands()?, &packet) }?);
        }
        let attachments = self.attachments.as_mut().context("the case has no target")?;
        attachments.render(gpu, render_pass, |device, commands| {
            // SAFETY: the packet is of this tick, and the buffers hold each attribute of its pipeline.
            unsafe {
                self.recorder.record(commands, &packet)?;
                for (binding, range) in (0..).zip(&call.vertex_buffers[..draw.attributes.len()]) {
                    device.cmd_bind_vertex_buffers(commands, binding, &[range.buffer], &[range.offset]);
                }
                match redraw {
                    Some(redraw) => device.cmd_draw(commands, redraw.vertices, redraw.instances, 0, 0),
                    None => device.cmd_draw(commands, count, instances, first, first_instance),
                }
            }
            Ok(())
        })
    }

    fn dispatch(&mut self, groups: [u32; 3]) -> Result<()> {
        let most = self.guest.gpu.device.properties().limits.max_compute_work_group_count;
        ensure!(groups.iter().zip(most).all(|(&count, most)| count <= most), "the device runs at most {most:?} groups");
        let program = self.guest.case.programs.get(&Stage::Compute).context("the case has no compute program")?;
        let packet = self.context.prepare_dispatch(&mut self.guest, program.launch());
        let packet = self.guest.vouch_for(packet)?;
        let commands = self.guest.gpu.commands()?;
        // SAFETY: the command buffer is recording outside a render pass, and the packet is of this tick.
        unsafe {
            self.recorder.record(commands, &packet)?;
            self.guest.gpu.raw().cmd_dispatch(commands, groups[0], groups[1], groups[2]);
        }
        Ok(())
    }

    /// Waits for the device, and judges what it has read back.
    fn catch_up(&mut self) -> Result<()> {
        if self.guest.gpu.finish()? {
            self.context.retire(self.context.tick());
        }
        self.guest.gpu.reuse_scratch();
        let judge =
            |readback: &Readback| self.judge(readback).with_context(|| step_name(self.guest.case, readback.step));
        let verdict = self.readbacks.iter().try_for_each(judge);
        self.readbacks.clear();
        verdict
    }

    fn judge(&self, Readback { step, geometry, texels }: &Readback) -> Result<()> {
        let got = self.guest.gpu.bytes(*texels);
        let step = &self.guest.case.steps[*step];
        let verdict = match step {
            Step::ExpectPixels(expected) => compare::pixels(got, geometry.format, expected),
            Step::ExpectImage(expected) => compare::image(got, geometry, expected),
            _ => Ok(()),
        };
        let for_images = self.settings.images.iter().filter(|_| verdict.is_err());
        let for_report =
            self.settings.comparisons.iter().filter(|_| verdict.is_err() || matches!(step, Step::ExpectImage(_)));
        for_images.chain(for_report).try_for_each(|folder| self.write_comparison(folder, step, geometry, got))?;
        verdict
    }

    fn write_comparison(&self, folder: &Path, step: &Step, geometry: &Geometry, got: &[u8]) -> Result<()> {
        let name = &self.guest.case.name;
        match step {
            Step::ExpectPixels(expected) => {
                let got = Picture::of_rows(geometry.format, expected.rect[2], got);
                got.write_comparison(&got.filled(&expected.value), expected.tolerance, folder, name)
            }
            Step::ExpectImage(expected) if got.len() == expected.data.len() => {
                let [got, wanted] = [got, &expected.data].map(|bytes| Picture::of_image(geometry, bytes));
                got.write_comparison(&wanted, expected.tolerance, folder, name)
            }
            _ => Ok(()),
        }
    }

    /// Each attachment, and each texture that a step checks.
    fn write_final_pictures(&mut self) -> Result<()> {
        let Some(folder) = &self.settings.images else { return Ok(()) };
        let CaseGuest { gpu, case, textures, .. } = &mut self.guest;
        let mut copies = Vec::new();
        if let Some(Attachments { colors, depth, .. }) = &self.attachments {
            for (index, image) in colors.iter().enumerate() {
                copies.push((if index == 0 { String::new() } else { format!("color{index}") }, image.read(gpu)?));
            }
            if let Some(image) = depth {
                copies.push(("depth".to_owned(), image.read(gpu)?));
            }
        }
        let is_checked =
            |id| case.steps.iter().any(|step| matches!(step, Step::ExpectImage(it) if it.texture == Some(id)));
        for id in case.textures.iter().map(|texture| texture.id).filter(|&id| is_checked(id)) {
            copies.push((format!("texture{id}"), textures.read(gpu, id)?));
        }
        gpu.finish()?;
        copies.into_iter().try_for_each(|(label, (geometry, span))| {
            Picture::of_image(&geometry, gpu.bytes(span)).write(folder, &case.name, &label)
        })
    }
}

fn step_name(case: &Case, index: usize) -> String {
    format!("step {index} ({})", case.steps[index].op())
}
