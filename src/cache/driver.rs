//! The driver's own cache of compiled pipelines, in a file beside the [`DiskCache`](super::DiskCache).

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use ash::vk;
use heaviside_vulkan::device::Properties;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::file::{beside, temporary_beside};
use super::{CacheError, CacheResult};
use crate::{Device, Error};

const MAGIC: &[u8; 8] = b"HvsdDrv1";
/// A blob only grows, by what each new translator adds. Past this it starts afresh.
const MAX_FILE_BYTES: u64 = 2 << 30;

/// What a [`DriverCache`] started from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DriverBlob {
    /// Nothing: this device has no file yet, or it cannot be read.
    Absent,
    /// The file.
    Loaded,
    /// Nothing: the file is damaged, or another version of the driver wrote it. The next save replaces it.
    Stale,
}

/// A `VkPipelineCache` that is kept on disk, with a file for each device and driver. Losing one only costs time.
///
/// Dropping it saves it and destroys it, so it must outlive the manager that was given its [handle](Self::handle).
pub struct DriverCache {
    device: Device,
    handle: vk::PipelineCache,
    path: PathBuf,
    started_from: DriverBlob,
    /// The hash of the blob that the file holds.
    saved: Mutex<Option<u64>>,
}

impl DriverCache {
    /// The cache of `device` that lies beside the disk cache at `cache_path`.
    ///
    /// Drivers trust their blobs, so one that does not match its hash, the device and the driver never reaches them.
    pub fn open(device: &Device, cache_path: &Path) -> crate::Result<Self> {
        let properties = device.properties();
        let Properties { vendor_id, device_id, driver_id, .. } = properties;
        let path = beside(cache_path, &format!(".{vendor_id:04x}-{device_id:04x}-{}.driver", driver_id.as_raw()));
        let mut contents = Vec::new();
        let is_read = File::open(&path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut contents)).is_ok();
        let create = |blob: &[u8]| {
            // SAFETY: the blob is empty, or is what this version of this driver gave for this device.
            unsafe {
                device.raw().create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(blob), None)
            }
        };
        let loaded = checked_blob(&contents, properties).and_then(|blob| Some((create(blob).ok()?, xxh3_64(blob))));
        let (handle, started_from) = match loaded {
            Some((handle, _)) => (handle, DriverBlob::Loaded),
            None => (
                create(&[]).map_err(|result| Error::from_call("vkCreatePipelineCache", result))?,
                if is_read { DriverBlob::Stale } else { DriverBlob::Absent },
            ),
        };
        let saved = Mutex::new(loaded.map(|(_, hash)| hash));
        Ok(Self { device: device.clone(), handle, path, started_from, saved })
    }

    /// What to give as [`Options::pipeline_cache`](crate::Options::pipeline_cache).
    pub fn handle(&self) -> vk::PipelineCache {
        self.handle
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What it started from.
    pub fn started_from(&self) -> DriverBlob {
        self.started_from
    }

    /// Replaces the file in one step, if the driver's data changed. Any thread may call it, also while others compile.
    pub fn save(&self) -> CacheResult<()> {
        let mut saved = self.saved.lock();
        // SAFETY: the cache is this device's, and it was not created as externally synchronised.
        let blob = unsafe { self.device.raw().get_pipeline_cache_data(self.handle) };
        let blob = blob.map_err(|result| CacheError::Io(format!("vkGetPipelineCacheData failed with {result:?}")))?;
        let hash = Some(xxh3_64(&blob));
        if *saved != hash {
            let temporary = temporary_beside(&self.path);
            let replace = || -> io::Result<()> {
                let mut file = File::create(&temporary)?;
                file.write_all(&header(&blob, self.device.properties()))?;
                file.write_all(&blob)?;
                fs::rename(&temporary, &self.path)
            };
            replace().inspect_err(|_| drop(fs::remove_file(&temporary)))?;
            *saved = hash;
        }
        Ok(())
    }

    /// The files of all devices that lie beside the disk cache at `cache_path`.
    pub fn files(cache_path: &Path) -> Vec<PathBuf> {
        let stem = beside(&std::path::absolute(cache_path).unwrap_or_default(), ".");
        let is_ours = |path: &PathBuf| {
            let rest = path.as_os_str().as_encoded_bytes().strip_prefix(stem.as_os_str().as_encoded_bytes());
            let key = rest.and_then(|rest| rest.strip_suffix(b".driver"));
            key.is_some_and(|key| key.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-'))
        };
        let listing = stem.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
        let mut files: Vec<_> = listing.map(|entry| entry.path()).filter(is_ours).collect();
        files.sort();
        files
    }
}

impl Drop for DriverCache {
    fn drop(&mut self) {
        if let Err(error) = self.save() {
            tracing::warn!(%error, path = %self.path.display(), "the driver's cache could not be saved");
        }
        // SAFETY: whoever gave the handle to a manager vouched that this outlives it.
        unsafe { self.device.raw().destroy_pipeline_cache(self.handle, None) };
    }
}

/// Some drivers keep their UUID across versions, and across 32 and 64 bits, while their blobs change.
fn header(blob: &[u8], properties: &Properties) -> Vec<u8> {
    let driver = [properties.driver_version, usize::BITS].map(u32::to_le_bytes);
    let hashes = [xxh3_64(properties.driver_info.as_bytes()), blob.len() as u64, xxh3_64(blob)].map(u64::to_le_bytes);
    [MAGIC, driver.as_flattened(), &properties.pipeline_cache_uuid, hashes.as_flattened()].concat()
}

fn checked_blob<'a>(contents: &'a [u8], properties: &Properties) -> Option<&'a [u8]> {
    let (stated, blob) = contents.split_at_checked(header(&[], properties).len())?;
    let version = vk::PipelineCacheHeaderVersion::ONE.as_raw().cast_unsigned();
    let device = [version, properties.vendor_id, properties.device_id].map(u32::to_le_bytes);
    let vulkan_header = [device.as_flattened(), &properties.pipeline_cache_uuid].concat();
    (stated == header(blob, properties) && blob.get(4..)?.starts_with(&vulkan_header)).then_some(blob)
}
