//! The features of a case by their names, and the one of them that a message objects to.

use std::collections::BTreeSet;

use memchr::memmem;
use mirrorfuzz_engine::Reference;
use mirrorfuzz_engine::interface::{Feature, Interface, Name, Part, Slot};
use mirrorfuzz_engine::syntax::whole_words;
use mirrorfuzz_engine::wording::all_text;

use mirrorfuzz_suite::Circumstance;

use crate::Case;

/// The options that a case uses, and then the words in it that the program or its docs know.
pub(super) fn features(case: &Case, reference: &Reference) -> Vec<String> {
    let features = reference.likely_features(case);
    let names = BTreeSet::from_iter(features.iter().filter_map(|feature| match feature {
        Feature::Option { label, .. } => Some((false, label.as_bytes())),
        Feature::Command(name) => Some((false, name.as_bytes())),
        Feature::Word(word, _) => Some((true, *word)),
        Feature::Variable(_) => None,
    }));
    names.into_iter().map(|(_is_word, name)| String::from_utf8_lossy(name).into_owned()).collect()
}

/// The circumstances of a case. A clock at the world's own time only says that the outcome may show it.
pub(super) fn circumstances(case: &Case, reference: &Reference) -> Vec<Circumstance> {
    let is_usual_time = case.clock == Some(reference.world().clock);
    Circumstance::of(case).filter(|&it| it != Circumstance::Clock || !is_usual_time).collect()
}

/// The option or keyword that a line of a refusal names. One that names several singles nothing out.
pub(super) fn refused(case: &Case, reference: &Reference, line: &[u8]) -> Option<String> {
    let is_in_line = |word: &[u8]| whole_words(line, word).next().is_some();
    let keyword = |feature| match feature {
        // A word that is quoted as an option's value could have been any other.
        Feature::Word(_, Slot::Value { .. }) => None,
        Feature::Word(word, _) if is_in_line(word) => Some(word),
        _ => None,
    };
    let words =
        BTreeSet::from_iter(reference.likely_features(case).into_iter().filter_map(keyword));
    let words = words.into_iter().filter(|word| is_singled_out(word, line, &all_text(case)));
    let is_named =
        |option: &String| is_in_line(option.as_bytes()) || is_named_by_getopt(option, line);
    let mut named = named_options(case, reference.interface(), is_named);
    named.extend(words.map(|word| String::from_utf8_lossy(word).into_owned()));
    <[String; 1]>::try_from(named).ok().map(|[feature]| feature)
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

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn reference() -> Reference {
        let help = "  -w, --wide  Spread out\n  -m, --mode M  One of `fast` or `slow`\n";
        let oracle = crate::Program::open("sample".as_ref(), &Default::default()).unwrap();
        Reference::new(&oracle, crate::World::new("tool"))
            .unwrap()
            .with_interface(Interface::from_text(help))
    }

    #[test]
    fn a_refusal_names_an_option_in_any_spelling_but_not_its_value_or_its_repetition() {
        let named = |args: &str, line: &str| {
            refused(&Case::with_args(args.split(' ')), &reference(), line.as_bytes())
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
