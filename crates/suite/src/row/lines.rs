//! Reads JSON lines a block at a time, and parses each block's lines in parallel.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rayon::prelude::*;

use crate::{Error, Result, text};

/// The longest row. It leaves room for the largest case and the default limit on output, escaped.
pub(crate) const MAX_ROW_BYTES: usize = 512 << 20;

/// Large enough to keep every thread busy, small enough that no file is ever in memory whole.
const BLOCK_BYTES: usize = 4 << 20;

/// Parses each line of a file that is not blank. An error names the first line that is broken.
pub fn read<T: Send>(path: &Path, parse: impl Fn(&str) -> Result<T> + Sync) -> Result<Vec<T>> {
    let failed = |cause| Error::io("read", path, &cause);
    let mut file = File::open(path).map_err(failed)?;
    let mut lines = Lines { origin: path, parse, number: 0, rows: Vec::new() };
    let mut block = Vec::with_capacity(BLOCK_BYTES);
    loop {
        let carried = block.len();
        let read = (&mut file).take(BLOCK_BYTES as u64).read_to_end(&mut block).map_err(failed)?;
        if lines.number == 0 && matches!(block[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            file.take(2 * MAX_ROW_BYTES as u64).read_to_end(&mut block).map_err(failed)?;
            block = text::decode(&block).map_err(|error| error.at(path.display()))?.into_bytes();
            break;
        }
        if read < BLOCK_BYTES {
            break;
        }
        if let Some(end) = memchr::memrchr(b'\n', &block[carried..]) {
            lines.add(&block[..=carried + end])?;
            block.drain(..=carried + end);
        } else if block.len() > MAX_ROW_BYTES {
            let fault = format!("a row holds at most {} MiB", MAX_ROW_BYTES >> 20);
            return Err(at_line(Error::bad_input(fault), path, lines.number + 1));
        }
    }
    lines.add(&block)?;
    Ok(lines.rows)
}

/// Parses each line of `text` that is not blank.
pub fn parse<T: Send>(
    text: &str,
    origin: &Path,
    parse: impl Fn(&str) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut lines = Lines { origin, parse, number: 0, rows: Vec::new() };
    lines.add(text.as_bytes())?;
    Ok(lines.rows)
}

fn at_line(error: Error, origin: &Path, number: usize) -> Error {
    error.at(format_args!("{}: line {number}", origin.display()))
}

struct Lines<'a, P, T> {
    origin: &'a Path,
    parse: P,
    number: usize,
    rows: Vec<T>,
}

impl<P: Fn(&str) -> Result<T> + Sync, T: Send> Lines<'_, P, T> {
    /// Takes whole lines, which may end in LF, CRLF or CR.
    fn add(&mut self, mut rest: &[u8]) -> Result<()> {
        let mut lines = Vec::new();
        while !rest.is_empty() {
            let end = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
            self.number += 1;
            // Files that were joined with `cat` have byte-order marks on later lines too.
            let line = rest[..end].strip_prefix("\u{feff}".as_bytes()).unwrap_or(&rest[..end]);
            if !line.trim_ascii().is_empty() {
                lines.push((self.number, line));
            }
            let width = if rest[end..].starts_with(b"\r\n") { 2 } else { 1 };
            rest = rest.get(end + width..).unwrap_or_default();
        }
        let (parse, origin) = (&self.parse, self.origin);
        let rows: Vec<Result<T>> = (lines.par_iter())
            .map(|&(number, line)| {
                str::from_utf8(line)
                    .map_err(|_| Error::bad_input("not valid UTF-8; save the file as UTF-8"))
                    .and_then(parse)
                    .map_err(|error| at_line(error, origin, number))
            })
            .collect();
        self.rows.reserve(rows.len());
        for row in rows {
            self.rows.push(row?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(line: &str) -> Result<usize> {
        line.trim().parse().map_err(|_| Error::bad_input("no number"))
    }

    fn read_bytes(bytes: &[u8]) -> Result<Vec<usize>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path(), number)
    }

    #[test]
    fn line_ends_marks_and_blank_lines_make_no_difference() {
        assert_eq!(read_bytes(b"\xef\xbb\xbf1\r\n\r\n2\r \n3").unwrap(), [1, 2, 3]);
        assert_eq!(read_bytes(b"\xff\xfe1\0\r\0\n\x002\0").unwrap(), [1, 2]);
    }

    #[test]
    fn rows_and_their_numbers_carry_across_blocks() {
        let padding = " ".repeat(BLOCK_BYTES * 2 / 3);
        let mut text: String = (1..=3).map(|row| format!("{padding}{row}\r\n")).collect();
        assert_eq!(read_bytes(text.as_bytes()).unwrap(), [1, 2, 3]);
        text.push_str("\nx\ny\n");
        assert!(
            read_bytes(text.as_bytes()).unwrap_err().to_string().ends_with("line 5: no number")
        );
    }
}
