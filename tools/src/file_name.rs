//! Turns names from untrusted files into paths that cannot leave the output folder, and never clash.

use std::collections::HashMap;
use std::fmt::Write;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::xxh3_64;

const MAX_DEPTH: usize = 12;
const MAX_COMPONENT_BYTES: usize = 160;

/// A path that stays within the folder that it is joined to, with one component for each part of `name` between
/// slashes. Other names give other paths: whatever a file system may treat specially is written as `%XX`.
pub fn relative_path(name: &str) -> String {
    name.splitn(MAX_DEPTH, '/').map(component).collect::<Vec<_>>().join("/")
}

fn component(part: &str) -> String {
    // Windows keeps some names for devices, and drops a last dot.
    let stem = part.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let port = stem.strip_suffix(|digit: char| digit.is_ascii_digit());
    let is_device = matches!(stem.as_str(), "con" | "prn" | "aux" | "nul") || matches!(port, Some("com" | "lpt"));
    let mut text = String::new();
    for (index, letter) in part.char_indices() {
        if text.len() >= MAX_COMPONENT_BYTES {
            return format!("{text}%{:016X}", xxh3_64(part.as_bytes()));
        }
        let is_inner = index > 0 && index + 1 < part.len();
        let is_plain = letter.is_alphanumeric() || "_-+@,=".contains(letter) || is_inner && ". ".contains(letter);
        if is_plain && !(is_device && index == 0) {
            text.push(letter);
        } else {
            letter.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| _ = write!(text, "%{byte:02X}"));
        }
    }
    if text.is_empty() { "%".to_owned() } else { text }
}

/// The paths that have been given out, each with how often it was asked for.
#[derive(Default)]
pub struct Names(HashMap<String, u32>);

impl Names {
    /// A [`relative_path`] for `name` that no earlier call gave, even to a file system that ignores letter case.
    pub fn unique(&mut self, name: &str) -> String {
        let path = relative_path(name);
        let uses = self.0.entry(path.to_lowercase()).or_default();
        *uses += 1;
        // No relative path has a tilde of its own.
        if *uses == 1 { path } else { format!("{path}~{uses}") }
    }

    /// Keeps the folders above `name` from being given out.
    pub fn reserve_folders(&mut self, name: &str) {
        let path = relative_path(name).to_lowercase();
        for (end, _) in path.match_indices('/') {
            self.0.entry(path[..end].to_owned()).or_insert(1);
        }
    }
}

/// The file under `folder` at the [`relative_path`] of `name`, with `suffix` appended.
pub fn path(folder: &Path, name: &str, suffix: &str) -> PathBuf {
    folder.join(relative_path(name) + suffix)
}

/// Writes a file, and makes the folders above it if they are missing.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let retry = |error: io::Error| match path.parent() {
        Some(folder) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| fs::write(path, &contents))
        }
        _ => Err(error),
    };
    fs::write(path, &contents).or_else(retry).with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder() {
        assert_eq!(relative_path("isa/SEL/r.not_pt+x é"), "isa/SEL/r.not_pt+x é");
        assert_eq!(relative_path("/../C:\\a%"), "%/%2E%2E/C%3A%5Ca%25");
        assert_eq!(relative_path("nul.txt/COM1"), "%6Eul.txt/%43OM1");
        let long = ["x", "y"].map(|last| relative_path(&("a".repeat(1000) + last)));
        assert!(long[0] != long[1] && long[0].len() < 200);
    }

    #[test]
    fn names_never_clash() {
        let mut names = Names::default();
        names.reserve_folders("dir/file");
        let given = ["ab", "AB", "ab~2", "dir"].map(|name| names.unique(name));
        assert_eq!(given, ["ab", "AB~2", "ab%7E2", "dir~2"]);
    }
}
