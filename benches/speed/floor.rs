//! The share of a run that is spent in the guest's own code, by sampling the instruction pointer.

/// Runs `work` on the main thread. Gives the share of samples in compiled modules, or NaN.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn guest_share(work: impl FnOnce()) -> f64 {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    const INTERVAL_MICROSECONDS: i64 = 487;
    static SAMPLES: [AtomicUsize; 1 << 14] = [const { AtomicUsize::new(0) }; 1 << 14];
    static TAKEN: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn sample(_: i32, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
        // SAFETY: with `SA_SIGINFO` the kernel passes the interrupted context.
        let address = unsafe { (*context).uc_mcontext.gregs[libc::REG_RIP as usize] };
        SAMPLES[TAKEN.fetch_add(1, Relaxed) % SAMPLES.len()].store(address as usize, Relaxed);
    }

    let set_timer = |tv_usec| {
        let period = libc::timeval { tv_sec: 0, tv_usec };
        let timer = libc::itimerval { it_interval: period, it_value: period };
        // SAFETY: the pointer is to a whole `itimerval`.
        unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_REAL, &raw const timer, 0) };
    };
    // SAFETY: all zeros is a valid `sigaction`, and the handler touches only atomics.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = sample as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGALRM, &action, std::ptr::null_mut());
    }
    TAKEN.store(0, Relaxed);
    set_timer(INTERVAL_MICROSECONDS);
    work();
    set_timer(0);

    // Compiled modules are mapped from the cache. Time in the kernel falls to whoever called it.
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let range = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    let code: Vec<_> =
        maps.lines().filter(|line| line.contains(".compiled")).filter_map(range).collect();
    let samples = &SAMPLES[..TAKEN.load(Relaxed).min(SAMPLES.len())];
    let in_guest =
        |sample: &&AtomicUsize| code.iter().any(|range| range.contains(&sample.load(Relaxed)));
    if code.is_empty() {
        f64::NAN
    } else {
        samples.iter().filter(in_guest).count() as f64 / samples.len() as f64
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn guest_share(_: impl FnOnce()) -> f64 {
    f64::NAN
}
