//! The options and keywords of a case, and the one of them that a message objects to.

use std::collections::BTreeSet;

use memchr::memmem;

use crate::Case;
use crate::generate::{Field, Generator, Slot, all_text};
use crate::interface::{Interface, Name, Part};
use crate::syntax::{Syntax, whole_words};

/// Only the start of a long text is searched for keywords.
const MAX_SCAN: usize = 512;

/// The options that a case uses, and then the words in it that the program or its docs know.
pub(super) fn terms(case: &Case, generator: &Generator) -> Vec<String> {
    let mut terms = generator.interface.options_used(case);
    terms.extend(keywords(case, generator, |_| true));
    terms
}

/// The option or keyword that a line of a refusal names. One that names several singles nothing out.
pub(super) fn refused(case: &Case, generator: &Generator, line: &[u8]) -> Option<String> {
    let is_named = |term: &String| whole_words(line, term.as_bytes()).next().is_some();
    // A word that is quoted as an option's value could have been any other.
    let mut named = keywords(case, generator, |slot| !matches!(slot, Slot::Value { .. }));
    named.retain(is_named);
    if !named.is_empty() {
        let given = all_text(case);
        named.retain(|keyword| is_singled_out(keyword.as_bytes(), line, &given));
    }
    let is_named = |spelling: &String| is_named(spelling) || is_named_by_getopt(spelling, line);
    named.extend(named_options(case, &generator.interface, is_named));
    <[String; 1]>::try_from(named).ok().map(|[term]| term)
}

/// Whether a line ends as getopt's do on a short option: `-- 'x'`, or `-- x` on the BSDs.
fn is_named_by_getopt(spelling: &str, line: &[u8]) -> bool {
    let Some(letter) = spelling.strip_prefix('-').filter(|rest| rest.len() == 1) else {
        return false;
    };
    [format!(" -- '{letter}'"), format!(" -- {letter}")]
        .iter()
        .any(|end| line.ends_with(end.as_bytes()))
}

/// Whether a line names a word by itself, and not only within a longer quotation of what was given.
fn is_singled_out(word: &[u8], line: &[u8], given: &[u8]) -> bool {
    // One byte more may be a sigil, as in `@csv` or `$ENV`.
    let is_quotation = |start: usize| {
        let from = start.saturating_sub(2)..=start;
        from.filter_map(|from| line.get(from..from + word.len() + 2))
            .any(|around| memmem::find(given, around).is_some())
    };
    !whole_words(line, word).all(is_quotation)
}

/// The options that are named in any spelling. One that is given twice is refused for that, as any would be.
fn named_options(
    case: &Case,
    interface: &Interface,
    is_named: impl Fn(&String) -> bool,
) -> Vec<String> {
    let parts = interface.parse(&case.args);
    let names: Vec<&Name> = parts.iter().flat_map(Part::names).collect();
    let is_alone = |name: &Name| names.iter().filter(|other| **other == name).count() == 1;
    let named = names.iter().filter(|name| interface.spellings(name).iter().any(&is_named));
    named.filter(|name| is_alone(name)).map(|name| interface.label(name).to_owned()).collect()
}

fn keywords(case: &Case, generator: &Generator, wanted: impl Fn(Slot) -> bool) -> Vec<String> {
    let mut words = BTreeSet::new();
    for field in Field::all(case, &generator.interface).iter().filter(|field| wanted(field.slot)) {
        let text = field.get(case);
        let syntax = Syntax::new(&text[..text.len().min(MAX_SCAN)]);
        words.extend(syntax.words().filter(|word| word.len() > 1 && generator.is_word(word)));
    }
    words.into_iter().map(|word| String::from_utf8_lossy(word).into_owned()).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn generator() -> Generator {
        let help = "  -w, --wide  Spread out\n  -m, --mode M  One of `fast` or `slow`\n";
        Generator::new(Interface::from_text(help), &[])
    }

    #[test]
    fn a_refusal_names_an_option_in_any_spelling_but_not_its_value_or_its_repetition() {
        let named = |args: &str, line: &str| {
            refused(&Case::with_args(args.split(' ')), &generator(), line.as_bytes())
        };
        assert_eq!(named("-w", "no such option: '-w'").unwrap(), "--wide");
        assert_eq!(named("-wm fast", "invalid option -- 'w'").unwrap(), "--wide");
        assert_eq!(named("-wm fast", "illegal option -- m").unwrap(), "--mode");
        assert_eq!(named("fast", "fast is not defined").unwrap(), "fast");
        assert_eq!(named("-m fast", "bad value 'fast' for --mode").unwrap(), "--mode");
        assert_eq!(named("-w --wide", "--wide is given twice"), None);
        assert_eq!(named("-w fast", "cannot run: -w fast"), None);
        assert_eq!(named("/[fast/p", "bad pattern '[fast/'"), None);
        assert_eq!(named("@fast|1", "@fast is not defined").unwrap(), "fast");
    }
}
