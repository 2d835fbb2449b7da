//! Reads a text file the same however an editor saved it.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use serde::de::DeserializeOwned;

use crate::{Error, Result, input};

/// Reads UTF-8, or UTF-16 with a byte-order mark, and ends every line with `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&input::read(path)?).map_err(|error| error.at(path.display()))
}

/// Decodes what [`read_text`] reads.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_damaged) = UTF_8.decode(bytes);
    if is_damaged {
        let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let name = encoding.name();
        let cause = format!("line {line} is not valid {name}; save the file as UTF-8");
        return Err(Error::bad_input(cause));
    }
    Ok(with_unix_line_ends(text.into_owned()))
}

/// Decodes any bytes. Without a byte-order mark, a line that is not UTF-8 is taken for Latin-1, as in
/// old manuals and sources. Going by lines keeps one torn character from garbling a whole log.
pub fn decode_leniently(bytes: &[u8]) -> String {
    let decode_line =
        |line| str::from_utf8(line).map_or_else(|_| WINDOWS_1252.decode(line).0, Into::into);
    with_unix_line_ends(match Encoding::for_bom(bytes) {
        Some(_) => UTF_8.decode(bytes).0.into_owned(),
        None => bytes.split_inclusive(|&byte| byte == b'\n').map(decode_line).collect(),
    })
}

fn with_unix_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// Reads a TOML file; an error names the file and the line.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_toml(&read_text(path)?).map_err(|error| error.at(path.display()))
}

/// Parses TOML; an error names the line.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        Error::bad_input(format!("line {line}: {}", error.message()))
    })
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        assert_eq!(decode(b"\xef\xbb\xbfa\r\nb\r\n").unwrap(), "a\nb\n");
        assert_eq!(decode(b"\xff\xfea\0\r\0\n\0\xe9\0").unwrap(), "a\né");
    }

    #[test]
    fn a_byte_that_is_not_utf8_is_named_by_its_line() {
        assert!(decode(b"a\nb\xe9\n").unwrap_err().to_string().starts_with("line 2 "));
    }

    #[test]
    fn a_line_of_latin_1_leaves_the_others_as_they_are() {
        assert_eq!(decode_leniently(b"\xc3\xa9\r\n\xe9\r\n"), "é\né\n");
        assert_eq!(decode_leniently(b"\xff\xfe\n\0\xe9\0"), "\né");
    }
}
