# Gives a terminal its colours and its size as on Linux, where the crate would say that it has neither.
/fn is_a_color_terminal(_out: &Term)/,/^}/{
/^    false/c\
    is_a_terminal(_out) && std::env::var("NO_COLOR").is_err()\
        && std::env::var("TERM").map_or(false, |term| term != "dumb")
}
/fn is_a_terminal(_out: &Term)/,/^}/{
/^    false/c\
    unsafe extern "C" { safe fn isatty(fd: i32) -> i32; }\
    isatty(1 + matches!(_out.target(), crate::term::TermTarget::Stderr) as i32) != 0
}
/fn terminal_size(_out: &Term)/,/^}/{
/^    None/c\
    unsafe extern "C" { fn ioctl(fd: i32, request: i32, ...) -> i32; }\
    let fd = 1 + matches!(_out.target(), crate::term::TermTarget::Stderr) as i32;\
    let mut size = [0u16; 4];\
    unsafe { ioctl(fd, 0x5413, size.as_mut_ptr()) };\
    if size[0] > 0 && size[1] > 0 { Some((size[0], size[1])) } else { None }
}
