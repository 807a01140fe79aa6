//! Below the limits memory grows as the program does, and past them a program is refused.

use heaviside_recompiler::ErrorKind;
use heaviside_testkit::large::{REAL_INSTRUCTIONS, Shape, past_limits, translate_on_small_stack};

#[test]
fn ten_times_the_code_takes_about_ten_times_the_memory_and_no_more_stack() {
    for shape in Shape::ALL {
        let [small, large] = [1, 10].map(|times| {
            let (stages, peak) = translate_on_small_stack(&shape.code(times * REAL_INSTRUCTIONS));
            [stages.unwrap()[0].spirv.len() as i64, peak]
        });
        assert!(large[0] < small[0] * 12, "{shape:?}: from {} to {} words", small[0], large[0]);
        // Vectors double, so one that has just done so holds twice what it needs.
        assert!(large[1] < small[1] * 20, "{shape:?}: from {} to {} bytes", small[1], large[1]);
    }
}

#[test]
fn a_program_past_a_limit_is_refused_within_a_gigabyte() {
    for (limit, guest) in past_limits() {
        let (result, peak) = translate_on_small_stack(&guest);
        let kind = result.err().map(|error| error.kind);
        assert_eq!(kind, Some(ErrorKind::LimitExceeded { what: limit.what, limit: limit.most }));
        assert!(peak < 1_000_000_000, "{peak} bytes for too many {}", limit.what);
    }
}
