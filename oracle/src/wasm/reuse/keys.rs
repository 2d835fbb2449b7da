//! Memory protection keys, with which a thread opens and closes pages without a system call.
//!
//! `mprotect` takes a lock that all threads share, and interrupts every core when it closes pages.
//! A guest that grows its memory would pay that on each run. Keys only guard a guest's own zeroed
//! pages: the guards around a memory never depend on them.
//!
//! Without keys, scoring hexyl takes about 9% more processor time. A guest that seldom grows its
//! memory gains nothing.

pub(super) use system::{all, open_only, tag};

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod system {
    use std::arch::asm;
    use std::ffi::c_void;
    use std::io;
    use std::sync::LazyLock;

    /// The processor has 15 to give; others in this process may want some.
    const WANTED: usize = 13;

    /// The keys that this process could get. None, if the processor or the kernel has none.
    pub fn all() -> &'static [u32] {
        static KEYS: LazyLock<Vec<u32>> = LazyLock::new(|| {
            // SAFETY: the call takes no pointer, and changes no mapping.
            let allocate = |_| unsafe { libc::syscall(libc::SYS_pkey_alloc, 0, 0) }.try_into().ok();
            (0..WANTED).map_while(allocate).collect()
        });
        &KEYS
    }

    /// Makes pages readable and writable by any thread that has `key` open, and by no other.
    ///
    /// # Safety
    ///
    /// The pages must be the caller's, and be touched only while the key is open.
    pub unsafe fn tag(start: *mut c_void, len: usize, key: u32) -> io::Result<()> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: by the caller's promise.
        match unsafe { libc::syscall(libc::SYS_pkey_mprotect, start, len, access, key) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Opens these of our keys for this thread, and closes the rest of them.
    ///
    /// # Safety
    ///
    /// The thread must hold no slice of pages whose key is closed.
    pub unsafe fn open_only(keys: impl Iterator<Item = u32>) {
        let bits = |mask: u32, key: u32| mask | 3 << (2 * key);
        let ours = all().iter().copied().fold(0, bits);
        if ours == 0 {
            return;
        }
        let closed = ours & !keys.fold(0, bits);
        let before: u32;
        // SAFETY: the kernel gave out keys, so the instructions exist. Only our own keys' bits
        // change, and the write is a barrier to the compiler, since it may touch memory.
        unsafe {
            asm!("rdpkru", in("ecx") 0, out("eax") before, out("edx") _, options(nomem, nostack));
            let after = before & !ours | closed;
            if after != before {
                asm!("wrpkru", in("eax") after, in("ecx") 0, in("edx") 0, options(nostack));
            }
        }
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod system {
    pub fn all() -> &'static [u32] {
        &[]
    }

    /// # Safety
    ///
    /// There is no key to call it with.
    pub unsafe fn tag(_: *mut std::ffi::c_void, _: usize, _: u32) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    /// # Safety
    ///
    /// As on Linux.
    pub unsafe fn open_only(_: impl Iterator<Item = u32>) {}
}
