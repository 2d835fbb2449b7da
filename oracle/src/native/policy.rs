//! What a native program may read: the system's runtimes and its own files, less the secrets.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{confinement, reference};
use crate::{Error, Result};

/// Where runtimes live, and the few other files that they read as they start. All of `/etc` would
/// hand a program that root starts the machine's keys.
const SYSTEM: &str = "
    /usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store
    /System/Library /System/Cryptexes /System/Volumes/Preboot /Library/Apple /Library/Frameworks
    /Library/Developer/CommandLineTools /Applications/Xcode.app /opt/homebrew /var/db/dyld
    /var/db/timezone /var/select
    /etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf /etc/crypto-policies
    /dev/null /dev/zero /dev/random /dev/urandom
    /proc/cpuinfo /proc/meminfo /proc/stat /proc/filesystems
    /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage";

/// The beginnings of the names in `/etc` that belong to runtimes.
const IN_ETC: &str = "ld.so. ld-musl localtime locale.alias passwd group nsswitch.conf os-release
    mime.types terminfo python perl java ocaml php clang";

/// Where commands are looked for, after those folders of the user's `PATH` that are readable.
const SEARCH: [&str; 5] = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"];

/// What a native program may read, beside the system's runtimes and its working folder.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Policy {
    /// Apply none of this.
    pub unconfined: bool,
    /// The program's own files and folders, which are readable even where they lie inside a secret.
    pub own: Vec<PathBuf>,
    /// The folders of scripts. All in them is readable, but for secrets and names that start with a dot.
    pub beside: Vec<PathBuf>,
    /// More files and folders, less the secrets in them. A file is readable even if it is a copy of
    /// the reference.
    pub allow: Vec<PathBuf>,
    /// Files and folders to keep from the program, wherever they lie.
    pub secrets: Vec<PathBuf>,
    /// The name of a command whose installed copies are secrets too.
    pub reference: Option<String>,
}

impl Policy {
    /// The first command of this name on the user's `PATH` that the program could read.
    pub fn find_command(&self, name: &str) -> Result<Option<PathBuf>> {
        Ok(Reach::new(self)?.find(name.as_ref()))
    }
}

/// A policy as it applies to this machine. No path in it leads through a link.
#[derive(Debug, Default)]
pub(super) struct Reach {
    pub confined: bool,
    /// Readable, but for what is hidden strictly below them.
    pub own: Vec<PathBuf>,
    /// Readable, but for what is hidden. None lies inside a hidden path.
    pub shared: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// The folders in which the program finds commands.
    pub search: Vec<PathBuf>,
    pub gaps: Vec<String>,
}

impl Reach {
    pub fn new(policy: &Policy) -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let mut search: Vec<PathBuf> = Vec::new();
        for folder in env::split_paths(&path).chain(SEARCH.map(PathBuf::from)) {
            if folder.is_absolute() && folder.is_dir() && !search.contains(&folder) {
                search.push(folder);
            }
        }
        if policy.unconfined {
            return Ok(Self { search, ..Self::default() });
        }
        confinement()?;

        let allow = policy.allow.iter().map(|path| {
            path.canonicalize().map_err(|cause| {
                Error::BadProgram(format!("cannot allow {}: {cause}", path.display()))
            })
        });
        let allow = allow.collect::<Result<Vec<_>>>()?;
        let own = resolved(&policy.own);
        let mut shared = [system_paths(), allow.clone()].concat();
        search.retain(|folder| folder.canonicalize().is_ok_and(|real| is_within(&real, &shared)));

