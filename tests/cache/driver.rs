//! The driver's blob beside the cache.

use std::fs;

use heaviside::cache::{DriverBlob, DriverCache};

use crate::Place;
use crate::kit::{Rig, Setup, fragment, vertex};

#[test]
fn a_blob_is_checked_before_the_driver_sees_it_and_is_dropped_alone() {
    let (place, host) = (Place::holding(&[crate::numbered(0)]), Setup::default().host());
    let database = place.bytes();
    let run = || {
        let driver = DriverCache::open(host.device(), &place.path).unwrap();
        let mut rig = Rig::on(&host, host.device(), Setup::with(|it| it.pipeline_cache = driver.handle())).unwrap();
        rig.bind_both(&vertex(1), &fragment(2));
        assert_eq!(rig.pixel(), [0, 0, 2, 1]);
        driver.started_from()
    };
    assert_eq!([run(), run()], [DriverBlob::Absent, DriverBlob::Loaded]);

    let [path] = &DriverCache::files(&place.path)[..] else { panic!("{:?}", place.file_names()) };
    let whole = fs::read(path).unwrap();
    let flipped = (0..whole.len().min(100)).map(|at| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat());
    for damaged in flipped.chain([0, 30, whole.len() - 1].map(|length| whole[..length].to_vec())) {
        fs::write(path, damaged).unwrap();
        assert_eq!(DriverCache::open(host.device(), &place.path).unwrap().started_from(), DriverBlob::Stale);
    }
    assert_eq!(run(), DriverBlob::Loaded);
    assert_eq!((place.bytes(), place.file_names().len()), (database, 2));
}
