//! A private file of lines that only grows, and to which several processes may add.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::{Error, Result, store, text};

pub struct Journal {
    path: PathBuf,
    file: File,
}

/// The journal while no other process can add to it.
pub struct Locked<'a>(&'a mut Journal);

impl Journal {
    /// Opens or makes the file. It must be known to be a journal, since it may be rewritten.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            fs::create_dir_all(store::folder_of(path))?;
            let is_stream = path.exists() && !path.is_file();
            File::options().read(!is_stream).append(true).create(true).mode(0o600).open(path)
        };
        let opened = open().and_then(|file| {
            file.lock()?;
            save_as_utf8(path)?;
            open()
        });
        let file = opened.map_err(|cause| Error::io("write", path, &cause))?;
        Ok(Self { path: path.into(), file })
    }

    pub fn turn(&mut self) -> Result<Locked<'_>> {
        self.file.lock().map_err(|cause| Error::io("lock", &self.path, &cause))?;
        Ok(Locked(self))
    }
}

/// An editor may have saved the file as UTF-16, to which UTF-8 cannot be added.
fn save_as_utf8(path: &Path) -> io::Result<()> {
    let mut first = [0];
    if path.is_file() && File::open(path)?.read(&mut first)? == 1 && first[0] >= 0xfe {
        text::read_text(path)
            .and_then(|text| store::write_file(path, text.as_bytes()))
            .map_err(io::Error::other)?;
    }
    Ok(())
}

impl Locked<'_> {
    /// The length in bytes, which is 0 for a pipe or a terminal.
    pub fn end(&self) -> Result<u64> {
        let found = self.0.file.metadata().map_err(|it| Error::io("read", &self.0.path, &it))?;
        Ok(if found.is_file() { found.len() } else { 0 })
    }

    /// What was added after the first `start` bytes.
    pub fn read_from(&self, start: u64) -> Result<String> {
        let mut bytes = vec![0; self.end()?.saturating_sub(start) as usize];
        let read = self.0.file.read_exact_at(&mut bytes, start);
        read.map_err(|cause| Error::io("read", &self.0.path, &cause))?;
        Ok(text::decode_leniently(&bytes))
    }

    /// Adds a whole line or nothing.
    pub fn add(&self, line: &str) -> Result<()> {
        let end = self.end()?;
        // An editor, or a writer that was killed, may have left the last line open.
        let is_open = end > 0 && self.read_from(end - 1)? != "\n";
        let line = format!("{}{line}\n", if is_open { "\n" } else { "" });
        (&self.0.file).write_all(line.as_bytes()).map_err(|cause| {
            let _ = self.0.file.set_len(end);
            Error::io("write", &self.0.path, &cause)
        })
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        let _ = self.0.file.unlock();
    }
}
