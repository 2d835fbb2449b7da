//! Linear memories that we map ourselves, since wasmtime's own cannot shrink.

use std::cell::RefCell;
use std::ffi::c_void;
use std::io;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use wasmtime::{LinearMemory, MemoryCreator, MemoryType};

use super::keys;

/// All that a 32-bit memory can address.
const CAPACITY: usize = 1 << 32;

/// Addresses for one memory between two guards. Only the first `size` bytes can be touched.
pub(super) struct Region {
    mapping: *mut c_void,
    mapped: usize,
    guard: usize,
    size: AtomicUsize,
    fence: Mutex<Fence>,
}

/// What makes the bytes beyond a memory's size fault.
#[derive(Default)]
struct Fence {
    /// The page tables refuse whatever lies beyond this.
    open: usize,
    /// Sizes that the memory has had, in order. It can return to any of them by keys alone.
    zones: Vec<Zone>,
}

/// The pages from the end of the zone before. The first is the initial memory, and needs no key.
struct Zone {
    end: usize,
    key: Option<u32>,
}

// SAFETY: a region owns its mapping, and hands out no reference into it.
unsafe impl Send for Region {}
// SAFETY: as above; what changes in it is atomic or locked.
unsafe impl Sync for Region {}

impl Region {
    fn new(reserved: usize, guard: usize) -> io::Result<Self> {
        let mapped = guard + reserved.max(CAPACITY) + guard;
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses addresses that are not in use.
        let mapping = unsafe { mm::mmap_anonymous(null_mut(), mapped, ProtFlags::empty(), flags)? };
        // A huge page would make 2 MiB dirty at once, and could appear without a fault.
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no contents. A kernel without huge pages refuses it.
        let _ = unsafe { mm::madvise(mapping, mapped, mm::Advice::LinuxNoHugepage) };
        Ok(Self { mapping, mapped, guard, size: AtomicUsize::new(0), fence: Mutex::default() })
    }

    pub fn base(&self) -> *mut u8 {
        self.at(0).cast()
    }

    fn at(&self, offset: usize) -> *mut c_void {
        self.mapping.wrapping_byte_add(self.guard + offset)
    }

    /// Moves the end of the memory, and [enters](Self::enter) it if it has been entered before.
    ///
    /// # Safety
    ///
    /// As for `enter`. Before the memory grows, the pages beyond it must hold zeros. When it shrinks
    /// no slice of it may be alive, and wasmtime must read the size again before it touches it.
    pub unsafe fn resize(&self, size: usize) -> io::Result<()> {
        if size > CAPACITY {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let mut fence = self.fence();
        let zone = fence.zones.binary_search_by_key(&size, |zone| zone.end);
        let open = match (zone, fence.zones.last()) {
            // Closed keys guard what lies between here and the end of the last zone.
            (Ok(_), Some(last)) => fence.open.clamp(size, last.end),
            _ => size,
        };
        if open != fence.open {
            let mut access = MprotectFlags::empty();
            access.set(MprotectFlags::READ | MprotectFlags::WRITE, open > fence.open);
            let (start, len) = (self.at(open.min(fence.open)), open.abs_diff(fence.open));
            // SAFETY: the range lies within the mapping, and no slice of what it closes is alive.
            unsafe { mm::mprotect(start, len, access)? };
            fence.open = open;
        }
        if let Err(position @ 1..) = zone
            && let Some(&key) = keys::all().get(fence.zones.len() - 1)
        {
            let start = fence.zones[position - 1].end;
            // SAFETY: the range lies within the mapping. Whichever thread uses the memory has
            // called `enter`, which opens the key of every zone within its size.
            unsafe { keys::tag(self.at(start), size - start, key)? };
            fence.zones.insert(position, Zone { end: size, key: Some(key) });
        }
        self.size.store(size, Relaxed);
        if !fence.zones.is_empty() {
            drop(fence);
            // SAFETY: by the caller's promise.
            unsafe { self.enter() };
        }
        Ok(())
    }

    /// Opens, for this thread, each zone that begins within the memory, and closes all others. From
    /// the first call on, the sizes to which the memory grows are remembered as zones.
    ///
    /// # Safety
    ///
    /// Regions share keys. So from then on, each thread must enter this region before it touches it,
    /// and must touch no other that has been entered until it enters that one again.
    pub unsafe fn enter(&self) {
        let (mut fence, size) = (self.fence(), self.size.load(Relaxed));
        if fence.zones.is_empty() {
            fence.zones.push(Zone { end: size, key: None });
        } else if fence.zones.len() > 1 {
            let begun = fence.zones.windows(2).take_while(|pair| pair[0].end < size);
            // SAFETY: by the caller's promise.
            unsafe { keys::open_only(begun.filter_map(|pair| pair[1].key)) };
        }
    }

    fn fence(&self) -> MutexGuard<'_, Fence> {
        self.fence.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives pages back to the system. They then read as the image does, or as zeros beyond it.
    ///
    /// # Safety
    ///
    /// No slice of these pages may be alive.
    pub unsafe fn discard(&self, pages: Range<usize>) -> io::Result<()> {
        assert!(pages.end <= CAPACITY);
        #[cfg(target_os = "linux")]
        // SAFETY: the range lies within the mapping, and no slice of it is alive.
        unsafe {
            mm::madvise(self.at(pages.start), pages.len(), mm::Advice::LinuxDontNeed)?
        };
        if cfg!(target_os = "linux") { Ok(()) } else { Err(io::ErrorKind::Unsupported.into()) }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: wasmtime has dropped its share too, so nothing refers to the mapping.
        let _ = unsafe { mm::munmap(self.mapping, self.mapped) };
    }
}

struct Memory(Arc<Region>);

// SAFETY: the first `size` bytes are accessible, and all else up to the end of the guard faults.
// The base never moves. It shrinks only between runs, when no compiled code is on the stack.
unsafe impl LinearMemory for Memory {
    fn byte_size(&self) -> usize {
        self.0.size.load(Relaxed)
    }

    fn byte_capacity(&self) -> usize {
        CAPACITY
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        // SAFETY: wasmtime only grows a memory, on the thread that runs its guest. What an earlier
        // run wrote beyond the size was zeroed before the memory shrank.
        unsafe { self.0.resize(size) }.map_err(Into::into)
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.base()
    }
}

thread_local! {
    /// The regions made on this thread, while someone wants to know.
    static CREATED: RefCell<Option<Vec<Arc<Region>>>> = const { RefCell::new(None) };
}

/// Runs `work`, and gives the regions that wasmtime asked for meanwhile.
pub(super) fn created_by<T>(work: impl FnOnce() -> T) -> (T, Vec<Arc<Region>>) {
    CREATED.set(Some(Vec::new()));
    (work(), CREATED.take().unwrap_or_default())
}

pub(super) struct Creator;

// SAFETY: each memory is new and zeroed, with the reservation and the guard that were asked for.
unsafe impl MemoryCreator for Creator {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        reserved: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let region =
            Region::new(reserved.unwrap_or(0), guard).map_err(|error| error.to_string())?;
        // SAFETY: the region is new, so it holds zeros and has not been entered.
        unsafe { region.resize(minimum) }.map_err(|error| error.to_string())?;
        let region = Arc::new(region);
        CREATED.with_borrow_mut(|created| created.as_mut().map(|list| list.push(region.clone())));
        Ok(Box::new(Memory(region)))
    }
}
