//! Turns names from untrusted files into paths.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A path that stays within the folder that it is joined to, with one component for each part of `name` between
/// slashes. Other names give other paths: whatever a file system may treat specially is written as `%XX`.
pub fn relative_path(name: &str) -> PathBuf {
    name.split('/').map(component).collect()
}

/// Writes a file under `folder`, at the [`relative_path`] of `name` with `suffix` appended.
pub fn write(folder: &Path, name: &str, suffix: &str, contents: &[u8]) -> Result<()> {
    let mut path = folder.join(relative_path(name));
    path.as_mut_os_string().push(suffix);
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, contents));
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn component(part: &str) -> String {
    let mut text = String::new();
    for (index, byte) in part.bytes().enumerate() {
        if byte.is_ascii_alphanumeric() || b"_-+@,=".contains(&byte) || (byte == b'.' && index > 0) {
            text.push(byte.into());
        } else {
            write!(text, "%{byte:02X}").ok();
        }
    }
    if text.is_empty() { "%".to_owned() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder() {
        assert_eq!(relative_path("isa/SEL/r.not_pt+x"), PathBuf::from("isa/SEL/r.not_pt+x"));
        assert_eq!(relative_path("/../C:\\a b%"), PathBuf::from("%/%2E./C%3A%5Ca%20b%25"));
    }
}
