//! The pipeline caches of yuzu and its forks: `vulkan.bin` and `opengl.bin`.
//!
//! Records have no lengths, and forks gave one version number to different layouts. So the layout and the size of
//! the key are found from the first records, by seeing which choice lands on a sensible next one.

mod environment;
mod key;

use anyhow::{Context, Result, ensure};
use heaviside_recompiler::Stage;

use self::environment::Layout;
pub(super) use self::environment::texture_type;
use self::key::{HASH_BYTES, KeyKind};
use super::source::{Record, Source};
use super::{Pipeline, Pipelines, skipped_tail};

const HEADER_BYTES: u64 = 12;
const COMPUTE_KEY_BYTES: u64 = 24;
const MAX_KEY_BYTES: u64 = 2048;
const MAX_STAGES: u32 = 6;

struct Cache {
    source: Source,
    version: u32,
    layout: Layout,
    key: Option<KeyKind>,
    offset: u64,
}

pub(super) fn read(mut source: Source) -> Result<Pipelines> {
    let version = source.read(0, HEADER_BYTES, "cache header")?.u32(8);
    let layouts = Layout::of_version(version)?;
    let head = source.peek(HEADER_BYTES + 4, Layout::MAX_BYTES)?;
    let layout = layouts.iter().find(|layout| layout.describes(&head)).unwrap_or(&layouts[0]);
    let mut cache = Cache { source, version, layout: *layout, key: None, offset: HEADER_BYTES };

    Ok(Box::new((0..).map_while(move |index: u64| {
        let (start, size) = (cache.offset, cache.source.size());
        (start < size).then(|| {
            let record = cache.record().inspect_err(|_| cache.offset = size);
            let (mut pipeline, key) = record.with_context(|| skipped_tail(index, start, size))?;
            if let Some((kind, key)) = key {
                kind.apply(&key, &mut pipeline).with_context(|| format!("record {index}: pipeline key"))?;
            }
            Ok(Pipeline { name: index.to_string(), ..pipeline })
        })
    })))
}

impl Cache {
    /// The next record's programs, and its key if they draw. After an error the next record cannot be found.
    fn record(&mut self) -> Result<(Pipeline, Option<(KeyKind, Record)>)> {
        let count = self.source.advance(&mut self.offset, 4, "stage count")?.u32(0);
        ensure!((1..=MAX_STAGES).contains(&count), "stage count: {count} is not from 1 to {MAX_STAGES}");
        let mut pipeline = Pipeline::default();
        for index in 0..count {
            environment::read(&mut self.source, &mut self.offset, self.layout, &mut pipeline)
                .with_context(|| format!("stage {index}"))?;
        }
        pipeline.check_stages()?;
        if pipeline.programs[0].stage == Stage::Compute {
            self.source.advance(&mut self.offset, COMPUTE_KEY_BYTES, "compute key")?;
            return Ok((pipeline, None));
        }
        let kind = self.key.map_or_else(|| self.find_key(), Ok)?;
        self.key = Some(kind);
        let key = self.source.advance(&mut self.offset, kind.bytes(), "pipeline key")?;
        Ok((pipeline, Some((kind, key))))
    }

    /// The kind of the graphics key at the current offset.
    fn find_key(&mut self) -> Result<KeyKind> {
        let left = self.source.size() - self.offset;
        let key = self.source.peek(self.offset, MAX_KEY_BYTES)?;
        let known = || KeyKind::of_version(self.version).iter().copied().filter(|kind| kind.admits(&key));
        let unknown = (HASH_BYTES..=MAX_KEY_BYTES).step_by(4).map(KeyKind::Unknown);
        for kind in known().chain(unknown) {
            let next = self.source.peek(self.offset + kind.bytes(), 4)?.u32(0);
            let head = self.source.peek(self.offset + kind.bytes() + 4, Layout::MAX_BYTES)?;
            let last = kind.bytes() == left && (!matches!(kind, KeyKind::Unknown(_)) || known().next().is_none());
            if last || (1..=MAX_STAGES).contains(&next) && self.layout.describes(&head) {
                return Ok(kind);
            }
        }
        // What follows is damaged, so it cannot tell.
        known().find(|kind| kind.bytes() <= left).or(known().next()).context("pipeline key: its size cannot be found")
    }
}
