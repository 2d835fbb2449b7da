//! What a tree's contents do not say: its modes, and which of its names are one file.

use std::collections::BTreeMap;

use crate::{Entry, RelPath, Tree};

/// The modes and hard links of a whole tree. Only what is unusual is listed, and a path that the
/// tree lacks means nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Attributes {
    /// The mode of each file or folder that does not have the [usual](Entry::usual_mode) one. All
    /// the names of one file are listed.
    pub modes: BTreeMap<RelPath, u32>,
    /// For each further name of a file, the first of its names in byte order.
    pub hard_links: BTreeMap<RelPath, RelPath>,
}

impl Attributes {
    /// The bits that a mode can have. No program can set the user or group id bit.
    pub const MODE_BITS: u32 = 0o1777;

    pub fn is_empty(&self) -> bool {
        self.modes.is_empty() && self.hard_links.is_empty()
    }

    /// The mode of `entry`, which stands at `path`.
    pub fn mode(&self, path: &RelPath, entry: &Entry) -> u32 {
        self.modes.get(path).copied().unwrap_or(entry.usual_mode())
    }

    /// Records the mode of `entry`, which stands at `path`. A symbolic link has none of its own.
    pub fn set_mode(&mut self, path: &RelPath, entry: &Entry, mode: u32) {
        let mode = mode & Self::MODE_BITS;
        if mode == entry.usual_mode() || matches!(entry, Entry::Link(_)) {
            self.modes.remove(path);
        } else {
            self.modes.insert(path.clone(), mode);
        }
    }

    /// Those that hold of `tree`. Edits to a case may have removed a file, or changed one of its names'
    /// contents, after which the two are separate files.
    pub fn of(&self, tree: &Tree) -> Self {
        let mut held = Self::default();
        for (path, &mode) in &self.modes {
            let implied = || tree.keys().any(|it| it.is_inside(path)).then_some(&Entry::Dir);
            if let Some(entry) = tree.get(path).or_else(implied) {
                held.set_mode(path, entry, mode);
            }
        }
        for (name, first) in &self.hard_links {
            let is_one_file = matches!(tree.get(name), Some(Entry::File(_)))
                && tree.get(name) == tree.get(first)
                && held.modes.get(name) == held.modes.get(first);
            if is_one_file && first < name && !held.hard_links.contains_key(first) {
                held.hard_links.insert(name.clone(), first.clone());
            }
        }
        held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        RelPath::new(text).unwrap()
    }

    #[test]
    fn only_what_is_unusual_and_still_true_holds() {
        let file = |text: &str| Entry::File(text.into());
        let entries = [("a", file("x")), ("b", file("x")), ("c", file("y")), ("d/e", file(""))];
        let tree = Tree::from(entries.map(|(name, entry)| (path(name), entry)));
        let modes = [("c", 0o644), ("d", 0o555), ("d/e", 0o4755), ("gone", 0o600)];
        let attributes = Attributes {
            modes: modes.map(|(name, mode)| (path(name), mode)).into(),
            hard_links: [(path("b"), path("a")), (path("c"), path("a"))].into(),
        };
        let held = attributes.of(&tree);
        assert_eq!(held.modes, [(path("d"), 0o555), (path("d/e"), 0o755)].into());
        assert_eq!(held.hard_links, [(path("b"), path("a"))].into());
    }
}
