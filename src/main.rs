//! The `mirrorfuzz` command.

fn main() -> std::process::ExitCode {
    // glibc would grow each thread's heap with a system call for every few pages.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets a parameter of the allocator, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 64 << 20);
    }
    mirrorfuzz::cli::main()
}
