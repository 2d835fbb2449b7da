//! Everything that one run of a program is given.

use std::collections::BTreeMap;

use crate::{Attributes, Entry, Error, Outcome, Result, Streams, Tree, apply_changes};

/// Arguments, environment, standard input and files, all as bytes, and the circumstances of the run.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Case {
    /// The arguments after `argv[0]`.
    pub args: Vec<Vec<u8>>,
    /// Variables laid over the world's environment.
    pub env: BTreeMap<Vec<u8>, Vec<u8>>,
    /// What standard input holds.
    pub stdin: Vec<u8>,
    /// What the working folder holds.
    pub files: Tree,
    /// The modes and hard links of those files.
    pub attributes: Attributes,
    /// What the clock shows at the start, in seconds since 1970, if not the world's time.
    pub clock: Option<u64>,
    pub streams: Streams,
}

impl Case {
    /// The last second of the year 2261, after which nanoseconds overflow 64 signed bits.
    pub const LAST_CLOCK: u64 = 9_214_646_399;

    pub fn with_args<A: Into<Vec<u8>>>(args: impl IntoIterator<Item = A>) -> Self {
        Self { args: args.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The number of bytes that someone would have to type to write the case down.
    pub fn size(&self) -> usize {
        let args: usize = self.args.iter().map(|arg| arg.len() + 1).sum();
        let env: usize = self.env.iter().map(|(key, value)| key.len() + value.len() + 2).sum();
        let files: usize = self
            .files
            .iter()
            .map(|(path, entry)| path.as_bytes().len() + entry.bytes().len())
            .sum();
        args + env + files + self.stdin.len()
    }

    /// The bytes on its standard input and in its files.
    pub fn input_size(&self) -> usize {
        self.stdin.len() + self.files.values().map(|entry| entry.bytes().len()).sum::<usize>()
    }

    /// The path among its files that is spelled exactly as `text` is.
    pub fn file_named(&self, text: &[u8]) -> Option<&crate::RelPath> {
        self.files.keys().find(|path| path.as_bytes() == text)
    }

    /// Gives a file a name that is still free, in the arguments too.
    pub fn rename_file(&mut self, path: &crate::RelPath, to: crate::RelPath) {
        if self.files.keys().any(|held| *held == to || held.is_inside(&to)) {
            return;
        }
        for arg in self.args.iter_mut().filter(|arg| *arg == path.as_bytes()) {
            *arg = to.as_bytes().to_vec();
        }
        let mode = self.attributes.modes.remove(path);
        self.attributes.modes.extend(mode.map(|mode| (to.clone(), mode)));
        let entry = self.files.remove(path);
        self.files.extend(entry.map(|entry| (to, entry)));
    }

    /// Turns its files into those that a run of it has left.
    pub fn apply(&mut self, outcome: &Outcome) {
        apply_changes(&mut self.files, &outcome.changes);
        self.attributes = outcome.attributes.as_ref().unwrap_or(&self.attributes).of(&self.files);
    }

    /// Checks that a real process could be started with this case.
    pub fn validate(&self) -> Result<()> {
        let bad = |message: String| Err(Error::BadCase(message));
        if let Some(index) = self.args.iter().position(|arg| arg.contains(&0)) {
            return bad(format!("argument {} holds a NUL byte", index + 1));
        }
        if self.clock > Some(Self::LAST_CLOCK) {
            return bad("the clock is set past the year 2261".into());
        }
        for (key, value) in &self.env {
            if key.is_empty() || key.contains(&b'=') || key.contains(&0) {
                return bad(format!(
                    "`{}` cannot name an environment variable",
                    key.escape_ascii()
                ));
            }
            if value.contains(&0) {
                return bad(format!(
                    "the environment variable {} holds a NUL byte",
                    key.escape_ascii()
                ));
            }
        }
        for (path, entry) in &self.files {
            if matches!(entry, Entry::Link(target) if target.is_empty() || target.contains(&0)) {
                return bad(format!(
                    "the target of the link `{path}` is empty or holds a NUL byte"
                ));
            }
            let in_the_way = path
                .parents()
                .find(|parent| self.files.get(parent).is_some_and(|entry| *entry != Entry::Dir));
            if let Some(parent) = in_the_way {
                return bad(format!("`{path}` lies inside `{parent}`, which is not a folder"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RelPath;

    #[test]
    fn a_file_below_a_link_is_refused() {
        let mut case = Case::default();
        case.files.insert(RelPath::new("up").unwrap(), Entry::Link(b"..".to_vec()));
        assert!(case.validate().is_ok());
        case.files.insert(RelPath::new("up/x").unwrap(), Entry::File(Vec::new()));
        assert!(case.validate().unwrap_err().to_string().contains("not a folder"));
    }

    #[test]
    fn a_nul_in_an_argument_is_refused() {
        let error = Case::with_args(["a", "b\0"]).validate().unwrap_err();
        assert_eq!(error.to_string(), "argument 2 holds a NUL byte");
    }
}
