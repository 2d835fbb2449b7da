# Finds the home folder as on Unix. The crate has no way for WASI, and does not compile.
s/^#\[cfg(any(unix, /#[cfg(any(target_os = "wasi", /
