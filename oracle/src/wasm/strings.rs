//! Logs the strings that a guest passes to `strcmp` and its kin.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Operands;
use super::rewrite::operands::Hook;
use crate::Case;

/// The most bytes kept of one operand.
const MAX_LEN: usize = 64;

/// The most pairs kept with an operand that occurs in the case, and with none. With a quota each,
/// what a program compares on every start cannot crowd out what it compares its input with.
const MAX_RELATED: usize = 4096;
const MAX_UNRELATED: usize = 512;

/// Bounds on the work of telling which is which.
const MAX_EXAMINED: usize = 1 << 17;
const MAX_CASE_BYTES: usize = 8192;

const MAX_VARIABLES: usize = 64;

#[derive(Default)]
pub(crate) struct StringLog {
    case_text: Vec<u8>,
    examined: FxHashSet<u64>,
    related: Vec<Operands>,
    unrelated: Vec<Operands>,
    variables: BTreeSet<Vec<u8>>,
}

impl StringLog {
    pub fn begin(&mut self, case: &Case) {
        self.examined.clear();
        self.case_text.clear();
        let files = case.files.values().map(|entry| entry.bytes());
        let values = case.args.iter().chain(case.env.values()).chain([&case.stdin]);
        for part in values.map(Vec::as_slice).chain(files) {
            let room = MAX_CASE_BYTES.saturating_sub(self.case_text.len());
            self.case_text.extend(&part[..part.len().min(room / 2)]);
            self.case_text.push(0);
        }
    }

    /// Notes one call of a hooked function, whose arguments may be anything at all.
    pub(super) fn log(&mut self, memory: &[u8], hook: u32, [a, b, c, d]: [u32; 4]) {
        let buffer = |at: u32, len: u32| {
            let rest = memory.get(at as usize..).unwrap_or_default();
            &rest[..rest.len().min(MAX_LEN).min(len as usize)]
        };
        let string = |at: u32, len: u32| {
            let bytes = buffer(at, len);
            &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
        };
        let pair = match Hook::ALL.get(hook as usize) {
            Some(Hook::Strings) => (string(a, u32::MAX), string(b, u32::MAX)),
            // Whole strings: the rest of a keyword is what a search wants to learn.
            Some(Hook::Prefixes) if string(a, c) != string(b, c) => {
                (string(a, u32::MAX), string(b, u32::MAX))
            }
            Some(Hook::Buffers) => (buffer(a, c), buffer(b, c)),
            Some(Hook::Slices) => (buffer(a, b), buffer(c, d)),
            Some(Hook::Variable) => return self.note_variable(string(a, u32::MAX)),
            _ => return,
        };
        self.note_pair(pair);
    }

    pub fn note_variable(&mut self, name: &[u8]) {
        if self.variables.len() < MAX_VARIABLES {
            self.variables.insert(name.to_vec());
        }
    }

    pub fn note_pair(&mut self, pair: (&[u8], &[u8])) {
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, pair);
        if pair.0 == pair.1 || self.examined.len() >= MAX_EXAMINED || !self.examined.insert(hash) {
            return;
        }
        let occurs =
            |text: &[u8]| !text.is_empty() && memchr::memmem::find(&self.case_text, text).is_some();
        let (list, max) = if occurs(pair.0) || occurs(pair.1) {
            (&mut self.related, MAX_RELATED)
        } else {
            (&mut self.unrelated, MAX_UNRELATED)
        };
        if list.len() < max {
            list.push(Operands::Bytes(pair.0.to_vec(), pair.1.to_vec()));
        }
    }

    /// Drops the pairs so far, which no case could have changed.
    pub(super) fn forget_pairs(&mut self) {
        self.examined.clear();
        self.related.clear();
        self.unrelated.clear();
    }

    pub(super) fn variables(&self) -> Vec<Vec<u8>> {
        self.variables.iter().cloned().collect()
    }

    /// Moves out the pairs, and the names of the variables that were asked for.
    pub fn drain(&mut self, operands: &mut Vec<Operands>, variables: &mut Vec<Vec<u8>>) {
        operands.append(&mut self.related);
        operands.append(&mut self.unrelated);
        variables.extend(std::mem::take(&mut self.variables));
    }
}
