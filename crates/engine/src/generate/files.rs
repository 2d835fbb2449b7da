//! Edits to a case's files.

use mirrorfuzz_oracle::{Entry, RelPath};

use super::structure::CaseEditor;
use super::text::TextEditor;
use super::values::{Format, pick};
use super::{Field, Slot};

impl CaseEditor<'_, '_> {
    /// Many programs that take a script as an operand can also read it from a file.
    pub(super) fn operand_to_file(&mut self, command: Option<usize>) -> Option<()> {
        let generator = self.generator;
        let flags = &generator.interface.flags;
        let flag = (0..16)
            .filter_map(|_| generator.flag(command, self.rng))
            .find(|&flag| flags[flag].takes_file() || flags[flag].label().contains("file"))?;
        let index = Field::all(self.case, generator.interface)
            .iter()
            .find(|field| field.slot == Slot::Operand(0))?
            .arg()?;
        let name = self.new_file(self.case.args[index].clone())?;
        let spelling = pick(&flags[flag].spellings, self.rng)?.clone().into_bytes();
        self.case.args.splice(index..=index, [spelling, name]);
        Some(())
    }

    pub(super) fn input_to_file(&mut self) -> Option<()> {
        let input = Some(std::mem::take(&mut self.case.stdin)).filter(|input| !input.is_empty())?;
        let name = self.new_file(input)?;
        self.case.args.push(name);
        Some(())
    }

    /// Takes a file away, or makes it a folder.
    pub(super) fn break_file(&mut self) -> Option<()> {
        let path = self.any_file()?;
        self.case.files.remove(&path);
        self.case.files.extend((self.rng.u8(..3) == 0).then_some((path, Entry::Dir)));
        Some(())
    }

    /// Puts a link in a file's place. If that was a link already, the two make a chain.
    pub(super) fn link_file(&mut self) -> Option<()> {
        let path = self.any_file()?;
        let target = RelPath::new(self.new_file(Vec::new())?).ok()?;
        let old = self.case.files.insert(path, Entry::Link(target.as_bytes().to_vec()))?;
        self.case.files.insert(target, old);
        Some(())
    }

    /// Moves a file that an argument names into a folder.
    pub(super) fn nest_file(&mut self) -> Option<()> {
        let path = self.any_file()?;
        let folder = RelPath::new("sub").ok()?;
        let nested = RelPath::new([b"sub/", path.as_bytes()].concat()).ok()?;
        let is_free = self.case.files.get(&folder).is_none_or(|entry| *entry == Entry::Dir);
        let arg = self.case.args.iter_mut().find(|arg| is_free && *arg == path.as_bytes())?;
        *arg = nested.as_bytes().to_vec();
        let entry = self.case.files.remove(&path)?;
        self.case.files.extend([(folder, Entry::Dir), (nested, entry)]);
        Some(())
    }

    fn any_file(&mut self) -> Option<RelPath> {
        let paths: Vec<&RelPath> = self.case.files.keys().collect();
        pick(&paths, self.rng).map(|&path| path.clone())
    }

    /// Contents for a new file.
    pub fn contents(&mut self, slot: Slot) -> Vec<u8> {
        let known = TextEditor { generator: self.generator, slot, rng: self.rng }.replacement();
        known.filter(|_| self.rng.u8(..8) > 0).unwrap_or_else(|| {
            [Format::of(&self.case.stdin).document(self.rng), b"\n".to_vec()].concat()
        })
    }

    /// Adds a file under a free name, with an extension that the seeds use, and returns that name.
    pub(super) fn new_file(&mut self, contents: Vec<u8>) -> Option<Vec<u8>> {
        let extension = pick(&self.generator.memory.extensions, self.rng)
            .map_or(b".txt".as_slice(), Vec::as_slice);
        let mut paths =
            (b'a'..=b'e').filter_map(|stem| RelPath::new([&[stem], extension].concat()).ok());
        let path = paths.find(|path| {
            !self.case.files.keys().any(|taken| taken == path || taken.is_inside(path))
        })?;
        self.case.files.insert(path.clone(), Entry::File(contents));
        Some(path.as_bytes().to_vec())
    }
}
