//! Asks Linux which pages of a memory have been written.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use wasmtime::{MemoryCreator, MemoryType};

use super::faults::faults;
use super::region::Creator;

pub(super) const PAGE: usize = 4096;

/// Bits of an entry in `/proc/self/pagemap`.
const PRESENT: u64 = 1 << 63;
const SWAPPED: u64 = 1 << 62;
const FILE_BACKED: u64 = 1 << 61;

static PAGEMAP: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/self/pagemap").ok());

/// The offsets of the pages of `memory` that are neither untouched nor shared with a file.
pub(super) fn private(memory: &[u8]) -> io::Result<Vec<usize>> {
    const BATCH: usize = 2048;
    let pagemap = PAGEMAP.as_ref().ok_or(io::ErrorKind::Unsupported)?;
    let (first, count) = (memory.as_ptr().addr() / PAGE, memory.len() / PAGE);
    let mut entries = [[0; 8]; BATCH];
    let mut found = Vec::new();
    for start in (0..count).step_by(BATCH) {
        let entries = &mut entries[..BATCH.min(count - start)];
        pagemap.read_exact_at(entries.as_flattened_mut(), (first + start) as u64 * 8)?;
        for (&entry, page) in entries.iter().zip(start..) {
            let entry = u64::from_ne_bytes(entry);
            if entry & (PRESENT | SWAPPED) != 0 && entry & FILE_BACKED == 0 {
                found.push(page * PAGE);
            }
        }
    }
    Ok(found)
}

/// Whether this system reports faults and pages as Linux does. Some sandboxes only pretend to.
pub(in crate::wasm) fn is_supported() -> bool {
    static SUPPORTED: LazyLock<bool> =
        LazyLock::new(|| rustix::param::page_size() == PAGE && sees_a_write().unwrap_or(false));
    *SUPPORTED
}

/// Tries the whole mechanism: an image of one page, which is read and then written.
fn sees_a_write() -> Option<bool> {
    let memory = Creator.new_memory(MemoryType::new(1, None), 1 << 16, None, None, 0).ok()?;
    // SAFETY: the memory is ours alone, and outlives the slice.
    let bytes = unsafe { std::slice::from_raw_parts_mut(memory.as_ptr(), memory.byte_size()) };
    bytes[PAGE] = 1;
    let image = super::Image::default();
    // SAFETY: these are the bytes of a region, and the image serves no other.
    let adopted = unsafe { image.adopt(bytes) } && std::hint::black_box(&*bytes)[PAGE] == 1;
    let (clean, before) = (private(bytes).ok()?.is_empty(), faults());
    std::hint::black_box(&mut *bytes)[PAGE] = 2;
    std::hint::black_box(&*bytes);
    Some(adopted && clean && faults() > before && private(bytes).ok()? == [PAGE])
}
