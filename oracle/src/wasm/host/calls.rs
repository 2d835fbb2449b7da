//! The 46 calls of WASI preview 1 and those of our extension: their signatures, and their binding to
//! wasmtime.

use wasmparser::ValType;
use wasmtime::{Caller, Linker};

use super::Fail;
use crate::wasm::instance::{State, host_call};

/// The modules from which a guest imports them.
const WASI: &str = "wasi_snapshot_preview1";
pub(crate) const EXTENSION: &str = "mirrorfuzz";

macro_rules! value_type {
    (u32) => {
        ValType::I32
    };
    (u64) => {
        ValType::I64
    };
}

/// In the table, `+` joins parameters that a call is given as one tuple, such as a `Span`.
///
/// Each call is bound as a function pointer, so that wasmtime's glue is compiled once for each
/// signature, and not once for each call.
macro_rules! calls {
    (
        $(from $module:ident {
            $($name:ident($($arg:ident: $ty:tt $(+ $more:ident: $more_ty:tt)*),*);)*
        })*
        sockets { $($socket:ident($($ignored:tt),*);)* }
    ) => {
        /// The parameter and result types of a call, if there is one of this name.
        pub(crate) fn signature(
            module: &str,
            name: &str,
        ) -> Option<(&'static [ValType], &'static [ValType])> {
            const ERRNO: &[ValType] = &[ValType::I32];
            Some(match (module, name) {
                (WASI, "proc_exit") => (&[ValType::I32], &[]),
                $($(($module, stringify!($name)) => {
                    (&[$(value_type!($ty), $(value_type!($more_ty),)*)*], ERRNO)
                })*)*
                $((WASI, stringify!($socket)) => (&[ValType::I32, $(value_type!($ignored)),*], ERRNO),)*
                _ => return None,
            })
        }

        pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
            linker.func_wrap(WASI, "proc_exit", |caller: Caller<State>, code: u32| {
                host_call(caller, ("proc_exit", &[]), &|_, _| Err(Fail::Exit(code as u8))).map(drop)
            })?;
            $($(
                let call: fn(Caller<State>, $($ty, $($more_ty,)*)*) -> _ =
                    |caller, $($arg, $($more,)*)*| {
                        let seen = (stringify!($name), &[$(u64::from($arg)),*][..]);
                        host_call(caller, seen, &|host, guest| {
                            host.$name(guest, $(($arg $(, $more)*)),*)
                        })
                    };
                linker.func_wrap($module, stringify!($name), call)?;
            )*)*
            $(
                let call: fn(Caller<State>, u32, $($ignored),*) -> _ =
                    |caller, fd, $(_: $ignored),*| {
                        host_call(caller, (stringify!($socket), &[]), &|host, _| host.no_socket(fd))
                    };
                linker.func_wrap(WASI, stringify!($socket), call)?;
            )*
            Ok(())
        }
    };
}

calls! {
    from WASI {
        args_get(pointers: u32, buffer: u32);
        args_sizes_get(count: u32, size: u32);
        clock_res_get(clock: u32, out: u32);
        clock_time_get(clock: u32, precision: u64, out: u32);
        environ_get(pointers: u32, buffer: u32);
        environ_sizes_get(count: u32, size: u32);
        fd_advise(fd: u32, offset: u64, len: u64, advice: u32);
        fd_allocate(fd: u32, offset: u64, len: u64);
        fd_close(fd: u32);
        fd_datasync(fd: u32);
        fd_fdstat_get(fd: u32, out: u32);
        fd_fdstat_set_flags(fd: u32, flags: u32);
        fd_fdstat_set_rights(fd: u32, base: u64, inherited: u64);
        fd_filestat_get(fd: u32, out: u32);
        fd_filestat_set_size(fd: u32, size: u64);
        fd_filestat_set_times(fd: u32, accessed: u64 + modified: u64 + which: u32);
        fd_pread(fd: u32, vector: u32 + count: u32, offset: u64, out: u32);
        fd_prestat_dir_name(fd: u32, out: u32 + room: u32);
        fd_prestat_get(fd: u32, out: u32);
        fd_pwrite(fd: u32, vector: u32 + count: u32, offset: u64, out: u32);
        fd_read(fd: u32, vector: u32 + count: u32, out: u32);
        fd_readdir(fd: u32, buffer: u32 + room: u32, cookie: u64, out: u32);
        fd_renumber(from: u32, to: u32);
        fd_seek(fd: u32, offset: u64, whence: u32, out: u32);
        fd_sync(fd: u32);
        fd_tell(fd: u32, out: u32);
        fd_write(fd: u32, vector: u32 + count: u32, out: u32);
        path_create_directory(fd: u32, path: u32 + len: u32);
        path_filestat_get(fd: u32, lookup: u32, path: u32 + len: u32, out: u32);
        path_filestat_set_times(
            fd: u32, lookup: u32, path: u32 + len: u32,
            accessed: u64 + modified: u64 + which: u32
        );
        path_link(
            from_fd: u32, lookup: u32, from: u32 + from_len: u32, to_fd: u32, to: u32 + to_len: u32
        );
        path_open(
            fd: u32, lookup: u32, path: u32 + len: u32, how: u32, wanted: u64, inherited: u64,
            flags: u32, out: u32
        );
        path_readlink(fd: u32, path: u32 + len: u32, buffer: u32 + room: u32, out: u32);
        path_remove_directory(fd: u32, path: u32 + len: u32);
        path_rename(from_fd: u32, from: u32 + from_len: u32, to_fd: u32, to: u32 + to_len: u32);
        path_symlink(target: u32 + target_len: u32, fd: u32, path: u32 + len: u32);
        path_unlink_file(fd: u32, path: u32 + len: u32);
        poll_oneoff(subscriptions: u32, events: u32, count: u32, out: u32);
        proc_raise(signal: u32);
        random_get(buffer: u32 + len: u32);
        sched_yield();
    }
    from EXTENSION {
        fd_chmod(fd: u32, mode: u32);
        fd_terminal_size(fd: u32, out: u32);
        getcwd(buffer: u32 + room: u32, out: u32);
        next_mode(mode: u32);
        path_chdir(fd: u32, path: u32 + len: u32);
        path_chmod(fd: u32, lookup: u32, path: u32 + len: u32, mode: u32);
        proc_die(signal: u32);
        random_seed_get(buffer: u32 + len: u32);
        umask(mask: u32, out: u32);
    }
    sockets {
        sock_accept(u32, u32);
        sock_recv(u32, u32, u32, u32, u32);
        sock_send(u32, u32, u32, u32);
        sock_shutdown(u32);
    }
}
