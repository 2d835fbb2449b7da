# Accepts a handler, and starts no thread for it: no signal comes to a module. The crate has no way for
# WASI, and does not compile.
/^mod platform;/c\
mod platform {\
    pub type Signal = i32;\
    pub type Error = std::io::Error;\
    pub unsafe fn init_os_handler() -> Result<(), Error> { Ok(()) }\
    pub unsafe fn block_ctrl_c() -> Result<(), Error> { Ok(()) }\
    pub struct NoThread;\
    impl NoThread {\
        pub fn name(self, _: String) -> Self { self }\
        pub fn spawn(self, _: impl FnOnce()) -> Result<(), Error> { Ok(()) }\
    }\
}
s/init_os_handler(overwrite)/init_os_handler()/
s/thread::Builder::new()/platform::NoThread/
s/e == platform::Error::EEXIST/false/
