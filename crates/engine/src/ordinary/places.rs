//! Says where a command has its data: on standard input, in a file of some name, in two, or in a folder.

use bstr::ByteSlice;
use mirrorfuzz_oracle::{Entry, RelPath};

use super::{Drawing, Wish};
use crate::generate::library;
use crate::interface::Field;

pub(super) const FOLDERS: [&str; 3] = ["data", "src", "old"];

pub(super) fn extension_of(name: &[u8]) -> Option<Vec<u8>> {
    Some(name[name.rfind_byte(b'.').filter(|&dot| dot > 0)?..].to_vec())
        .filter(|end| !end.contains(&b'/'))
}

/// Whether an operand is like `notes.txt`, and so is no script.
pub(super) fn is_file_name(operand: &[u8]) -> bool {
    let is_word = |part: &[u8]| part.len() > 1 && part.iter().all(u8::is_ascii_alphanumeric);
    operand.contains(&b'.')
        && operand[0].is_ascii_alphabetic()
        && operand.split_str(".").all(is_word)
}

impl Drawing<'_> {
    /// Gives the file of the data a name with this extension. Standard input becomes a file if that is wanted.
    pub(super) fn name_data(&mut self, field: &Field, extension: &[u8], wants_file: bool) {
        let name = [library::word(self.rng).as_bytes(), extension].concat();
        match field.file() {
            Some(path) if !path.as_bytes().contains(&b'/') => self.rename(path, &name),
            None if wants_file && !self.case.args.iter().any(|arg| arg == b"-") => {
                let data = std::mem::take(&mut self.case.stdin);
                self.add_file(&name, data);
            }
            _ => {}
        }
    }

    /// Now and then, moves the data from standard input to a file or back, or adds a second file or a folder.
    pub(super) fn move_data(&mut self) {
        let Some(field) = Field::data(&self.case, self.interface) else { return };
        let (data, name) = (field.get(&self.case).to_vec(), self.new_name());
        let has_marker = self.case.args.iter().any(|arg| arg == b"-" || arg == b"--");
        if has_marker || self.case.files.len() > usize::from(field.file().is_some()) {
            return;
        }
        let is_about_files = |flag: usize| {
            self.interface.flags[flag].speaks_of("files as|multiple files|input files|each file")
        };
        if self.interface.flags_of(&self.case).into_iter().any(is_about_files)
            && data.len() < 4 << 10
            && self.rng.bool()
        {
            if field.is_stdin() {
                self.case.stdin.clear();
                self.add_file(&name, data.clone());
            }
            return self.add_second_file(data);
        }
        let at = field
            .file()
            .and_then(|path| self.case.args.iter().position(|arg| arg == path.as_bytes()));
        match (field.file().zip(at), self.rng.u8(..16)) {
            (None, 0..4) => {
                self.case.stdin.clear();
                self.add_file(&name, data);
            }
            (None, 4) if self.rng.bool() => self.case.args.push(b"-".to_vec()),
            (Some((path, at)), 0..3) if self.case.stdin.is_empty() => {
                // An operand that follows must keep its place.
                let dash = (at + 1 < self.case.args.len()).then(|| b"-".to_vec());
                self.case.args.splice(at..=at, dash);
                self.case.files.remove(path);
                self.case.stdin = data;
            }
            (Some((_, at)), 3 | 4) if data.len() < 4 << 10 && at + 1 == self.case.args.len() => {
                self.add_second_file(data)
            }
            (Some((path, at)), 5 | 6) => {
                let folder = FOLDERS[self.rng.usize(..FOLDERS.len())];
                self.rename(path, &[folder.as_bytes(), b"/", &name].concat());
                self.case.files.extend(RelPath::new(folder).map(|folder| (folder, Entry::Dir)));
                if self.rng.u8(..3) > 0 {
                    self.case.args[at].truncate(folder.len());
                }
            }
            // A name that starts with a dash is what `--` is for.
            (Some((path, at)), 7) => {
                self.rename(path, &[b"-", &name[..]].concat());
                self.case.args.insert(at, b"--".to_vec());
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

    fn add_second_file(&mut self, first: Vec<u8>) {
        let (name, (second, _)) = (self.new_name(), self.data_like(first, Wish::default()));
        self.add_file(&name, second);
    }

    fn add_file(&mut self, name: &[u8], contents: Vec<u8>) {
        if let Ok(path) = RelPath::new(name)
            && self.case.files.insert(path, Entry::File(contents)).is_none()
        {
            self.case.args.push(name.to_vec());
        }
    }

    /// Renames a file, and any that is named after it, as `notes.txt.gz` is.
    fn rename(&mut self, path: &RelPath, name: &[u8]) {
        let Ok(to) = RelPath::new(name) else { return };
        self.case.rename_file(path, to);
        for arg in &mut self.case.args {
            if let Some(end) = arg.strip_prefix(path.as_bytes()).filter(|end| end.starts_with(b"."))
            {
                *arg = [name, end].concat();
            }
        }
    }
}
