//! Gives an ordinary command its data: from the library, grown from the model's own, or the program's own output.

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_suite::text::is_readable;
use mirrorfuzz_suite::text::words::letter_runs;
use mirrorfuzz_suite::{Case, Result};

use super::grow::Grower;
use super::{Drawing, Wish};
use crate::generate::library;
use crate::interface::Field;
use crate::search::{RoundTrip, product};
use crate::syntax::whole_words;

/// The sizes of buffers, beyond which a rewrite may stop reading.
pub const LADDER: [usize; 8] =
    [1 << 10, 4 << 10, 8 << 10, 32 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20];
/// The most other models whose code is added to a model's own.
const MAX_OTHERS: usize = 12;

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
    Some(name[name.rfind_byte(b'.')?..].to_vec()).filter(|end| !end.contains(&b'/'))
}

impl Drawing<'_> {
    /// Gives the command new data of at least `size` bytes, if it has any.
    pub(super) fn renew_data(&mut self, size: Option<usize>) -> Result<()> {
        let Some(field) = Field::data(&self.case, self.interface) else { return Ok(()) };
        let flags = self.interface.flags_of(&self.case);
        let trip = self.search.round_trips().iter().find(|trip| flags.contains(&trip.flag));
        let (data, extension) = match trip {
            Some(trip) => self.own_output(trip, size)?,
            None => self.data_like(field.get(&self.case).to_vec(), size),
        };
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
        self.renew_data(None)?;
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

    /// Data for a model that has `own`.
    fn data_like(&mut self, own: Vec<u8>, size: Option<usize>) -> Data {
        let wanted = size.unwrap_or_else(|| common_size(self.rng));
        let (args, interface, tastes) =
            (self.case.args.join(&b' '), self.interface, &self.ordinary.tastes);
        let is_named = |word: &[u8]| whole_words(&args, word).next().is_some();
        if let Some(kind) = tastes.kind(self.rng) {
            let mut data = kind.sample(wanted, self.rng);
            // A pattern among the arguments may match only the model's own data.
            let is_matched = letter_runs(&own).any(|word| word.len() > 2 && is_named(word));
            if !kind.is_binary() && is_matched && self.rng.u8(..3) == 0 {
                data.extend(&own);
            }
            return (self.with_quirk(data), Some(kind.extension().into()));
        }
        let is_fixed = |word: &[u8]| {
            interface.is_keyword(word)
                || interface.vocabulary.code_words.contains(word)
                || is_named(word)
        };
        let grower = Grower { text: &own, is_fixed: &is_fixed };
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
            grower.grow(wanted, &others, self.rng)
        };
        (self.with_quirk(data), None)
    }

    /// Now and then, text as people really save it.
    fn with_quirk(&mut self, mut data: Vec<u8>) -> Vec<u8> {
        match self.rng.u8(..48) {
            _ if !is_readable(&data) || data.is_empty() => {}
            0 => data = data.replace("\n", "\r\n"),
            1 | 2 => drop(data.pop_if(|last| *last == b'\n')),
            3 => data.push(b'\n'),
            4 => data = [b"# exported data\n", &data[..]].concat(),
            // One line that is longer than any buffer for lines.
            5..9 if data.len() > LADDER[1] => data = [&data.replace("\n", " ")[..], b"\n"].concat(),
            _ => {}
        }
        data
    }

    /// What the writer of a round trip makes of ordinary data, under options of its own.
    fn own_output(&mut self, trip: &RoundTrip, size: Option<usize>) -> Result<Data> {
        let reader = std::mem::replace(&mut self.case, trip.writer.clone());
        if let Some(field) = Field::data(&self.case, self.interface) {
            let (data, _) = self.data_like(field.get(&self.case).to_vec(), size);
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
            (Some(path), 0..3) => {
                self.case.args.retain(|arg| arg != path.as_bytes());
                self.case.files.remove(path);
                self.case.stdin = data;
            }
            (Some(_), 3 | 4) if data.len() < LADDER[1] => {
                let (second, _) = self.data_like(data, None);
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
