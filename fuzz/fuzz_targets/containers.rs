//! Any bytes as a file of whichever format they look like: DKSH, NVN, BNSH, BFSHA, yuzu, Skyline, bare code or a suite.

#![no_main]

use heaviside_fuzz::files::caches::{self, Yuzu};
use heaviside_fuzz::{files, read_and_translate, seed};
use heaviside_tools::formats::Source;

const SUITE: &str = r#"{"name":"a","programs":{"compute":{"code":"4AcAAAAAAAAPAAcAAAAA4w==","local_size":[1,1,1]}},
"textures":[{"id":1,"type":"2d","format":"R8_UINT","size":[1,1,1],"data":"AA=="}],"state":{"early_z":true},
"steps":[{"op":"cbuf","stage":"compute","index":1,"data":"AAAAAA=="},{"op":"dispatch","groups":[1,1,1]}]}"#;

fn seeds() -> [Vec<u8>; 9] {
    let pipeline = files::sample("1d_lod");
    [
        files::dksh(pipeline),
        files::nvn_pair(pipeline, 1),
        files::nvn_table(pipeline),
        files::bnsh(&[pipeline]),
        files::bfsha(&[files::bnsh(&[pipeline])]),
        Yuzu::LAST.file(&[pipeline]),
        caches::skyline(&[pipeline]),
        pipeline.programs[1].code.clone(),
        SUITE.replace('\n', "").into_bytes(),
    ]
}

libfuzzer_sys::fuzz_target!(init: seed("containers", seeds()), |input: &[u8]| {
    read_and_translate(Source::from_bytes("input.bin", input.to_vec()));
});
