//! The encoding of cases and tests that ids and digests are taken of. It is part of the stored format.

use mirrorfuzz_oracle::Entry;

use super::Test;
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
    }

    fn outcome(&mut self, outcome: &Outcome) {
        self.pair(&outcome.stdout, &outcome.stderr);
        self.list(&outcome.changes, |fields, (path, change)| {
            fields.entry(path.as_bytes(), change.as_ref());
        });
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
        self.list(&test.steps, |fields, step| {
            fields.case(&step.case);
            fields.outcome(&step.expected);
        });
        blake3::hash(&self.0)
    }

    pub fn hex(&self) -> String {
        blake3::hash(&self.0).to_hex().to_string()
    }

    pub fn id(&self) -> String {
        blake3::hash(&self.0).to_hex()[..ID_DIGITS].to_owned()
    }
}
