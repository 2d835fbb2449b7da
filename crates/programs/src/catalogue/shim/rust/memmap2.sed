# Takes the crate's code for Unix, over the shim's mmap.
/cfg/s/(unix/(target_os = "wasi"/
s/std::os::unix::io/std::os::fd/
/^extern crate libc;/d
s/libc::/crate::libc::/g
/^use std::slice;/r mman.rs
