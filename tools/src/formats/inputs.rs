//! From the paths on a command line to the files to read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::{Format, Hints, Reader, Source, ryujinx};

/// A file to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    /// Its path, or `-` for standard input.
    pub path: PathBuf,
    /// Its path within the folder that was given, or else its name.
    pub relative: PathBuf,
    /// Whether it was found in a folder rather than named.
    pub in_folder: bool,
}

impl Input {
    /// Starts reading. It gives `None` for a file that holds no code and is only there by the way: one in a folder,
    /// or a control section that was named beside its code.
    pub fn open(&self, hints: &Hints) -> Result<Option<Reader>> {
        let mut source = Source::open_argument(&self.path)?;
        let name = source.path().display().to_string();
        let format = Format::detect(&mut source, hints).context(name)?;
        match format {
            Some(Format::NvnControl | Format::Other(_)) if self.in_folder => Ok(None),
            Some(Format::NvnControl) if hints.controls.contains(&self.path) => Ok(None),
            _ => Reader::of_format(source, format, hints).map(Some),
        }
    }
}

/// The files that some paths name, in a fixed order, and an error for each folder that cannot be listed.
///
/// Hidden files and the folder `except` are left out, and the files of a Ryujinx cache count as one. NVN control
/// sections that are named along with code go into `hints`.
pub fn find(paths: &[PathBuf], except: Option<&Path>, hints: &mut Hints) -> Vec<Result<Input>> {
    let except = except.and_then(|folder| folder.canonicalize().ok());
    let mut found = Vec::new();
    for root in paths {
        if !root.is_dir() {
            let name = if root == Path::new("-") { "stdin".as_ref() } else { root.file_name().unwrap_or_default() };
            found.push(Ok(Input { path: root.clone(), relative: name.into(), in_folder: false }));
            continue;
        }
        // Several folders keep their names, so that their files stay apart.
        let prefix = root.file_name().filter(|_| paths.len() > 1).map(PathBuf::from).unwrap_or_default();
        let walk = WalkDir::new(root)
            .follow_links(true)
            .sort_by(|one, other| one.path().as_os_str().cmp(other.path().as_os_str()));
        let wanted = |entry: &walkdir::DirEntry| {
            let is_output =
                || entry.file_type().is_dir() && except.is_some() && entry.path().canonicalize().ok() == except;
            entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_output())
        };
        for entry in walk.into_iter().filter_entry(wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    let relative = prefix.join(entry.path().strip_prefix(root).unwrap_or(entry.path()));
                    found.push(Ok(Input { path: entry.into_path(), relative, in_folder: true }));
                }
                Ok(_) => {}
                Err(error) => found.push(Err(anyhow::anyhow!("{error}"))),
            }
        }
    }

    let mut caches = HashSet::new();
    found.retain_mut(|input| {
        let Ok(input) = input else { return true };
        let Some(index) = ryujinx::main_index(&input.path) else { return true };
        input.relative.set_file_name(index.file_name().unwrap_or_default());
        input.path = index.clone();
        caches.insert(index)
    });
    let named: Vec<&Input> = found.iter().flatten().filter(|input| !input.in_folder).collect();
    hints.controls = controls(&named).into();
    found
}

/// The control sections among some files, if there is code for them too.
fn controls(inputs: &[&Input]) -> Vec<PathBuf> {
    let format = |input: &Input| {
        let mut source =
            Some(&input.path).filter(|path| inputs.len() > 1 && path.is_file()).map(|it| Source::open(it))?.ok()?;
        Format::detect(&mut source, &Hints::default()).ok()?
    };
    let formats: Vec<_> = inputs.iter().map(|input| (format(input), &input.path)).collect();
    let has_code = formats.iter().any(|file| file.0 == Some(Format::NvnCode));
    formats
        .into_iter()
        .filter(|file| has_code && file.0 == Some(Format::NvnControl))
        .map(|file| file.1.clone())
        .collect()
}
