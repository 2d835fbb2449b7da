//! The difference between the tree that a run was given and the one that it left.

use std::collections::{BTreeMap, BTreeSet};

use super::fs::{Fs, NodeId, NodeKind, ROOT};
use crate::{Attributes, Case, Changes, Entry, RelPath};

/// The most bytes that all paths together may take. Nested folders make that sum quadratic.
const MAX_PATH_BYTES: usize = 64 << 20;

/// Every path whose entry differs from the case's, and the modes and hard links of all that is there
/// now. `None` if the paths are too long to list.
pub(super) fn changes(fs: &Fs, case: &Case) -> Option<(Changes, Attributes)> {
    let mut changes = Changes::new();
    if !fs.touched {
        return Some((changes, case.attributes.of(&case.files)));
    }
    let mut attributes = Attributes::default();
    let mut linked: BTreeMap<NodeId, BTreeSet<RelPath>> = BTreeMap::new();
    let mut unseen: BTreeMap<&[u8], &Entry> = BTreeMap::new();
    for (path, entry) in &case.files {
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
            if fs[id].mode != fs[id].kind.usual_mode() {
                attributes.modes.insert(RelPath::new(&path).ok()?, fs[id].mode);
            }
            if fs[id].links > 1 && matches!(fs[id].kind, NodeKind::File(_)) {
                linked.entry(id).or_default().insert(RelPath::new(&path).ok()?);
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
    for mut names in linked.into_values() {
        let first = names.pop_first()?;
        attributes.hard_links.extend(names.into_iter().map(|name| (name, first.clone())));
    }
    Some((changes, attributes))
}
