# Reads and sets times through std, where older versions of the crate would panic or fail.
/^pub fn from_last_modification_time(_meta/,/^}/s/unimplemented!()/_meta.modified().unwrap().into()/
/^pub fn from_last_access_time(_meta/,/^}/s/unimplemented!()/_meta.accessed().unwrap().into()/
/^pub fn from_creation_time(_meta/,/^}/s/unimplemented!()/_meta.created().ok().map(Into::into)/
/^pub fn set_file_times(_p/,/^}/s/Err(.*/set_file_handle_times(\&File::open(_p)?, Some(_atime), Some(_mtime))/
/^pub fn set_file_mtime(_p/,/^}/s/Err(.*/set_file_handle_times(\&File::open(_p)?, None, Some(_mtime))/
/^pub fn set_file_atime(_p/,/^}/s/Err(.*/set_file_handle_times(\&File::open(_p)?, Some(_atime), None)/
/^pub fn set_file_handle_times($/,/^}/{
/"Wasm not implemented"/c\
    let time = |it: FileTime| std::time::UNIX_EPOCH + std::time::Duration::new(it.seconds as u64, it.nanos);\
    let times = _atime.iter().fold(fs::FileTimes::new(), |times, &it| times.set_accessed(time(it)));\
    _f.set_times(_mtime.iter().fold(times, |times, &it| times.set_modified(time(it))))
}
