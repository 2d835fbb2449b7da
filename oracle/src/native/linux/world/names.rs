//! The names of the host and of the user.

use std::mem;
use std::path::Path;

use rustix::io::Result;
use rustix::process::{getegid, geteuid};

use crate::World;
use crate::native::linux::caller::Caller;
use crate::native::linux::requests::Answer;

/// The numbers that a program finds for its user and group.
#[derive(Clone, Copy)]
pub(in crate::native::linux) struct Identity {
    pub user: u32,
    pub group: u32,
}

impl Identity {
    /// It takes a user namespace.
    pub const OF_WORLD: Self = Self { user: World::USER_ID, group: World::USER_ID };

    pub fn real() -> Self {
        Self { user: geteuid().as_raw(), group: getegid().as_raw() }
    }

    /// What the file at `path` holds, if it is one that gives names.
    pub(super) fn table(self, path: &Path) -> Option<String> {
        let (Self { user, group }, name, home) = (self, World::USER, World::NO_HOME);
        match path.to_str()? {
            "/etc/passwd" => Some(format!(
                "{name}:x:{user}:{group}::{home}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n\
                 nobody:x:65534:65534::{home}:/bin/false\n"
            )),
            "/etc/group" => Some(format!("{name}:x:{group}:\nroot:x:0:\nnogroup:x:65534:\n")),
            "/etc/hostname" | "/proc/sys/kernel/hostname" => {
                Some(format!("{}\n", World::HOST_NAME))
            }
            _ => None,
        }
    }
}

pub(super) fn uname(caller: &Caller<'_>, into: u64) -> Result<Answer> {
    // SAFETY: the structure is arrays of characters, which the call only fills.
    let mut names = unsafe {
        let mut names: libc::utsname = mem::zeroed();
        libc::uname(&mut names);
        names
    };
    for (field, name) in
        [(&mut names.nodename, World::HOST_NAME), (&mut names.domainname, "(none)")]
    {
        *field = std::array::from_fn(|at| name.as_bytes().get(at).map_or(0, |&byte| byte as _));
    }
    caller.write(into, &names).map(|()| Answer::Value(0))
}
