//! Undoes backslash escapes.

use bstr::ByteSlice;

use super::Language;

/// The bytes that the inside of a string literal stands for. A shell's strings are read as `printf`
/// reads them, and JSON's as JavaScript's.
pub fn unescape(language: Language, text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut rest = text.as_ref();
    let mut value = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once_str("\\") {
        value.extend_from_slice(plain);
        rest = resolve(language, escape, &mut value).unwrap_or_else(|| {
            // JavaScript drops the backslash of an escape that it does not know, as in `\/`.
            value.extend((language != Language::JavaScript).then_some(b'\\'));
            escape
        });
    }
    value.extend_from_slice(rest);
    value
}

/// Appends what the text after a backslash stands for, and returns the text that follows it.
fn resolve<'a>(language: Language, escape: &'a [u8], value: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (&first, after) = escape.split_first()?;
    let (code, rest) = match (first, language) {
        (b'\n', Language::Rust | Language::OCaml) => return Some(after.trim_ascii_start()),
        (b'\n', _) => return Some(after),
        (b'u' | b'U', _) => {
            let (code, rest) = match after.strip_prefix(b"{") {
                Some(braced) => number(braced, 16, 6)
                    .and_then(|(code, rest)| Some((code, rest.strip_prefix(b"}")?)))?,
                None => number(after, 16, if first == b'u' { 4 } else { 8 })?,
            };
            value.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes());
            return Some(rest);
        }
        (_, Language::Wat) if first.is_ascii_hexdigit() => number(escape, 16, 2)?,
        (b'x', _) => number(after, 16, 2)?,
        (b'0'..=b'9', Language::Haskell | Language::Lua | Language::OCaml) => {
            number(escape, 10, 3)?
        }
        (b'0'..=b'9', Language::Rust) => number(escape, 8, 1)?,
        (b'0'..=b'9', _) => number(escape, 8, 3)?,
        (b'\\' | b'"' | b'\'' | b'`' | b'$' | b'?', _) => (first.into(), after),
        _ => (b"\x07\x08\x1b\x0c\n\r\t\x0b"[b"abefnrtv".find_byte(first)?].into(), after),
    };
    value.push(code.to_le_bytes()[0]);
    Some(rest)
}

/// Reads at least one digit, and at most `most`.
fn number(text: &[u8], radix: u32, most: usize) -> Option<(u32, &[u8])> {
    let digits = || text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    Some((digits().reduce(|value, digit| value * radix + digit)?, &text[digits().count()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_javascript_drops_the_backslash_of_an_unknown_escape() {
        assert_eq!(unescape(Language::Shell, r"\101\x42\t\f\/\x\"), b"AB\t\x0c\\/\\x\\");
        assert_eq!(unescape(Language::JavaScript, r"\u00e9\b\/"), "é\x08/".as_bytes());
    }
}
