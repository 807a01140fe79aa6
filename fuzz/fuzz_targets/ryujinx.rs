//! The four files of a Ryujinx cache, with a marker between them.

#![no_main]

use heaviside_fuzz::files::{self, caches};
use heaviside_fuzz::{read_and_translate, seed};
use heaviside_tools::formats::Source;

const MARKER: &[u8] = b"<next file>";
const NAMES: [&str; 4] = ["shared.toc", "shared.data", "guest.toc", "guest.data"];

fn seeds() -> [Vec<u8>; 3] {
    [0, 1, 2].map(|compression| {
        let written = caches::ryujinx(&[files::sample("1d_lod")], compression);
        NAMES.map(|name| written.iter().find(|file| file.0 == name).unwrap().1.clone()).join(MARKER)
    })
}

libfuzzer_sys::fuzz_target!(init: seed("ryujinx", seeds()), |input: &[u8]| {
    let (folder, mut rest) = (tempfile::tempdir().unwrap(), input);
    for name in NAMES {
        let end = rest.windows(MARKER.len()).position(|window| window == MARKER).unwrap_or(rest.len());
        std::fs::write(folder.path().join(name), &rest[..end]).unwrap();
        rest = rest.get(end + MARKER.len()..).unwrap_or_default();
    }
    read_and_translate(Source::open(&folder.path().join(NAMES[0])).unwrap());
});
