//! What a case may have beyond its texts: a clock, kinds of stream, modes and links.

use mirrorfuzz_oracle::{Entry, RelPath, Sink, Source, Tree};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::Case;

/// One way in which a case departs from pipes, plain files and the world's time.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Circumstance {
    Clock,
    StdinFile,
    StdinTerminal,
    StdoutTerminal,
    StdoutClosed,
    StdoutFull,
    Modes,
    HardLinks,
    Symlinks,
}

impl Circumstance {
    /// Those that a case has.
    pub fn of(case: &Case) -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(|it| it.is_in(case))
    }

    /// Its name in labels, in a scope and in a file of known differences.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What follows "with" in a sentence about a case.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Clock => "the clock at a certain time",
            Self::StdinFile => "input from a file",
            Self::StdinTerminal => "input from a terminal",
            Self::StdoutTerminal => "output to a terminal",
            Self::StdoutClosed => "output to a closed pipe",
            Self::StdoutFull => "output to a full device",
            Self::Modes => "an unusual mode",
            Self::HardLinks => "a hard link",
            Self::Symlinks => "a symbolic link",
        }
    }

    pub fn is_in(self, case: &Case) -> bool {
        let attributes = || case.attributes.of(&case.files);
        match self {
            Self::Clock => case.clock.is_some(),
            Self::StdinFile => case.streams.stdin == Source::File,
            Self::StdinTerminal => case.streams.stdin == Source::Terminal,
            Self::StdoutTerminal => matches!(case.streams.stdout, Sink::Terminal(_)),
            Self::StdoutClosed => case.streams.stdout == Sink::Closed,
            Self::StdoutFull => case.streams.stdout == Sink::Full,
            Self::Modes => !attributes().modes.is_empty(),
            Self::HardLinks => !attributes().hard_links.is_empty(),
            Self::Symlinks => case.files.values().any(|entry| matches!(entry, Entry::Link(_))),
        }
    }

    /// The case without it. A symbolic link gives way to a copy of the file that it leads to, if any.
    pub fn taken_from(self, case: &Case) -> Case {
        let mut plain = case.clone();
        match self {
            _ if !self.is_in(case) => {}
            Self::Clock => plain.clock = None,
            Self::StdinFile | Self::StdinTerminal => plain.streams.stdin = Source::Pipe,
            Self::StdoutTerminal | Self::StdoutClosed | Self::StdoutFull => {
                plain.streams.stdout = Sink::Pipe;
            }
            Self::Modes => plain.attributes.modes.clear(),
            Self::HardLinks => plain.attributes.hard_links.clear(),
            Self::Symlinks => {
                let copy = |(path, entry): (&RelPath, &Entry)| match entry {
                    Entry::Link(_) => Some((path.clone(), file_behind(path, &case.files)?.clone())),
                    _ => Some((path.clone(), entry.clone())),
                };
                plain.files = case.files.iter().filter_map(copy).collect();
            }
        }
        plain
    }
}

/// The regular file at the end of a chain of links.
fn file_behind<'a>(link: &RelPath, files: &'a Tree) -> Option<&'a Entry> {
    let mut path = link.clone();
    // A chain that is longer than the tree is a loop.
    for _ in 0..files.len() {
        match files.get(&path)? {
            Entry::Link(target) => {
                let folder = path.parents().last().map(|it| [it.as_bytes(), b"/"].concat());
                path = RelPath::new([&folder.unwrap_or_default(), &target[..]].concat()).ok()?;
            }
            Entry::Dir => return None,
            file @ Entry::File(_) => return Some(file),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        RelPath::new(text).unwrap()
    }

    #[test]
    fn each_is_taken_away_alone_and_a_link_leaves_a_copy() {
        let (file, link) = (Entry::File(b"x".to_vec()), |to: &str| Entry::Link(to.into()));
        let files = [
            ("a", file.clone()),
            ("b", file.clone()),
            ("d/far", link("near")),
            ("d/near", link("real")),
            ("d/real", file.clone()),
            ("loop", link("loop")),
        ];
        let mut case = Case { clock: Some(5), ..Case::default() };
        case.files = files.map(|(name, entry)| (path(name), entry)).into();
        case.attributes.modes.insert(path("d"), 0o555);
        case.attributes.hard_links.insert(path("b"), path("a"));
        (case.streams.stdin, case.streams.stdout) = (Source::File, Sink::Full);
        let all = Vec::from_iter(Circumstance::of(&case));
        assert_eq!(
            Vec::from_iter(all.iter().map(|it| it.name())),
            ["clock", "stdin-file", "stdout-full", "modes", "hard-links", "symlinks"]
        );
        for &taken in Circumstance::VARIANTS {
            let others = all.iter().copied().filter(|&it| it != taken);
            assert!(Circumstance::of(&taken.taken_from(&case)).eq(others), "{taken:?}");
        }
        let copied = Circumstance::Symlinks.taken_from(&case).files;
        assert_eq!((copied.get(&path("d/far")), copied.get(&path("loop"))), (Some(&file), None));
    }
}
