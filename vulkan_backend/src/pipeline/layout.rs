//! Descriptor set layouts and pipeline layouts. Equal ones are shared.

use std::sync::Arc;

use ash::vk;
use heaviside_recompiler::{Bindings, DescriptorKind, PushConstants, Stage};

use super::{PipelineFactory, stage_flags};
use crate::binding::Plan;
use crate::device::Device;
use crate::error::failed;
use crate::{Error, Key, Result};

/// The stages before the rasteriser or all stages; the fragment stage; the pools.
pub(crate) const SETS: usize = Bindings::POOL_SET as usize + 1;

/// A number of descriptors for each [`DescriptorKind`].
pub(crate) type KindCounts = [u32; DescriptorKind::StorageBuffer as usize + 1];

pub(crate) fn descriptor_type(kind: DescriptorKind) -> vk::DescriptorType {
    vk::DescriptorType::from_raw(kind as i32)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SetBinding {
    pub binding: u32,
    pub kind: DescriptorKind,
    pub count: u32,
    pub stages: vk::ShaderStageFlags,
}

pub(crate) struct SetLayout {
    device: Arc<Device>,
    pub raw: vk::DescriptorSetLayout,
    pub key: Key,
    /// In the order of the set's elements.
    pub bindings: Vec<SetBinding>,
    pub counts: KindCounts,
    pub pushed: bool,
}

pub(crate) struct Layout {
    device: Arc<Device>,
    pub raw: vk::PipelineLayout,
    pub key: Key,
    pub bind_point: vk::PipelineBindPoint,
    /// `None` past the last set, and for the other library's set.
    pub sets: Sets,
    /// Whether libraries can be made for it.
    pub independent: bool,
}

type Sets = [Option<Arc<SetLayout>>; SETS];

impl PipelineFactory {
    pub(super) fn layout(&self, plan: &Plan, bind_point: vk::PipelineBindPoint, split: bool) -> Result<Arc<Layout>> {
        let mut bindings: [Vec<SetBinding>; SETS] = Default::default();
        for (bindings, entries) in bindings.iter_mut().zip(&plan.sets) {
            bindings.extend(entries.iter().map(|entry| SetBinding {
                binding: entry.descriptor.point.binding,
                kind: entry.descriptor.kind,
                count: entry.descriptor.count,
                stages: entry.stages.iter().fold(Default::default(), |all, &stage| all | stage_flags(stage)),
            }));
        }
        check_limits(&bindings, &self.device.properties().limits)?;

        let used = bindings.iter().rposition(|set| !set.is_empty()).map_or(0, |last| last + 1);
        // Both libraries would have to agree on the pools' set, so neither would be shared.
        let independent = split && bind_point == vk::PipelineBindPoint::GRAPHICS && used < SETS;
        let mut sets = Sets::default();
        for (index, bindings) in bindings.into_iter().enumerate().take(if independent { 2 } else { used }) {
            sets[index] = Some(self.set_layout(bindings, index == 0)?);
        }
        self.pipeline_layout(sets, bind_point, independent)
    }

    /// The layout of a library that owns one set of `whole`.
    pub(super) fn library_layout(&self, whole: &Layout, set: usize) -> Result<Arc<Layout>> {
        let sets = std::array::from_fn(|index| whole.sets[index].clone().filter(|_| index == set));
        self.pipeline_layout(sets, whole.bind_point, true)
    }

    /// A layout may have only one pushed set.
    fn set_layout(&self, bindings: Vec<SetBinding>, may_push: bool) -> Result<Arc<SetLayout>> {
        let counts = count_kinds(bindings.iter());
        let fits = (1..=self.device.properties().max_push_descriptors).contains(&counts.iter().sum());
        let pushed = may_push && fits && self.device.backend().push_descriptors;
        let key = Key::of(&(&bindings, pushed));
        self.set_layouts.get_or_make(key, || {
            let describe = |binding: &SetBinding| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(binding.binding)
                    .descriptor_type(descriptor_type(binding.kind))
                    .descriptor_count(binding.count)
                    .stage_flags(binding.stages)
            };
            let described: Vec<_> = bindings.iter().map(describe).collect();
            let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&described);
            if pushed {
                info.flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
            }
            // SAFETY: the bindings are distinct and within the device's limits.
            let raw = unsafe { self.device.raw().create_descriptor_set_layout(&info, None) }
                .map_err(failed("vkCreateDescriptorSetLayout"))?;
            Ok(SetLayout { device: self.device.clone(), raw, key, bindings, counts, pushed })
        })
    }

    fn pipeline_layout(&self, sets: Sets, bind_point: vk::PipelineBindPoint, independent: bool) -> Result<Arc<Layout>> {
        let key = Key::of(&(sets.each_ref().map(|set| set.as_ref().map(|set| set.key)), bind_point, independent));
        self.layouts.get_or_make(key, || {
            let handles = sets.each_ref().map(|set| set.as_ref().map(|set| set.raw).unwrap_or_default());
            let count = if independent { 2 } else { sets.iter().flatten().count() };
            let size = size_of::<PushConstants>() as u32;
            let push = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size }];
            let mut info =
                vk::PipelineLayoutCreateInfo::default().set_layouts(&handles[..count]).push_constant_ranges(&push);
            if independent {
                info.flags = vk::PipelineLayoutCreateFlags::INDEPENDENT_SETS_EXT;
            }
            // SAFETY: the set layouts are alive, and only a layout of independent sets has a null one.
            let raw = unsafe { self.device.raw().create_pipeline_layout(&info, None) }
                .map_err(failed("vkCreatePipelineLayout"))?;
            Ok(Layout { device: self.device.clone(), raw, key, bind_point, sets, independent })
        })
    }
}

