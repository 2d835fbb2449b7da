//! Gives an ordinary command its data: from the library, grown from the model's own, or the program's own output.

use std::sync::LazyLock;

use fastrand::Rng;
use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::text::is_readable;
use mirrorfuzz_suite::{Case, Outcome, Result};
use regex::bytes::Regex;

use super::grow::Grower;
use super::models::stands_alone;
use super::places::extension_of;
use super::tastes::likeness;
use super::{Data, Drawing, Wish};
use crate::generate::pick;
use crate::interface::{Field, rename_word};
use crate::search::{Author, RoundTrip, product};
use crate::syntax::whole_words;

/// The sizes of buffers, beyond which a rewrite may stop reading.
pub const LADDER: [usize; 8] =
    [1 << 10, 4 << 10, 8 << 10, 32 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20];
/// How many other scripts are added to a model's own.
const OTHERS: [usize; 8] = [0, 0, 0, 1, 1, 2, 3, 5];
const MAX_SEEDS: usize = 12;

/// Data with more [`likeness`] to a seed's is taken for input.
const ALIKE: f64 = 0.9;

/// Some data, and the extension that suits it if that is not the model's.
type Contents = (Vec<u8>, Option<Vec<u8>>);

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

/// The words of an argument that may name something in the data, as `top-menu` does.
fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\b[A-Za-z]\w*(-[A-Za-z]\w*)*").expect("the pattern is valid")
    });
    NAME.find_iter(text).map(|name| name.as_bytes())
}

/// What marks the place of a word that comes after this text, the most telling first: a key such as
/// `id="`, and then its last mark alone.
fn leads(before: &[u8]) -> impl Iterator<Item = &[u8]> {
    let marks = before.iter().rev().take_while(|byte| byte.is_ascii_punctuation()).count();
    let key = before.iter().rev().skip(marks).take_while(|byte| byte.is_ascii_alphabetic()).count();
    let lengths = (marks > 1 && key > 0).then_some(key + marks).into_iter().chain([marks.min(1)]);
    lengths.map(|length| &before[before.len() - length..])
}

/// Mostly a few lines, and now and then a few KiB.
fn common_size(rng: &mut Rng) -> usize {
    let most = [60, 120, 120, 250, 250, 500, 500, 1000, 2500][rng.usize(..9)];
    rng.usize(most / 2..most)
}

