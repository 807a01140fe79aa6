//! What a shader manager has done.

use std::sync::atomic::{AtomicU64, Ordering};

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        /// What a [`ShaderManager`](crate::ShaderManager) and its contexts have done since it was made.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
        #[repr(C)]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)+
        }

        impl std::ops::Sub for Counters {
            type Output = Self;

            /// What was done between two readings.
            fn sub(self, earlier: Self) -> Self {
                Self { $($name: self.$name.saturating_sub(earlier.$name),)+ }
            }
        }

        #[derive(Default)]
        pub(crate) struct LiveCounters {
            $(pub $name: Counter,)+
        }

        impl LiveCounters {
            pub fn read(&self) -> Counters {
                Counters { $($name: self.$name.0.load(Ordering::Relaxed),)+ }
            }
        }
    };
}

counters! {
    /// The guest programs that were parsed.
    programs_parsed,
    /// The programs that were compared with guest memory after a write to it.
    programs_rechecked,
    /// The pairs of VertexA and VertexB that were combined.
    programs_combined,
    /// The stages that were translated to SPIR-V.
    modules_translated,
    /// The libraries with shaders that the driver compiled.
    libraries_compiled,
    /// The pipelines that were linked from libraries.
    pipelines_linked,
    /// The pipelines that the driver compiled whole, other than to replace a linked one.
    pipelines_compiled,
    /// The linked pipelines that an optimised one has replaced.
    pipelines_optimized,
    /// The pipelines that were dropped from the cache to make room.
    pipelines_evicted,
    /// The times that a draw or dispatch found its pipeline not made yet.
    draws_unready,
    /// The time that draws and dispatches spent making pipelines or waiting for them.
    draw_wait_nanoseconds,
}

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }
}
