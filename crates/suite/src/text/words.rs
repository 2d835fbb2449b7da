//! Splits a text into words, and looks words up in lists.

/// Whether a byte can be part of an identifier. Any byte beyond ASCII may belong to a letter.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn runs(text: &[u8], is_member: impl Fn(u8) -> bool) -> impl Iterator<Item = &[u8]> {
    text.split(move |&byte| !is_member(byte)).filter(|run| !run.is_empty())
}

/// The words as a programming language sees them: `to_utf8` is one.
pub fn identifiers(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    runs(text, is_word_byte)
}

/// The runs of ASCII letters and digits: `to_utf8` has `to` and `utf8`.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    runs(text, |byte| byte.is_ascii_alphanumeric())
}

/// The runs of ASCII letters: `to_utf8` has `to` and `utf`.
pub fn letter_runs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    runs(text, |byte| byte.is_ascii_alphabetic())
}

/// The words of a name in lower case, the same for `parseHTTPHeader` and `parse_http_header`.
pub fn words_of_name(name: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for part in words(name.as_bytes()) {
        for (at, byte) in part.iter().enumerate() {
            let starts_word = at == 0
                || byte.is_ascii_uppercase()
                    && (!part[at - 1].is_ascii_uppercase()
                        || part.get(at + 1).is_some_and(u8::is_ascii_lowercase));
            let letter = char::from(byte.to_ascii_lowercase());
            match found.last_mut() {
                Some(word) if !starts_word => word.push(letter),
                _ => found.push(letter.into()),
            }
        }
    }
    found
}

/// Whether `word` is an entry of `list`, in which white space sets the entries apart.
pub fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry == word)
}

/// Like [`lists`], in upper or lower case.
pub fn lists_in_any_case(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};
    use proptest::{prop_assert_eq, proptest};

    use super::*;

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn splitting_gives_back_what_was_joined(
            parts in proptest::collection::vec("[a-z]{2,6}", 0..6),
            gap in "[ ,\n-]{1,3}",
        ) {
            let wanted = Vec::from_iter(parts.iter().map(String::as_bytes));
            let [spaced, snake, numbered] = [&gap, "_", "7"].map(|gap| parts.join(gap));
            prop_assert_eq!(&Vec::from_iter(identifiers(spaced.as_bytes())), &wanted);
            prop_assert_eq!(&Vec::from_iter(words(snake.as_bytes())), &wanted);
            prop_assert_eq!(&Vec::from_iter(letter_runs(numbered.as_bytes())), &wanted);
            let camel = parts.iter().map(|part| part[..1].to_uppercase() + &part[1..]);
            for name in [camel.collect(), snake.to_uppercase(), spaced.clone()] {
                prop_assert_eq!(&words_of_name(&name), &parts);
            }
        }

        #[test]
        fn splitting_drops_nothing_but_the_gaps(text in "[a-cA-C0-2_ é.-]{0,24}") {
            let joined = Vec::from_iter(identifiers(text.as_bytes())).concat();
            prop_assert_eq!(joined, text.replace([' ', '.', '-'], "").into_bytes());
            let plain = text.replace([' ', '.', '-', '_', 'é'], "");
            prop_assert_eq!(words_of_name(&text).concat(), plain.to_lowercase());
        }
    }
}
