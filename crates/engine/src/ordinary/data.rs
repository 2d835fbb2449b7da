//! Gives an ordinary command its data: from the library, grown from the model's own, or the program's own output.

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::text::is_readable;
use mirrorfuzz_suite::text::words::words;
use mirrorfuzz_suite::{Case, Result};

use super::grow::Grower;
use super::tastes::likeness;
use super::{Drawing, Wish};
use crate::generate::{library, pick};
use crate::interface::{Field, rename_word};
use crate::search::{Author, RoundTrip, product};
use crate::syntax::whole_words;

/// The sizes of buffers, beyond which a rewrite may stop reading.
pub const LADDER: [usize; 8] =
    [1 << 10, 4 << 10, 8 << 10, 32 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20];
/// The most other models whose code is added to a model's own.
const MAX_OTHERS: usize = 12;

/// Data with more [`likeness`] to a seed's is taken for input.
const ALIKE: f64 = 0.9;

/// Some data, and the extension that suits it if that is not the model's.
type Data = (Vec<u8>, Option<Vec<u8>>);

/// A case as a program sees it that reads only so much of standard input and of each file.
pub fn cut_input(case: &Case, size: usize) -> Case {
    let mut cut = case.clone();
    cut.stdin.truncate(size);
    for entry in cut.files.values_mut() {
        if let Entry::File(contents) = entry {
            contents.truncate(size);
        }
    }
    cut
}

/// Mostly a few lines, and now and then a few KiB.
fn common_size(rng: &mut Rng) -> usize {
    let most = [60, 120, 120, 250, 250, 500, 500, 1000, 2500][rng.usize(..9)];
    rng.usize(most / 2..most)
}

fn extension_of(name: &[u8]) -> Option<Vec<u8>> {
    Some(name[name.rfind_byte(b'.').filter(|&dot| dot > 0)?..].to_vec())
        .filter(|end| !end.contains(&b'/'))
}

