//! Descriptor sets, from pools that are reset whole.

use std::sync::Arc;

use ash::vk;

use super::retiring::Retiring;
use crate::Result;
use crate::device::Device;
use crate::error::failed;
use crate::pipeline::{KindCounts, SetLayout};

const SETS_PER_POOL: u32 = 256;
const DESCRIPTORS_PER_KIND: u32 = 4 * SETS_PER_POOL;

pub(super) struct SetAllocator {
    device: Arc<Device>,
    current: Option<Pool>,
    pools: Retiring<Pool>,
}

struct Pool {
    device: Arc<Device>,
    raw: vk::DescriptorPool,
    size: KindCounts,
    used: KindCounts,
    sets: u32,
}

impl SetAllocator {
    pub fn new(device: Arc<Device>) -> Self {
        Self { device, current: None, pools: Retiring::default() }
    }

    /// A set that is good until `tick` retires. Ticks must not go back.
    pub fn allocate(&mut self, tick: u64, layout: &SetLayout) -> Result<vk::DescriptorSet> {
        if let Some(full) = self.current.take_if(|pool| !pool.has_room(&layout.counts)) {
            self.pools.put(tick, full);
        }
        let pool = match self.current.take() {
            Some(pool) => pool,
            None => self.empty_pool(&layout.counts)?,
        };
        let pool = self.current.insert(pool);
        pool.sets += 1;
        pool.used.iter_mut().zip(layout.counts).for_each(|(used, count)| *used += count);

        let (device, layouts, mut set) = (self.device.raw(), [layout.raw], vk::DescriptorSet::null());
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.raw).set_layouts(&layouts);
        // SAFETY: the pool is ours alone, and there is room for one handle. ash's wrapper would allocate a vector.
        let result = unsafe { (device.fp_v1_0().allocate_descriptor_sets)(device.handle(), &info, &mut set) };
        result.result_with_success(set).map_err(failed("vkAllocateDescriptorSets"))
    }

    fn empty_pool(&mut self, needed: &KindCounts) -> Result<Pool> {
        if let Some(mut pool) = self.pools.take() {
            (pool.sets, pool.used) = (0, KindCounts::default());
            if pool.has_room(needed) {
                // SAFETY: the submissions that used its sets have completed.
                unsafe { self.device.raw().reset_descriptor_pool(pool.raw, Default::default()) }
                    .map_err(failed("vkResetDescriptorPool"))?;
                return Ok(pool);
            }
        }
        let size = needed.map(|count| count.saturating_add(DESCRIPTORS_PER_KIND));
        let sizes: [_; size_of::<KindCounts>() / 4] = std::array::from_fn(|kind| vk::DescriptorPoolSize {
            ty: vk::DescriptorType::from_raw(kind as i32),
            descriptor_count: size[kind],
        });
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(SETS_PER_POOL).pool_sizes(&sizes);
        // SAFETY: the sizes are above zero.
        let raw = unsafe { self.device.raw().create_descriptor_pool(&info, None) };
        let raw = raw.map_err(failed("vkCreateDescriptorPool"))?;
        Ok(Pool { device: self.device.clone(), raw, size, used: KindCounts::default(), sets: 0 })
    }

    pub fn retire(&mut self, completed: u64) {
        self.pools.retire(completed);
    }

    pub fn pool_count(&self) -> usize {
        self.pools.len() + usize::from(self.current.is_some())
    }
}

impl Pool {
    fn has_room(&self, needed: &KindCounts) -> bool {
        self.sets < SETS_PER_POOL && (0..needed.len()).all(|kind| needed[kind] <= self.size[kind] - self.used[kind])
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: whoever records with a recorder keeps it until the submission has completed.
        unsafe { self.device.raw().destroy_descriptor_pool(self.raw, None) };
    }
}