fn count_kinds<'a>(bindings: impl Iterator<Item = &'a SetBinding>) -> KindCounts {
    let mut counts = KindCounts::default();
    for binding in bindings {
        counts[binding.kind as usize] = counts[binding.kind as usize].saturating_add(binding.count);
    }
    counts
}

fn check_limits(sets: &[Vec<SetBinding>], limits: &vk::PhysicalDeviceLimits) -> Result<()> {
    use DescriptorKind::*;
    #[rustfmt::skip]
    let classes: [(_, &[DescriptorKind], _, _); 5] = [
        ("room for that many samplers", &[Sampler, CombinedImageSampler],
            limits.max_per_stage_descriptor_samplers, limits.max_descriptor_set_samplers),
        ("room for that many textures", &[CombinedImageSampler, SampledImage, UniformTexelBuffer],
            limits.max_per_stage_descriptor_sampled_images, limits.max_descriptor_set_sampled_images),
        ("room for that many storage images", &[StorageImage, StorageTexelBuffer],
            limits.max_per_stage_descriptor_storage_images, limits.max_descriptor_set_storage_images),
        ("room for that many uniform buffers", &[UniformBuffer],
            limits.max_per_stage_descriptor_uniform_buffers, limits.max_descriptor_set_uniform_buffers),
        ("room for that many storage buffers", &[StorageBuffer],
            limits.max_per_stage_descriptor_storage_buffers, limits.max_descriptor_set_storage_buffers),
    ];
    let seen_by = |stages| count_kinds(sets.iter().flatten().filter(|binding| binding.stages.intersects(stages)));
    let (by_stage, by_all) = (Stage::ALL.map(stage_flags).map(seen_by), seen_by(vk::ShaderStageFlags::ALL));
    for (what, kinds, stage_limit, limit) in classes {
        let total = |counts: &KindCounts| kinds.iter().map(|&kind| u64::from(counts[kind as usize])).sum::<u64>();
        if total(&by_all) > limit.into() || by_stage.iter().any(|counts| total(counts) > stage_limit.into()) {
            return Err(Error::Unsupported(what));
        }
    }
    Ok(())
}

impl Drop for SetLayout {
    fn drop(&mut self) {
        // SAFETY: the layouts that use it hold it, and so do their pipelines.
        unsafe { self.device.raw().destroy_descriptor_set_layout(self.raw, None) };
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: each pipeline that uses it holds it.
        unsafe { self.device.raw().destroy_pipeline_layout(self.raw, None) };
    }
}
