# Gives the crates dirs and directories what their code for Linux needs.
s/cfg(all(unix, not(any(target_os = "macos"/cfg(all(not(any(target_os = "macos"/
s/^    any(target_family = "unix", target_os = "redox"),/    all(),/
s/^    env::var_os("XDG/    ::std::env::var_os("XDG/
s/std::os::unix::ffi/std::os::wasi::ffi/
/^pub fn is_absolute_path(/,/^}/{
/^}/a\
pub fn home_dir() -> Option<PathBuf> { std::env::home_dir() }
}
