# Asks whether a stream is a terminal, where the crate would say that none is.
/^pub fn is(_stream: Stream)/,/^}/{
/^    false/c\
    unsafe extern "C" { safe fn isatty(fd: i32) -> i32; }\
    isatty(match _stream { Stream::Stdin => 0, Stream::Stdout => 1, Stream::Stderr => 2 }) != 0
}
