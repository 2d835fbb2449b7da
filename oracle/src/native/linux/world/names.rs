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
        World::name_file(path.to_str()?, self.user, self.group)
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
