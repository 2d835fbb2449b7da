//! Hands a guest's coverage and comparisons to libFuzzer, as if the guest had been built for it.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU8, Ordering};

use mirrorfuzz_oracle::wasm::{Operands, Trace};

/// libFuzzer clears and reads all of these for every run, so more would cost speed.
const SLOTS: usize = 1 << 18;

/// libFuzzer takes whatever lies in this section for counters. It looks for it on Linux and the BSDs.
#[used]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = "__libfuzzer_extra_counters"))]
static COUNTERS: Aligned = Aligned([const { AtomicU8::new(0) }; SLOTS]);

/// The counters are cleared a word at a time.
#[repr(align(64))]
struct Aligned([AtomicU8; SLOTS]);

unsafe extern "C" {
    safe fn __sanitizer_cov_trace_cmp4(left: u32, right: u32);
    safe fn __sanitizer_cov_trace_cmp8(left: u64, right: u64);
    fn __sanitizer_weak_hook_memcmp(
        caller: *const c_void,
        left: *const u8,
        right: *const u8,
        length: usize,
        result: c_int,
    );
}

/// Reports what one run touched. Its edges are numbered from `first`.
pub fn report(trace: &Trace, first: usize) {
    for &(edge, count) in &trace.hits {
        COUNTERS.0[(first + edge as usize) % SLOTS].store(count, Ordering::Relaxed);
    }
    for operands in &trace.operands {
        match operands {
            &Operands::Ints(left, right) => match (i32::try_from(left), i32::try_from(right)) {
                (Ok(left), Ok(right)) => __sanitizer_cov_trace_cmp4(left as u32, right as u32),
                _ => __sanitizer_cov_trace_cmp8(left as u64, right as u64),
            },
            Operands::Bytes(left, right) => {
                let length = left.len().max(right.len());
                let [left, right] = [left, right].map(|side| [side, &vec![0; length][..]].concat());
                // SAFETY: both buffers hold at least `length` bytes, and the caller's address is only hashed.
                unsafe {
                    __sanitizer_weak_hook_memcmp(
                        std::ptr::null(),
                        left.as_ptr(),
                        right.as_ptr(),
                        length,
                        1,
                    );
                }
            }
        }
    }
}
