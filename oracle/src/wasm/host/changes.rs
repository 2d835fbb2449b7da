//! The difference between the tree that a run was given and the one that it left.

use std::collections::BTreeMap;

use super::fs::{Fs, NodeKind, ROOT};
use crate::{Changes, Entry, RelPath, Tree};

/// The most bytes that all paths together may take. Nested folders make that sum quadratic.
const MAX_PATH_BYTES: usize = 64 << 20;

/// Every path whose entry differs from `before`, or `None` if the paths are too long to list.
pub(super) fn changes(fs: &Fs, before: &Tree) -> Option<Changes> {
    let mut changes = Changes::new();
    if !fs.touched {
        return Some(changes);
    }
    let mut unseen: BTreeMap<&[u8], &Entry> = BTreeMap::new();
    for (path, entry) in before {
        let path = path.as_bytes();
        unseen.extend(memchr::memchr_iter(b'/', path).map(|end| (&path[..end], &Entry::Dir)));
        unseen.insert(path, entry);
    }
    let mut room = MAX_PATH_BYTES;
    let mut folders = vec![(ROOT, Vec::new())];
    while let Some((folder, prefix)) = folders.pop() {
        for (name, &id) in &fs.folder(folder).ok()?.entries {
            let path = [prefix.as_slice(), name].concat();
            room = room.checked_sub(path.len())?;
            if fs[id].is_folder() {
                folders.push((id, [&path, b"/".as_slice()].concat()));
            }
            let entry = match (&fs[id].kind, unseen.remove(path.as_slice())) {
                (NodeKind::File(now), Some(Entry::File(then)))
                | (NodeKind::Link(now), Some(Entry::Link(then)))
                    if now == then =>
                {
                    continue;
                }
                (NodeKind::Folder(_), Some(Entry::Dir)) => continue,
                (NodeKind::File(bytes), _) => Entry::File(bytes.clone()),
                (NodeKind::Link(target), _) => Entry::Link(target.clone()),
                _ => Entry::Dir,
            };
            changes.insert(RelPath::new(path).ok()?, Some(entry));
        }
    }
    for path in unseen.into_keys() {
        changes.insert(RelPath::new(path).ok()?, None);
    }
    Some(changes)
}
