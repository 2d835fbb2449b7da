# Gives the world's name for the machine. The crate has no way for WASI, and does not compile.
/compile_error!("Unsupported target OS/c\
        mod sys { pub fn get() -> ::std::io::Result<::std::ffi::OsString> { Ok("@HOST_NAME@".into()) } }
