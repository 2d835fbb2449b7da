//! The encoding of cases and tests that ids and digests are taken of. It is part of the stored format.

use mirrorfuzz_oracle::{Entry, Streams};

use super::Test;
use super::files::Nodes;
use super::value::{Contents, HardLink};
use crate::text::circumstances;
use crate::{Case, End, Outcome};

pub(crate) const ID_DIGITS: usize = 16;

/// Values end to end, each with its length, so that no two lists of values look alike.
#[derive(Default)]
pub(crate) struct Fields(Vec<u8>);

impl Fields {
    pub fn number(&mut self, number: u64) {
        self.0.extend_from_slice(&number.to_le_bytes());
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.number(bytes.as_ref().len() as u64);
        self.0.extend_from_slice(bytes.as_ref());
    }

    pub fn pair(&mut self, first: impl AsRef<[u8]>, second: impl AsRef<[u8]>) {
        self.bytes(first);
        self.bytes(second);
    }

    pub fn list<I: IntoIterator<IntoIter: ExactSizeIterator>>(
        &mut self,
        items: I,
        add: impl Fn(&mut Self, I::Item),
    ) {
        let items = items.into_iter();
        self.number(items.len() as u64);
        items.for_each(|item| add(self, item));
    }

    fn entry(&mut self, path: &[u8], entry: Option<&Entry>) {
        self.0.push(match entry {
            Some(Entry::File(_)) => b'f',
            Some(Entry::Dir) => b'd',
            Some(Entry::Link(_)) => b'l',
            None => b'-',
        });
        self.pair(path, entry.map_or(&[][..], Entry::bytes));
    }

    pub fn case(&mut self, case: &Case) {
        self.list(&case.args, Self::bytes);
        self.list(&case.env, |fields, (key, value)| fields.pair(key, value));
        self.bytes(&case.stdin);
        self.list(&case.files, |fields, (path, entry)| fields.entry(path.as_bytes(), Some(entry)));
        if let Some(clock) = case.clock {
            self.optional("clock").number(clock);
        }
        let Streams { stdin, stdout } = case.streams;
        if case.streams != Streams::default() {
            self.optional("streams")
                .pair(circumstances::source(stdin), circumstances::sink(stdout));
        }
        let held = case.attributes.of(&case.files);
        if !held.is_empty() {
            self.optional("attributes").list(&held.modes, |fields, (path, &mode)| {
                fields.bytes(path.as_bytes());
                fields.number(mode.into());
            });
            self.list(&held.hard_links, |fields, (name, first)| {
                fields.pair(name.as_bytes(), first.as_bytes());
            });
        }
    }

    /// Opens a part that most tests lack, with a number that no length or count can be.
    fn optional(&mut self, name: &str) -> &mut Self {
        self.number(u64::MAX);
        self.bytes(name);
        self
    }

    /// Changes as a row tells them, so that a test has the same digest before and after it is stored.
    fn nodes(&mut self, nodes: &Nodes<'_>) {
        self.optional("modes").list(nodes, |fields, (path, node)| {
            match &node.contents {
                Contents::Unsaid => fields.optional("kept").bytes(path.as_bytes()),
                Contents::Gone => fields.entry(path.as_bytes(), None),
                Contents::Is(entry) => fields.entry(path.as_bytes(), Some(entry)),
            }
            fields.number(node.mode.map_or(u64::MAX, u64::from));
            match &node.hard_link {
                HardLink::Unsaid => fields.pair("", ""),
                HardLink::Apart => fields.pair("apart", ""),
                HardLink::To(first) => fields.pair("to", first.as_bytes()),
            }
        });
    }

    fn outcome(&mut self, outcome: &Outcome, with_attributes: Option<Nodes<'_>>) {
        self.pair(&outcome.stdout, &outcome.stderr);
        match with_attributes {
            Some(nodes) => self.nodes(&nodes),
            None => self.list(&outcome.changes, |fields, (path, change)| {
                fields.entry(path.as_bytes(), change.as_ref());
            }),
        }
        match &outcome.end {
            End::Exit(code) => self.pair("exit", [*code]),
            End::Trap(name) => self.pair("trap", name),
            End::Signal(number) => self.pair("signal", number.to_le_bytes()),
            // The stored name, which unlike the one for people never changes.
            End::Limit(limit) => self.pair("limit", serde_json::json!(limit).to_string()),
        }
    }

    pub fn test(&mut self, test: &Test) -> blake3::Hash {
        self.0.clear();
        self.pair(&test.id, &test.name);
        self.list(&test.labels, Self::bytes);
        self.list(&test.duals, Self::bytes);
        self.bytes(test.tier.name());
        self.list(
            test.steps.iter().zip(test.changes_with_attributes()),
            |fields, (step, nodes)| {
                fields.case(&step.case);
                fields.outcome(&step.expected, nodes);
            },
        );
        blake3::hash(&self.0)
    }

    pub fn hex(&self) -> String {
        blake3::hash(&self.0).to_hex().to_string()
    }

    pub fn id(&self) -> String {
        blake3::hash(&self.0).to_hex()[..ID_DIGITS].to_owned()
    }
}
