//! The disk cache: one SQLite file for each title, which holds what the guest gave for each pipeline.
//!
//! It holds nothing of a device or of a translator, so any later version warms it on any device.
//!
//! ```no_run
//! use heaviside::cache::{DiskCache, DriverCache};
//! use heaviside::{Device, Options, ShaderManager};
//!
//! # fn boot(device: &Device) -> Result<(), Box<dyn std::error::Error>> {
//! let path = std::path::Path::new("shaders/0100f2c0115b6000.db");
//! let cache = DiskCache::open(path, |event| eprintln!("{event}"))?;
//! let driver = DriverCache::open(device, path)?;
//! let options = Options { sink: Some(cache.clone()), pipeline_cache: driver.handle(), ..Options::default() };
//! let manager = unsafe { ShaderManager::new(device, options)? };
//!
//! let warming = cache.warm(&manager)?;
//! // The game can start now.
//! println!("{} of {}", warming.progress().done(), warming.progress().total);
//! # Ok(())
//! # }
//! ```

mod disk;
mod driver;
mod error;
mod fields;
mod file;
mod pages;
mod read;
mod row;
mod schema;
mod stored;
mod upkeep;
mod warming;
mod wire;
mod write;

pub use disk::{CacheEvent, DiskCache};
pub use driver::{DriverBlob, DriverCache};
pub use error::{CacheError, CacheResult};
pub use file::CacheFile;
pub use read::{Entry, Summary};
pub use schema::{VERSION, is_cache};
pub use upkeep::{Merged, Repair};
pub use warming::{Progress, Warming};
pub use write::{Added, Origin};
