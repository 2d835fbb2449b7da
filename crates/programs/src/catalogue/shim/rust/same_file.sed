# Compares devices and inodes as on Unix, where the crate would fail. walkdir follows links by it.
/cfg/s/"redox", unix/"wasi", unix/
s/std::os::unix::io/std::os::fd/
/^use std::os::unix::fs::MetadataExt;/c\
unsafe extern "C" { fn __wasi_fd_filestat_get(fd: i32, about: *mut [u64; 8]) -> u16; }
/let md = file.metadata()?;/a\
        let mut about = [0; 8];\
        unsafe { __wasi_fd_filestat_get(file.as_raw_fd(), &mut about) };
s/ md\.dev()/ about[0]/
s/ md\.ino()/ about[1]/
