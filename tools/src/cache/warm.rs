//! `warm`: has the driver compile a cache's pipelines ahead of the game.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use ash::vk;
use heaviside::cache::{DiskCache, DriverBlob, DriverCache, Progress};
use heaviside::{Device, Options, PoolSizes, ShaderManager, Targets};
use parking_lot::Mutex;
use serde::Serialize;

use super::{Report, name};
use crate::device::DeviceArgs;
use crate::progress::progress_bar;
use crate::text::printable;

/// Only programs that index whole pools depend on the sizes.
const POOLS: PoolSizes = PoolSizes { textures: 1024, samplers: 256 };

/// Make all pipelines of a cache on the Vulkan device, and save the driver's cache beside it
#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// The cache
    cache: PathBuf,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(Serialize)]
pub(super) struct Warmed {
    device: String,
    #[serde(flatten)]
    progress: Progress,
    first_failure: Option<String>,
    driver_file: String,
    driver_file_was: DriverBlob,
    seconds: f64,
}

pub(super) fn run(args: &Args) -> Result<Warmed> {
    let path = &args.cache;
    super::open(path)
        .map(drop)
        .or_else(|error| if path.is_file() { super::create(path).map(drop) } else { Err(error) })?;
    let cache = DiskCache::open(path, super::warn).with_context(|| name(path))?;
    let device = args.device.open(false)?;
    let (driver, traits) = (DriverCache::open(&device, path)?, &device.profile().traits);
    let mut options = Options {
        pipeline_cache: driver.handle(),
        pools: traits.texture_pools.then_some(POOLS),
        address_table: traits.address_table,
        ..Options::default()
    };
    if !device.backend().dynamic_rendering {
        let passes = RenderPasses { device: Device::clone(&device), passes: Mutex::default() };
        options.render_pass = Some(Arc::new(move |targets| passes.get(targets)));
    }
    // SAFETY: the driver's cache is dropped after the manager, whose options own the render passes.
    let manager = unsafe { ShaderManager::new(&device, options) }?;

    let (start, warming) = (Instant::now(), cache.warm(&manager).with_context(|| name(path))?);
    let bar = progress_bar(warming.progress().total as usize);
    while manager.work() {
        bar.set_position(warming.progress().done());
    }
    manager.wait_idle();
    bar.finish_and_clear();
    driver.save().with_context(|| name(driver.path()))?;
    Ok(Warmed {
        device: device.properties().name.clone(),
        progress: warming.progress(),
        first_failure: warming.first_failure(),
        driver_file: name(driver.path()),
        driver_file_was: driver.started_from(),
        seconds: start.elapsed().as_secs_f64(),
    })
}

struct RenderPasses {
    device: Device,
    passes: Mutex<HashMap<Targets, vk::RenderPass>>,
}

impl RenderPasses {
    fn get(&self, targets: &Targets) -> heaviside::Result<vk::RenderPass> {
        Ok(match self.passes.lock().entry(*targets) {
            Entry::Occupied(known) => *known.get(),
            // SAFETY: the manager asks only for targets that it has checked against the device.
            Entry::Vacant(place) => *place.insert(unsafe { targets.create_render_pass(&self.device) }?),
        })
    }
}

impl Drop for RenderPasses {
    fn drop(&mut self) {
        // SAFETY: the passes are this device's, and nothing was drawn with them.
        self.passes.get_mut().values().for_each(|&pass| unsafe { self.device.raw().destroy_render_pass(pass, None) });
    }
}

impl Report for Warmed {
    fn failures(&self) -> usize {
        self.progress.failed as usize
    }
}

impl fmt::Display for Warmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}: {:.1} s, saved to {}", self.device, self.seconds, self.driver_file)?;
        self.first_failure.iter().try_for_each(|cause| writeln!(f, "the first that failed: {}", printable(cause)))?;
        let Progress { ready, incomplete, failed, .. } = self.progress;
        write!(f, "{ready} warmed, {incomplete} incomplete, {failed} failed")
    }
}
