//! Shows a program's bytes so that they can neither steer a terminal nor hide.

use std::fmt::Write;

/// Whether a character would be invisible, or would act on the terminal or on the text around it.
pub(super) fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{a0}' | '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202f}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether these bytes are UTF-8 with no control characters but tabs and line ends.
pub fn is_readable(bytes: &[u8]) -> bool {
    str::from_utf8(bytes)
        .is_ok_and(|text| text.chars().all(|c| !c.is_control() || matches!(c, '\n' | '\t' | '\r')))
}

/// The bytes as text, with all that is hidden escaped, but for newlines and tabs.
pub fn printable(bytes: &[u8]) -> String {
    escape(bytes, |c| matches!(c, '\n' | '\t'))
}

/// The bytes as one line of text, with all that is hidden escaped.
pub fn one_line(bytes: &[u8]) -> String {
    escape(bytes, |_| false)
}

fn escape(bytes: &[u8], keep: impl Fn(char) -> bool) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if !is_hidden(c) || keep(c) {
                text.push(c);
            } else if c.is_ascii() {
                let _ = write!(text, "{}", (c as u8).escape_ascii());
            } else {
                text.extend(c.escape_unicode());
            }
        }
        let _ = write!(text, "{}", chunk.invalid().escape_ascii());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_controls_and_odd_bytes_become_text() {
        assert_eq!(printable(b"\x1b[2J\xff\xc3\xa9\xe2\x80\xae\n"), "\\x1b[2J\\xffé\\u{202e}\n");
        assert_eq!(one_line(b"a\tb\n"), "a\\tb\\n");
    }
}
