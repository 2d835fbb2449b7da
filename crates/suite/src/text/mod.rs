//! Text at the edges: files as people save them, and a program's bytes as people read them.

mod backslash;
pub mod circumstances;
mod decode;
mod escape;
pub mod keys;
mod language;
mod markup;
mod pieces;
pub mod shell;
pub mod words;

pub use backslash::unescape;
pub use decode::{decode, decode_leniently, parse_toml, read_text, read_toml};
pub use escape::{is_readable, one_line, printable};
pub use language::Language;
pub use markup::{is_html, to_plain, without_roff_escapes};
pub use pieces::{inputs, outputs, results};

/// A share from 0 to 1 as a percentage, which is never rounded to 0% or to 100%.
pub fn percent(share: f64) -> String {
    if share <= 0.0 || share >= 1.0 {
        format!("{:.0}%", 100.0 * share.abs())
    } else {
        format!("{:.1}%", (100.0 * share).clamp(0.1, 99.9))
    }
}

/// `1 test`, `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One of our own regular expressions, which the tests show to be valid.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("our own patterns are valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failure_in_many_never_reads_as_all_passed() {
        assert_eq!(
            [0.0, 0.00001, 0.5, 0.99999, 1.0].map(percent),
            ["0%", "0.1%", "50.0%", "99.9%", "100%"]
        );
    }
}
