//! The arguments that choose cases.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{Entry, Suite};

/// The most memory that the selected cases may take. A small gzip file can hold far more.
const MAX_SELECTED_BYTES: usize = 512 << 20;
/// About what an entry takes besides its text.
const ENTRY_BYTES: usize = 256;

/// The cases that a command works on.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Selection {
    /// Files of cases, one JSON object a line, gzipped or not
    #[arg(required = true, value_name = "SUITE")]
    pub suites: Vec<PathBuf>,
    /// Only the cases whose name matches
    #[arg(long, value_name = "REGEX")]
    pub filter: Option<Regex>,
    /// Leave out the cases whose name matches
    #[arg(long, value_name = "REGEX")]
    pub exclude: Option<Regex>,
    /// Only the cases with one of these tags
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    pub tag: Vec<String>,
    /// Leave out the cases with one of these tags
    #[arg(long, value_name = "TAG", value_delimiter = ',')]
    pub skip_tag: Vec<String>,
    /// Only about one case in N, the same ones each time
    #[arg(long, value_name = "N")]
    pub sample: Option<NonZeroU64>,
}

impl Selection {
    /// The selected cases of all suites, in order.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        let mut read = |path: &Path| -> Result<()> {
            for entry in Suite::open(path)? {
                let mut entry = entry?;
                if self.selects(&entry) {
                    entry.json.shrink_to_fit();
                    bytes += ENTRY_BYTES + entry.name.len() + entry.json.len();
                    ensure!(
                        bytes <= MAX_SELECTED_BYTES,
                        "the cases take more than {} MiB: select fewer",
                        MAX_SELECTED_BYTES >> 20
                    );
                    entries.push(entry);
                }
            }
            Ok(())
        };
        self.suites.iter().try_for_each(|path| read(path).with_context(|| path.display().to_string()))?;
        ensure!(!entries.is_empty(), "no case is selected");
        Ok(entries)
    }

    fn selects(&self, entry: &Entry) -> bool {
        let named = self.filter.as_ref().is_none_or(|filter| filter.is_match(&entry.name))
            && !self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(&entry.name))
            && self.sample.is_none_or(|n| xxh3_64(entry.name.as_bytes()) % n == 0);
        if !named || (self.tag.is_empty() && self.skip_tag.is_empty()) {
            return named;
        }
        let tags = tags(entry);
        let has_any = |wanted: &[String]| wanted.iter().any(|tag| tags.contains(tag));
        (self.tag.is_empty() || has_any(&self.tag)) && !has_any(&self.skip_tag)
    }
}

fn tags(entry: &Entry) -> Vec<String> {
    #[derive(Deserialize)]
    struct Tagged {
        tags: Vec<String>,
    }
    // A malformed case is reported when it is run.
    serde_json::from_str::<Tagged>(&entry.json).map(|case| case.tags).unwrap_or_default()
}