impl Drawing<'_> {
    /// Gives the command new data, if it has any.
    pub(super) fn renew_data(&mut self, wish: Wish<'_>) -> Result<()> {
        let Some(field) = Field::data(&self.case, self.interface) else { return Ok(()) };
        let (flags, old) = (self.interface.flags_of(&self.case), field.get(&self.case).to_vec());
        let trip = self.search.round_trips().iter().find(|trip| flags.contains(&trip.flag));
        let (data, extension) = match trip {
            Some(trip) => self.own_output(trip, wish)?,
            None => {
                let own = self.trusted(&old);
                self.data_like(own, wish)
            }
        };
        self.adopt_words(&old, &data);
        field.set(&mut self.case, data);
        let name =
            extension.map(|extension| [library::word(self.rng).as_bytes(), &extension].concat());
        match (field.file(), name) {
            (Some(path), Some(name)) => self.rename(path, &name),
            // A program may know its own files by their extension.
            (None, Some(name)) if trip.is_some() || self.rng.u8(..4) == 0 => {
                let data = std::mem::take(&mut self.case.stdin);
                self.add_file(&name, data);
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the command ordinary data in place of its own, or before or after it.
    pub(super) fn add_data(&mut self) -> Result<()> {
        let Some(field) = Field::place_for_data(&self.case, self.interface) else { return Ok(()) };
        // Only the data is wanted, and not the place that it is given.
        let before = self.case.clone();
        let own = field.get(&before);
        if own.is_empty() || self.rng.u8(..3) == 0 {
            let model = self.ordinary.model(Wish::default(), self.rng);
            let theirs = Field::data(model, self.interface).map(|field| field.get(model).to_vec());
            field.set(&mut self.case, theirs.unwrap_or_default());
        }
        self.renew_data(Wish::default())?;
        let new =
            Field::data(&self.case, self.interface).map_or(&[][..], |field| field.get(&self.case));
        let gap: &[u8] =
            if own.is_empty() || own.ends_with(b"\n") || !is_readable(own) { b"" } else { b"\n" };
        let parts: [&[&[u8]]; 4] = [&[new], &[new], &[own, gap, new], &[new, own]];
        let data = parts[self.rng.usize(..parts.len())].concat();
        self.case = before;
        field.set(&mut self.case, data);
        Ok(())
    }

    /// A model's data, or mostly a seed's if it is like none of theirs: what stands below an example in a
    /// manual may be its output.
    fn trusted(&mut self, own: &[u8]) -> Vec<u8> {
        let seeds = self.ordinary.models[Author::Seeds as usize].iter().take(MAX_OTHERS);
        let seeds = Vec::from_iter(
            seeds.filter_map(|seed| Some(Field::data(seed, self.interface)?.get(seed))),
        );
        let is_like = self.ordinary.tastes.data_is_code()
            || seeds.iter().any(|seed| likeness(own, seed) > ALIKE);
        pick(&seeds, self.rng).filter(|_| !is_like && self.rng.u8(..8) > 0).unwrap_or(&own).to_vec()
    }

    /// Where an argument has a word of the old data that the new lacks, gives it one that stands in a like place.
    fn adopt_words(&mut self, old: &[u8], new: &[u8]) {
        let mut fields = Field::all(&self.case, self.interface);
        fields.retain(|field| !field.is_stream());
        let words = Vec::from_iter(
            fields.iter().flat_map(|field| words(field.get(&self.case))).map(<[u8]>::to_vec),
        );
        let new = &new[..new.len().min(LADDER[1])];
        for word in words.iter().filter(|word| {
            word.len() > 1 && word[0].is_ascii_alphabetic() && !self.interface.is_keyword(word)
        }) {
            let Some(at) = whole_words(old, word).next() else { continue };
            if whole_words(new, word).next().is_some() && self.rng.u8(..4) > 0 {
                continue;
            }
            let before = &old[..at];
            let lead = &before[before.len()
                - before
                    .iter()
                    .rev()
                    .take(2)
                    .take_while(|byte| byte.is_ascii_punctuation())
                    .count()
                    .min(1)..];
            if let Some(other) = self.word_after(lead, new) {
                rename_word(&mut self.case, &fields, word, &other);
            }
        }
    }

    /// A word of some data that comes right after `lead`.
    pub(super) fn word_after(&mut self, lead: &[u8], data: &[u8]) -> Option<Vec<u8>> {
        let starts = (0..data.len().min(LADDER[1])).filter(|&at| {
            data[at].is_ascii_alphabetic()
                && data[..at].ends_with(lead)
                && !data[..at].last().is_some_and(u8::is_ascii_alphanumeric)
        });
        let start = *pick(&Vec::from_iter(starts), self.rng)?;
        words(&data[start..]).next().map(<[u8]>::to_vec)
    }

    /// Data for a model that has `own`.
    fn data_like(&mut self, own: Vec<u8>, Wish { size, is_wide, is_quirky, .. }: Wish<'_>) -> Data {
        let wanted = size.unwrap_or_else(|| common_size(self.rng));
        let (args, interface, tastes) =
            (self.case.args.join(&b' '), self.interface, &self.ordinary.tastes);
        let is_named = |word: &[u8]| whole_words(&args, word).next().is_some();
        if let Some(kind) = tastes.kind(is_wide, self.rng) {
            let data = kind.sample(wanted, self.rng);
            return (self.with_quirk(data, is_quirky), Some(kind.extension().into()));
        }
        let is_fixed = |word: &[u8]| {
            interface.is_keyword(word)
                || interface.vocabulary.code_words.contains(word)
                || is_named(word)
        };
        let grower = Grower { text: &own, is_fixed: &is_fixed, has_grammar: tastes.has_grammar };
        let data = if !is_readable(&own) {
            own.repeat(size.map_or(1, |size| size.div_ceil(own.len())))
        } else if size.is_none() && (own.len() >= wanted || self.rng.u8(..3) == 0) {
            grower.vary(&own, self.rng)
        } else {
            let count = if tastes.data_is_code() && self.rng.u8(..4) > 0 {
                self.rng.usize(1..=MAX_OTHERS)
            } else {
                0
            };
            let models = (0..count).map(|_| self.ordinary.model(Wish::default(), self.rng));
            let others = Vec::from_iter(
                models.filter_map(|model| Some(Field::data(model, interface)?.get(model))),
            );
            if size.is_some() || grower.is_list() && !tastes.data_is_code() {
                grower.grow(wanted, &others, self.rng)
            } else {
                grower.join(wanted, &others, self.rng)
            }
        };
        (self.with_quirk(data, is_quirky), None)
    }

    /// Now and then, text as people really save it.
    fn with_quirk(&mut self, mut data: Vec<u8>, is_wanted: bool) -> Vec<u8> {
        match self.rng.u8(..if is_wanted { 14 } else { 64 }) {
            _ if !is_readable(&data) || data.is_empty() => {}
            0 => data = data.replace("\n", "\r\n"),
            1 | 2 => drop(data.pop_if(|last| *last == b'\n')),
            3 => data.push(b'\n'),
            4 if !data.starts_with(b"#") && !data.starts_with(b"<") => {
                data = [b"# exported data\n", &data[..]].concat()
            }
            // The last row of a table lacks a field, or a value.
            9..12
                if let Some(gap) = data.rfind_byteset(b"\t,;").filter(|_| {
                    data.ends_with(b"\n") && data[data.len().saturating_sub(2)].is_ascii_digit()
                }) =>
            {
                data.truncate(gap + usize::from(self.rng.bool()));
                data.extend(if data.len() > gap { b"NA\n".as_slice() } else { b"\n" });
            }
            12 | 13 if !self.ordinary.tastes.has_grammar => {
                let shout = |(index, line): (usize, &[u8])| {
                    if index % 3 == 1 { line.to_ascii_uppercase() } else { line.to_vec() }
                };
                data = data.lines_with_terminator().enumerate().flat_map(shout).collect();
            }
            // One line that is longer than any buffer for lines.
            5..9 if data.len() > LADDER[1] => data = [&data.replace("\n", " ")[..], b"\n"].concat(),
            _ => {}
        }
        data
    }

    /// What the writer of a round trip makes of ordinary data, under options of its own.
    fn own_output(&mut self, trip: &RoundTrip, wish: Wish<'_>) -> Result<Data> {
        let reader = std::mem::replace(&mut self.case, trip.writer.clone());
        if let Some(field) = Field::data(&self.case, self.interface) {
            let (data, _) = self.data_like(field.get(&self.case).to_vec(), wish);
            field.set(&mut self.case, data);
        }
        if self.rng.bool() {
            self.add_any_option();
        }
        self.move_data();
        let writer = std::mem::replace(&mut self.case, reader);
        let outcome = if self.search.admits(&writer) {
            self.search.run_sized(&writer)?.outcome
        } else {
            Default::default()
        };
        let (name, data) = product(&outcome);
        Ok((data.to_vec(), name.and_then(extension_of)))
    }

    /// Now and then, moves the data from standard input to a file or back, or adds a second file or a folder.
    pub(super) fn move_data(&mut self) {
        let Some(field) = Field::data(&self.case, self.interface) else { return };
        let (data, name) = (field.get(&self.case).to_vec(), self.new_name());
        match (field.file(), self.rng.u8(..16)) {
            (None, 0..4) if self.case.files.is_empty() => {
                self.case.stdin.clear();
                self.add_file(&name, data);
            }
            (None, 4) if self.case.files.is_empty() && self.rng.bool() => {
                self.case.args.push(b"-".to_vec())
            }
            (Some(path), 7)
                if self.case.args.last().is_some_and(|last| last == path.as_bytes())
                    && self.rng.bool() =>
            {
                self.case.args.insert(self.case.args.len() - 1, b"--".to_vec());
            }
            (Some(path), 0..3) if self.case.files.len() == 1 => {
                self.case.args.retain(|arg| arg != path.as_bytes());
                self.case.files.remove(path);
                self.case.stdin = data;
            }
            (Some(_), 3 | 4) if data.len() < LADDER[1] => {
                let (second, _) = self.data_like(data, Wish::default());
                self.add_file(&name, second);
            }
            (Some(path), 5 | 6) if self.case.files.len() == 1 => {
                let folder = ["data", "src", "old"][self.rng.usize(..3)];
                let inside = [folder.as_bytes(), b"/", &name].concat();
                self.rename(path, &inside);
                self.case.files.extend(RelPath::new(folder).map(|folder| (folder, Entry::Dir)));
                for arg in self.case.args.iter_mut().filter(|arg| **arg == inside) {
                    arg.truncate(if self.rng.u8(..3) > 0 { folder.len() } else { inside.len() });
                }
            }
            _ => {}
        }
    }

    /// A name for a file, with the extension that the command's files have, or else the models'.
    pub(super) fn new_name(&mut self) -> Vec<u8> {
        let cases = [&self.case].into_iter().chain(self.ordinary.models.iter().flatten());
        let extension =
            cases.flat_map(|case| case.files.keys()).find_map(|path| extension_of(path.as_bytes()));
        [library::word(self.rng).as_bytes(), extension.as_deref().unwrap_or(b".txt")].concat()
    }

    fn add_file(&mut self, name: &[u8], contents: Vec<u8>) {
        if let Ok(path) = RelPath::new(name) {
            self.case.files.insert(path, Entry::File(contents));
            self.case.args.push(name.to_vec());
        }
    }

    fn rename(&mut self, path: &RelPath, name: &[u8]) {
        if let Ok(to) = RelPath::new(name) {
            self.case.rename_file(path, to);
        }
    }
}
