//! A memory as runs find it, in a file that all instances of a stock share.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;
use std::sync::OnceLock;

use rustix::mm::{self, MapFlags, ProtFlags};

use super::pages::{self, PAGE};

/// Taken from the first instance. If that fails, no instance is kept.
#[derive(Default)]
pub(in crate::wasm) struct Image(OnceLock<Option<Pristine>>);

/// The span of the memory that is not all zeros.
struct Pristine {
    span: Range<usize>,
    file: File,
    view: *const u8,
}

// SAFETY: the view is of a file that nobody writes any more.
unsafe impl Send for Pristine {}
// SAFETY: as above.
unsafe impl Sync for Pristine {}

impl Image {
    /// Puts a copy-on-write view of the image in place of the data in a newly instantiated memory,
    /// so that only the pages which a guest writes become its own.
    ///
    /// # Safety
    ///
    /// `memory` must be all that is open of a `Region`, since its pages are mapped anew, and hold
    /// what each memory that this image has adopted began with.
    pub(super) unsafe fn adopt(&self, memory: &mut [u8]) -> bool {
        let Some(pristine) = self.0.get_or_init(|| Pristine::of(memory).ok()) else { return false };
        let data = &mut memory[pristine.span.clone()];
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::PRIVATE | MapFlags::FIXED;
        let (start, len) = (data.as_mut_ptr().cast(), data.len());
        // SAFETY: whole pages, borrowed exclusively, are replaced by pages with the same contents.
        len == 0 || unsafe { mm::mmap(start, len, access, flags, &pristine.file, 0) }.is_ok()
    }

    /// The part of a range of memory that the image covers, and its bytes.
    fn overlap(&self, range: &Range<usize>) -> (Range<usize>, &[u8]) {
        let Some(Some(pristine)) = self.0.get() else { return (range.end..range.end, &[]) };
        let Range { start, end } = pristine.span;
        let shared = start.clamp(range.start, range.end)..end.clamp(range.start, range.end);
        let from = shared.start.clamp(start, end) - start;
        (shared.clone(), &pristine.bytes()[from..][..shared.len()])
    }

    pub(super) fn restore(&self, memory: &mut [u8], range: Range<usize>) {
        let (shared, bytes) = self.overlap(&range);
        memory[range.start..shared.start].fill(0);
        memory[shared.end..range.end].fill(0);
        memory[shared].copy_from_slice(bytes);
    }

    /// Whether the page at this offset is as it began.
    pub(super) fn matches(&self, memory: &[u8], page: usize) -> bool {
        let range = page..page + PAGE;
        let (_, bytes) = self.overlap(&range);
        &memory[range] == if bytes.is_empty() { &[0; PAGE] } else { bytes }
    }
}

impl Pristine {
    fn of(memory: &[u8]) -> io::Result<Self> {
        let written = pages::private(memory)?;
        let span =
            written.first().map_or(0, |&page| page)..written.last().map_or(0, |&page| page + PAGE);
        let file = anonymous_file()?;
        file.set_len(span.len() as u64)?;
        for pages in super::runs(&written) {
            file.write_all_at(&memory[pages.clone()], (pages.start - span.start) as u64)?;
        }
        let len = span.len().max(PAGE);
        // SAFETY: the kernel chooses addresses that are not in use.
        let view =
            unsafe { mm::mmap(null_mut(), len, ProtFlags::READ, MapFlags::SHARED, &file, 0)? };
        Ok(Self { span, file, view: view.cast() })
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: that much of the file is mapped for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.view, self.span.len()) }
    }
}

impl Drop for Pristine {
    fn drop(&mut self) {
        // SAFETY: no slice of the view outlives `self`.
        let _ = unsafe { mm::munmap(self.view.cast_mut().cast(), self.span.len().max(PAGE)) };
    }
}

#[cfg(target_os = "linux")]
fn anonymous_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("mirrorfuzz-image", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
fn anonymous_file() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