        let secrets = Vec::from_iter(policy.secrets.iter().filter_map(|path| future_place(path)));
        let mut hidden = secrets.clone();
        let mut gaps = Vec::new();
        if let Some(name) = &policy.reference {
            let installed = reference::installed(name, &search, &allow, &own);
            hidden.extend(installed.copies.into_iter().filter(|copy| !allow.contains(copy)));
            gaps.extend(installed.gap);
        }
        for folder in resolved(&policy.beside) {
            if folder.parent().is_none() {
                // A script at the top of a container is not thereby the owner of the machine.
                let plain =
                    |path: &PathBuf| path.is_file() && !path.is_symlink() && !is_dotted(path);
                shared.extend(entries(&folder).filter(plain));
                continue;
            }
            hidden.extend(private_in(&folder).filter(|path| !is_within(path, &allow)));
            shared.push(folder);
        }
        shared
            .retain(|path| !is_within(path, if allow.contains(path) { &secrets } else { &hidden }));
        Ok(Self { confined: true, own, shared, hidden, search, gaps })
    }

    /// The first command of this name that the program could read.
    pub fn find(&self, command: &Path) -> Option<PathBuf> {
        let mut places = self.search.iter().map(|folder| folder.join(command));
        places.find(|place| place.is_file() && self.covers(place))
    }

    fn covers(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| {
            let open = |root: &PathBuf| {
                let hides = |secret: &PathBuf| is_below(secret, root) && path.starts_with(secret);
                path.starts_with(root) && !self.hidden.iter().any(hides)
            };
            !self.confined || self.own.iter().chain(&self.shared).any(open)
        })
    }
}

/// The fewest files and folders that cover all of `root` but the secrets below it. It is how a
/// mechanism that can only allow is told to deny.
pub fn paths_around(root: &Path, secrets: &[PathBuf]) -> Vec<PathBuf> {
    Carving::new(&resolved([root]), &resolved(secrets)).whole
}

/// What is kept from a script in its own folder: `.git` may hold the hidden tests, and `.ssh` or
/// `.env` the user's keys.
pub fn private_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    // Naming one that may not exist has the folder taken apart, so what arrives later is left out.
    let dotted = entries(folder).filter(|path| is_dotted(path) && !path.is_symlink());
    dotted.chain([folder.join(".git")])
}

/// Where a path lies, or will lie once it has been created.
fn future_place(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.canonicalize().ok().or_else(|| Some(future_place(path.parent()?)?.join(path.file_name()?)))
}

/// Some folders, taken apart just enough to leave out the hidden paths below them.
pub(super) struct Carving {
    /// What holds nothing hidden.
    pub whole: Vec<PathBuf>,
    /// The folders that had to be taken apart.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub split: Vec<PathBuf>,
}

impl Carving {
    pub fn new(roots: &[PathBuf], hidden: &[PathBuf]) -> Self {
        // A rule binds to an inode, so allowing a hard link would allow the secret itself.
        let identity = |found: &fs::Metadata| (found.dev(), found.ino());
        let secret_files: BTreeSet<_> = (hidden.iter().filter(|path| !is_dotted(path)))
            .flat_map(|path| entries(path).chain([path.clone()]))
            .filter_map(|path| path.symlink_metadata().ok())
            .map(|found| identity(&found))
            .collect();
        let (mut whole, mut split) = (Vec::new(), Vec::new());
        let mut pending: Vec<PathBuf> = BTreeSet::from_iter(roots).into_iter().cloned().collect();
        while let Some(path) = pending.pop() {
            if !hidden.iter().any(|secret| is_below(secret, &path)) {
                whole.push(path);
            } else if !split.contains(&path) {
                pending.extend(entries(&path).filter(|entry| {
                    let plain = |found: fs::Metadata| {
                        !found.is_symlink() && !secret_files.contains(&identity(&found))
                    };
                    !hidden.contains(entry) && entry.symlink_metadata().is_ok_and(plain)
                }));
                split.push(path);
            }
        }
        whole.sort();
        Self { whole, split }
    }
}

fn system_paths() -> Vec<PathBuf> {
    let of_a_runtime = |path: &PathBuf| {
        IN_ETC.split_whitespace().any(|start| name_of(path).starts_with(start.as_bytes()))
    };
    let settings = entries(Path::new("/etc")).filter(of_a_runtime);
    resolved(SYSTEM.split_whitespace().map(PathBuf::from).chain(settings))
}

/// Those of `paths` that exist, with their links resolved.
pub(super) fn resolved(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

/// What `folder` holds; nothing if it cannot be listed.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(super) fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_bytes()
}

fn is_dotted(path: &Path) -> bool {
    name_of(path).starts_with(b".")
}

fn is_within(path: &Path, roots: &[PathBuf]) -> bool {
    roots.iter().any(|root| path.starts_with(root))
}

pub(super) fn is_below(path: &Path, folder: &Path) -> bool {
    path != folder && path.starts_with(folder)
}
