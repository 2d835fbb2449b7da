/// What the crates memmap and memmap2 use of the crate libc, which they have only on Unix.
#[allow(warnings)]
mod libc {
    pub use std::os::raw::{c_int, c_void};
    pub type off_t = i64;
    pub type size_t = usize;

    pub const MAP_FAILED: *mut c_void = !0 as *mut c_void;
    pub const MAP_SHARED: c_int = 1;
    pub const MAP_PRIVATE: c_int = 2;
    pub const MAP_ANON: c_int = 0x20;
    pub const PROT_READ: c_int = 1;
    pub const PROT_WRITE: c_int = 2;
    pub const PROT_EXEC: c_int = 4;
    pub const MS_ASYNC: c_int = 1;
    pub const MS_SYNC: c_int = 4;
    pub const MADV_NORMAL: c_int = 0;
    pub const MADV_RANDOM: c_int = 1;
    pub const MADV_SEQUENTIAL: c_int = 2;
    pub const MADV_WILLNEED: c_int = 3;
    pub const MADV_DONTNEED: c_int = 4;
    pub const _SC_PAGESIZE: c_int = 30;

    #[repr(C)]
    pub struct stat {
        before: [u64; 6],
        pub st_size: off_t,
        after: [u64; 11],
    }

    /// The size of a page in maps.c.
    pub unsafe fn sysconf(_: c_int) -> isize {
        4096
    }

    unsafe extern "C" {
        pub fn fstat(fd: c_int, about: *mut stat) -> c_int;
        pub fn mmap(
            _: *mut c_void,
            _: usize,
            _: c_int,
            _: c_int,
            _: c_int,
            _: off_t,
        ) -> *mut c_void;
        pub fn munmap(address: *mut c_void, length: usize) -> c_int;
        pub fn mprotect(address: *mut c_void, length: usize, protection: c_int) -> c_int;
        pub fn madvise(address: *mut c_void, length: usize, advice: c_int) -> c_int;
        pub fn msync(address: *mut c_void, length: usize, flags: c_int) -> c_int;
        pub fn mlock(address: *const c_void, length: usize) -> c_int;
        pub fn munlock(address: *const c_void, length: usize) -> c_int;
    }
}
