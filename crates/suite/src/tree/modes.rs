//! The modes and hard links of real files.
//!
//! A mode that merely comes from the user's umask says nothing, so it is read as the usual one, and
//! a usual one is left to that umask. One folder is then the same case for everyone who checks it out.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use mirrorfuzz_oracle::{Attributes, Entry, RelPath, Tree};
use rustix::fs::Mode;

use super::plan::{entry_at, still_linked};
use crate::{Error, Result, World, store};

/// The only way to learn the umask is to set it, so for that moment it is the strictest.
static UMASK: LazyLock<u32> = LazyLock::new(|| {
    let umask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(umask);
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    umask.bits().into()
});

/// The modes that new files get before a umask: that of a plain one, and that of a program or a folder.
const UNMASKED: [u32; 2] = [0o666, 0o777];

/// The attributes of the real files from which `tree` was read. `place` says where each is.
pub fn read_attributes(tree: &Tree, place: impl Fn(&RelPath) -> PathBuf) -> Attributes {
    let (mut attributes, mut inodes) = (Attributes::default(), Vec::new());
    for (path, entry) in tree.iter().filter(|(_, entry)| !matches!(entry, Entry::Link(_))) {
        let real = place(path);
        let Some(found) = real.metadata().ok().filter(|it| it.is_file() || it.is_dir()) else {
            continue;
        };
        attributes.set_mode(path, entry, in_the_world(found.mode() & Attributes::MODE_BITS, entry));
        if found.nlink() > 1 && !real.is_symlink() {
            inodes.push((path.clone(), (found.dev(), found.ino())));
        }
    }
    attributes.hard_links = still_linked(inodes, tree, &attributes);
    attributes
}

fn in_the_world(mode: u32, entry: &Entry) -> u32 {
    let unmasked = &UNMASKED[usize::from(*entry == Entry::Dir)..];
    unmasked.iter().find(|full| *full & !*UMASK == mode).map_or(mode, |full| full & !World::UMASK)
}

/// Changes the attributes of the real files of `tree` from `old` to `new`.
pub fn write_attributes(
    tree: &Tree,
    [old, new]: [&Attributes; 2],
    place: impl Fn(&RelPath) -> PathBuf,
) -> Result<()> {
    for (name, first) in &new.hard_links {
        let (name, first) = (place(name), place(first));
        if !store::is_same(&name, &first) {
            let linked = fs::remove_file(&name).and_then(|()| fs::hard_link(&first, &name));
            linked.map_err(|cause| Error::io("link", &name, &cause))?;
        }
    }
    let mut paths = Vec::from_iter(old.modes.keys().chain(new.modes.keys()));
    // What lies in a folder comes before the folder is closed.
    paths.sort_by(|a, b| b.cmp(a));
    for path in paths.into_iter().filter(|path| old.modes.get(path) != new.modes.get(path)) {
        if let Some(entry @ (Entry::File(_) | Entry::Dir)) = entry_at(tree, path) {
            store::set_mode(&place(path), new.mode(path, entry))?;
        }
    }
    Ok(())
}
