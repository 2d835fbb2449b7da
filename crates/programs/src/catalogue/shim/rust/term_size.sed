# Asks for the size as on Linux, where the crate would say that there is none. clap 2 wraps help by it.
s/^\(pub fn dimensions_stdin().*\){ None }/\1{ ask(0) }/
s/^\(pub fn dimensions_stdout().*\){ None }/\1{ ask(1) }/
s/^\(pub fn dimensions_stderr().*\){ None }/\1{ ask(2) }/
/^pub fn dimensions().*{ None }/c\
pub fn dimensions() -> Option<(usize, usize)> { ask(1).or_else(|| ask(0)).or_else(|| ask(2)) }\
fn ask(fd: i32) -> Option<(usize, usize)> {\
    unsafe extern "C" { fn ioctl(fd: i32, request: i32, ...) -> i32; }\
    let mut size = [0u16; 4];\
    unsafe { ioctl(fd, 0x5413, size.as_mut_ptr()) };\
    if size[0] > 0 && size[1] > 0 { Some((size[1].into(), size[0].into())) } else { None }\
}
