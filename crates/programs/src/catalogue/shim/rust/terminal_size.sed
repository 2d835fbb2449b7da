# Asks for the size as on Linux, where the crate would say that there is none. clap wraps help by it.
/^#\[cfg(not(any(unix, windows)))\]/,/^}/{
/^    None/c\
    unsafe extern "C" { fn ioctl(fd: i32, request: i32, ...) -> i32; }\
    let mut size = [0u16; 4];\
    let found = [1, 2, 0].iter().any(|&fd| unsafe { ioctl(fd, 0x5413, size.as_mut_ptr()) } == 0);\
    if found { Some((Width(size[1]), Height(size[0]))) } else { None }
}