impl<'a> Drawing<'a> {
    /// Gives the command new data.
    pub(super) fn renew_data(&mut self, wish: Wish<'_>) -> Result<()> {
        // A manual seldom shows the input of its examples.
        if self.case.input_size() == 0
            && self.case.files.is_empty()
            && self.ordinary.reads_input()
            && self.rng.u8(..8) > 0
        {
            self.case.stdin =
                pick(&self.seed_data(), self.rng).map_or(Vec::new(), |data| data.to_vec());
        }
        let Some(field) = Field::data(&self.case, self.interface) else { return Ok(()) };
        let (flags, old) = (self.interface.flags_of(&self.case), field.get(&self.case).to_vec());
        let trip = self.search.round_trips().iter().find(|trip| flags.contains(&trip.flag));
        let (data, extension) = match trip {
            Some(trip) => self.own_output(trip, wish)?,
            None => {
                let own = if wish.data == Data::Own { old.clone() } else { self.trusted(&old) };
                self.data_like(own, wish)
            }
        };
        self.adopt_words(&old, &data);
        field.set(&mut self.case, data);
        if let Some(extension) = extension {
            // A program may know its own files by their extension.
            let wants_file = self.rng.u8(..4) < if trip.is_some() { 3 } else { 1 };
            self.name_data(&field, &extension, wants_file);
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

    fn seed_data(&self) -> Vec<&'a [u8]> {
        let is_reader = |flag| self.search.round_trips().iter().any(|trip| trip.flag == flag);
        let seeds = self.ordinary.models[Author::Seeds as usize].iter().take(MAX_SEEDS);
        let seeds = seeds.filter(|seed| !self.interface.flags_of(seed).into_iter().any(is_reader));
        seeds.filter_map(|seed| Some(Field::data(seed, self.interface)?.get(seed))).collect()
    }

    /// A model's data, or mostly a seed's if it is like none of theirs: what stands below an example in a
    /// manual may be its output.
    fn trusted(&mut self, own: &[u8]) -> Vec<u8> {
        let seeds = self.seed_data();
        let is_like = self.ordinary.tastes.data_is_code()
            || seeds.iter().any(|seed| likeness(own, seed) > ALIKE);
        pick(&seeds, self.rng).filter(|_| !is_like && self.rng.u8(..8) > 0).unwrap_or(&own).to_vec()
    }

    /// Where an argument has a word of the old data that the new lacks, gives it one that stands in a like place.
    fn adopt_words(&mut self, old: &[u8], new: &[u8]) {
        let mut fields = Field::all(&self.case, self.interface);
        fields.retain(|field| !field.is_stream());
        let names = fields.iter().flat_map(|field| names(field.get(&self.case)));
        let names = Vec::from_iter(names.map(<[u8]>::to_vec));
        let new = &new[..new.len().min(LADDER[1])];
        for name in names.iter().filter(|name| name.len() > 1 && !self.interface.is_keyword(name)) {
            let Some(at) = whole_words(old, name).next() else { continue };
            if whole_words(new, name).next().is_some() && self.rng.u8(..4) > 0 {
                continue;
            }
            if let Some(other) = leads(&old[..at]).find_map(|lead| self.word_after(lead, new)) {
                rename_word(&mut self.case, &fields, name, &other);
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
        names(&data[start..]).next().map(<[u8]>::to_vec)
    }

    /// Data for a model that has `own`.
    pub(super) fn data_like(&mut self, own: Vec<u8>, wish: Wish<'_>) -> Contents {
        let (size, is_flawed) = (wish.size, wish.data == Data::Flawed);
        let keeps_own = wish.data == Data::Own;
        let wanted = size.unwrap_or_else(|| common_size(self.rng));
        let (args, interface, tastes) =
            (self.case.args.join(&b' '), self.interface, &self.ordinary.tastes);
        let is_named = |word: &[u8]| whole_words(&args, word).next().is_some();
        if let Some(kind) = tastes.kind(wish, self.rng).filter(|_| !keeps_own) {
            let data = kind.sample(wanted, self.rng);
            return (self.with_flaw(data, is_flawed), Some(kind.extension().into()));
        }
        let is_fixed = |word: &[u8]| {
            interface.is_keyword(word)
                || interface.vocabulary.code_words.contains(word)
                || is_named(word)
        };
        let grower = Grower { text: &own, is_fixed: &is_fixed, has_grammar: tastes.has_grammar };
        let data = if !is_readable(&own) {
            own.repeat(size.map_or(1, |size| size.div_ceil(own.len())))
        } else if size.is_none() && (keeps_own || own.len() >= wanted || self.rng.u8(..3) == 0) {
            grower.vary(&own, self.rng)
        } else {
            let count =
                if tastes.data_is_code() { OTHERS[self.rng.usize(..OTHERS.len())] } else { 0 };
            let models = (0..count).filter_map(|_| pick(&self.ordinary.shapes[0], self.rng));
            let models = models.filter(|model| stands_alone(model));
            let others = Vec::from_iter(
                models.filter_map(|model| Some(Field::data(model, interface)?.get(model))),
            );
            if size.is_some() || grower.is_list() && !tastes.data_is_code() {
                let pieces = Vec::from_iter(self.ordinary.pieces.iter().map(Vec::as_slice));
                grower.grow(
                    wanted,
                    if pieces.len() > others.len() { &pieces } else { &others },
                    self.rng,
                )
            } else {
                grower.join(wanted, &others, self.rng)
            }
        };
        (self.with_flaw(data, is_flawed), None)
    }

    /// What the writer of a round trip does with ordinary data, under options of its own.
    fn run_writer(&mut self, trip: &RoundTrip, wish: Wish<'_>) -> Result<Outcome> {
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
        match self.search.admits(&writer) {
            true => Ok(self.search.run_sized(&writer)?.outcome),
            false => Ok(Outcome::default()),
        }
    }

    /// Input for the reader of a round trip.
    fn own_output(&mut self, trip: &RoundTrip, wish: Wish<'_>) -> Result<Contents> {
        let is_large = |made: &&Vec<u8>| wish.size.is_none_or(|size| made.len() >= size);
        let outcome = match pick(&Vec::from_iter(trip.stock.iter().filter(is_large)), self.rng) {
            Some(&made) => Outcome { stdout: made.clone(), ..Outcome::default() },
            None => self.run_writer(trip, wish)?,
        };
        let (name, data) = product(&outcome);
        // Two such files, one after the other, are often one file again.
        let copies = if self.rng.u8(..12) == 0 { 2 } else { 1 };
        let models = self.ordinary.models.iter().flatten();
        let mut readers =
            models.filter(|model| self.interface.flags_of(model).contains(&trip.flag));
        let shown = readers
            .find_map(|it| extension_of(Field::data(it, self.interface)?.file()?.as_bytes()));
        Ok((data.repeat(copies), shown.or(name.and_then(extension_of))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_known_by_its_key_and_then_by_the_mark_before_it() {
        assert_eq!(Vec::from_iter(names(b"#top-menu > 2nd a")), [b"top-menu".as_slice(), b"a"]);
        assert_eq!(Vec::from_iter(leads(b"<ul id=\"")), [b"id=\"".as_slice(), b"\""]);
        assert_eq!(Vec::from_iter(leads(b"one two ")), [b""]);
    }
}
