//! Puts a command's data in a folder such as people have: with other files, a hidden one, and some to ignore.

use mirrorfuzz_oracle::{Entry, RelPath};

use super::places::FOLDERS;
use super::{Drawing, Wish};
use crate::generate::{library, pick};
use crate::interface::Field;

/// The words by which an option's description shows that it is about walking through folders.
const WALKING: &str = "hidden|ignore files|gitignore|recursive|recursively|recurse|directories|\
                       subdirectories|exclude|depth|glob|symlinks|symbolic links";
/// Each file of the folder gets data like the command's own, which must be small for that.
const LARGEST: usize = 2 << 10;

impl Drawing<'_> {
    /// Where an option is about walking through folders, mostly makes one of the data. Says whether it did.
    pub(super) fn plant_tree(&mut self) -> Option<()> {
        let walks = |flag: usize| self.interface.flags[flag].speaks_of(WALKING);
        let is_wanted = self.interface.flags_of(&self.case).into_iter().any(walks);
        let field = Field::data(&self.case, self.interface)?;
        let is_alone = self.case.files.len() == usize::from(field.file().is_some());
        if !is_wanted || !is_alone || field.get(&self.case).len() > LARGEST || self.rng.u8(..4) == 0
        {
            return None;
        }
        let data = field.get(&self.case).to_vec();
        let top = pick(&FOLDERS, self.rng)?.as_bytes();
        let [plain, ignored, hidden, deep] = [(); 4].map(|()| self.new_name());
        let inner = [top, b"/", library::word(self.rng).as_bytes()].concat();
        match self
            .case
            .args
            .iter()
            .position(|arg| field.file().is_some_and(|it| arg == it.as_bytes()))
        {
            Some(at) => self.case.args[at] = top.to_vec(),
            None => self.case.args.push(top.to_vec()),
        }
        (self.case.stdin, self.case.files) = Default::default();
        self.case.attributes = Default::default();
        self.put(&[top], Entry::Dir);
        self.put(&[&inner], Entry::Dir);
        self.put(&[top, b"/", &plain], Entry::File(data.clone()));
        for path in [[top, b"/", &ignored], [top, b"/.", &hidden], [&inner, b"/", &deep]] {
            let (other, _) = self.data_like(data.clone(), Wish::default());
            self.put(&path, Entry::File(other));
        }
        if self.rng.u8(..4) == 0 {
            let name = self.new_name();
            self.put(&[&inner, b"/", &name], Entry::Link([b"../", &plain[..]].concat()));
        }
        // The rules may also lie above the folder, and Git's count only in a repository.
        let holder = if self.rng.u8(..3) == 0 { Vec::new() } else { [top, b"/"].concat() };
        let words = self.interface.vocabulary.doc_words.iter().map(Vec::as_slice);
        let mut names = Vec::from_iter(words.filter(|word| word.ends_with(b"ignore")));
        names.extend([b"ignore".as_slice(), b"gitignore"]);
        let name = *pick(&names, self.rng)?;
        self.put(&[&holder, b".", name], Entry::File([&ignored[..], b"\n"].concat()));
        if name == b"gitignore" {
            self.put(&[&holder, b".git"], Entry::Dir);
        }
        Some(())
    }

    fn put(&mut self, path: &[&[u8]], entry: Entry) {
        self.case.files.extend(RelPath::new(path.concat()).map(|path| (path, entry)));
    }
}
