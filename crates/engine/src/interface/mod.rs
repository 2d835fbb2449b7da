//! What a program takes, learned from its help, its docs and its strings.

mod arguments;
mod conventions;
mod editing;
mod examples;
mod features;
mod field;
mod forms;
mod options;
mod probe;
mod shell;
mod signs;
mod vocabulary;

use std::collections::BTreeSet;

pub use arguments::{Name, Part, Role};
pub use conventions::{Conventions, Ending, has_output};
pub use features::{Feature, MAX_SCAN};
pub use field::{Field, Slot, rename_word};
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::text::to_plain;
pub(crate) use probe::strings_of;
use rustc_hash::{FxHashMap, FxHashSet};
pub use signs::signs_in;
pub use vocabulary::{LOCALE, UTF8_LOCALE, Vocabulary};

use crate::syntax::whole_words;

/// The most bytes of docs from which options, examples and words are learned. The largest manuals
/// of real programs have less, and reading more would take the search's time.
const MAX_LEARNED: usize = 2 << 20;

/// A program's options, subcommands, examples and words. None of it is certain until a run bears it out.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub flags: Vec<Flag>,
    pub commands: Vec<String>,
    pub examples: Vec<Case>,
    pub vocabulary: Vocabulary,
    pub conventions: Conventions,
    /// The first line that `--version` prints.
    pub(crate) banner: Option<Vec<u8>>,
    /// What `--help` prints, for the program and each subcommand.
    pub help: String,
    /// Words that the program proved to know: it fails when they are misspelled.
    pub keywords: FxHashSet<Vec<u8>>,
    /// Words that it may well know, such as those that it compared the input with.
    pub(crate) likely_words: FxHashSet<Vec<u8>>,
    /// Whether the help or the docs write `--name=value`.
    attaches_values: bool,
    /// Every spelling of an option that the help or the docs mention anywhere.
    mentioned: FxHashSet<String>,
    /// For each spelling, the flags that have it: at most one for each subcommand.
    by_spelling: FxHashMap<Vec<u8>, Vec<usize>>,
}

/// One option, in all its spellings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flag {
    pub spellings: Vec<String>,
    pub takes: Takes,
    /// What the help calls its value, such as `FILE`.
    pub placeholder: String,
    /// The start of each of its descriptions.
    pub about: String,
    /// Values worth trying, the likeliest first.
    pub values: Vec<Vec<u8>>,
    /// The blocks of code in its descriptions, which often show input on which it matters.
    pub samples: Vec<String>,
    /// The index of the subcommand that it belongs to.
    pub command: Option<usize>,
    /// Whether only a run showed it, and no text.
    pub discovered: bool,
}

/// What follows an option.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Takes {
    #[default]
    Nothing,
    /// A value that may be attached, as in `--color[=WHEN]`.
    Optional,
    /// This many values.
    Values(usize),
}

impl Flag {
    /// The name by which tests are labelled: the first long spelling, else the first.
    pub fn label(&self) -> &str {
        self.spellings.iter().find(|spelling| spelling.len() > 2).unwrap_or(&self.spellings[0])
    }

    /// Whether its spellings, its placeholder or its description have one of these words or phrases,
    /// which are in lower case and divided by `|`.
    pub fn speaks_of(&self, phrases: &str) -> bool {
        let text = format!("{} {} {}", self.spellings.join(" "), self.placeholder, self.about);
        let text = text.to_ascii_lowercase().replace(['-', '_', '\n'], " ");
        phrases.split('|').any(|it| whole_words(text.as_bytes(), it.as_bytes()).next().is_some())
    }

    /// Whether its description seems to say that it may be given more than once.
    pub fn may_repeat(&self) -> bool {
        self.placeholder.ends_with("...")
            || self.speaks_of(
                "multiple times|several times|many times|more than once|twice|repeatable|\
                 repeatedly|be repeated|add the|adds",
            )
    }

    /// Whether its description names another option.
    pub fn names(&self, other: &Self) -> bool {
        options::mentions(&self.about).any(|spelling| other.spellings.contains(&spelling))
    }

    /// Whether its value seems to divide the fields of the input.
    pub fn is_separator(&self) -> bool {
        let name = format!("{} {}", self.label(), self.placeholder).to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        self.takes != Takes::Nothing && has(&["delim", "separat"]) && !has(&["out"])
    }

    /// Whether its value seems to name a file.
    pub fn takes_file(&self) -> bool {
        let placeholder = self.placeholder.to_ascii_lowercase();
        ["file", "path"].iter().any(|word| placeholder.contains(word))
    }
}

impl Interface {
    /// Reads the options and subcommands that a help text or a manual describes.
    pub fn from_text(text: &str) -> Self {
        let mut interface = Self { commands: options::commands(text), ..Self::default() };
        interface.read_docs("", &[text]);
        interface
    }

    /// Adds what the docs say of the program called `name`.
    fn read_docs(&mut self, name: &str, docs: &[&str]) {
        let share = fair_share(docs.iter().map(|text| text.len()).collect(), MAX_LEARNED);
        for text in docs {
            let plain = to_plain(text);
            let start = &plain[..plain.floor_char_boundary(share)];
            self.add_flags(start, None);
            self.examples.extend(examples::find(start, name));
            self.vocabulary.read_docs(start);
            self.mentioned.extend(options::mentions(&plain));
            self.attaches_values |= options::attaches_values(start);
        }
    }

    fn add_flags(&mut self, text: &str, command: Option<usize>) {
        for flag in options::flags(text) {
            self.add_flag(Flag { command, ..flag });
        }
    }

    /// Adds a flag, or merges it into one that shares a spelling. The first description of its arity stands.
    pub(crate) fn add_flag(&mut self, flag: Flag) {
        let same = |index: &usize| {
            flag.command.is_none() || [None, flag.command].contains(&self.flags[*index].command)
        };
        let known = flag
            .spellings
            .iter()
            .filter_map(|spelling| self.by_spelling.get(spelling.as_bytes()))
            .flatten()
            .copied()
            .find(same);
        let index = known.unwrap_or(self.flags.len());
        if known.is_none() {
            let (spellings, values, samples) = Default::default();
            self.flags.push(Flag { spellings, values, samples, ..flag.clone() });
        } else if self.flags[index].about.len() < 2 * options::MAX_ABOUT {
            self.flags[index].about.extend(["\n", &flag.about]);
        }
        for spelling in flag.spellings {
            let holders = self.by_spelling.entry(spelling.clone().into_bytes()).or_default();
            if !holders.contains(&index) && (known.is_none() || holders.is_empty()) {
                holders.push(index);
                self.flags[index].spellings.push(spelling);
            }
        }
        self.flags[index].samples.extend(flag.samples);
        for value in flag.values {
            if !self.flags[index].values.contains(&value) {
                self.flags[index].values.push(value);
            }
        }
    }

    /// The flag that a spelling stands for under a subcommand.
    pub fn flag(&self, spelling: &[u8], command: Option<usize>) -> Option<usize> {
        let holders = self.by_spelling.get(spelling)?;
        let under =
            |wanted| holders.iter().copied().find(|&index| self.flags[index].command == wanted);
        under(command).or_else(|| under(None)).or(holders.first().copied())
    }

    /// Whether options were learned, and none of them is spelled so.
    pub fn lacks(&self, option: &str) -> bool {
        !self.flags.is_empty() && self.flag(option.as_bytes(), None).is_none()
    }

    /// Whether a case uses an option that neither the help nor the docs mention, as far as they list any.
    pub(crate) fn uses_undocumented(&self, case: &Case) -> bool {
        let is_documented = |name: &Name| match name {
            Name::Known(index) if !self.flags[*index].discovered => true,
            _ => self.spellings(name).iter().any(|spelling| self.mentioned.contains(spelling)),
        };
        self.mentioned.len() > 2
            && !self.parse(&case.args).iter().flat_map(Part::names).all(is_documented)
    }

    /// The numbers that the docs glue to a flag, as in `-B4`.
    pub fn glued_numbers(&self, flag: usize) -> BTreeSet<&[u8]> {
        let ends = self.flags[flag].spellings.iter().flat_map(|spelling| {
            self.mentioned.iter().filter_map(move |it| it.strip_prefix(spelling.as_str()))
        });
        ends.filter(|end| end.parse::<u32>().is_ok() && !end.starts_with('-'))
            .map(str::as_bytes)
            .collect()
    }

    /// What the end of a variable's name suggests that it holds: options, a size, or else nothing but `1`.
    pub fn likely_values(&self, variable: &[u8]) -> Vec<Vec<u8>> {
        const MOST_SWITCHES: usize = 8;
        let end = variable.rsplit(|&byte| byte == b'_').next().unwrap_or_default();
        let ends_in = |words: &str| words.split(' ').any(|word| word.as_bytes() == end);
        if ends_in("ARGS OPTS OPT OPTIONS FLAGS") {
            let is_switch =
                |flag: &&Flag| flag.takes == Takes::Nothing && !flag.speaks_of("help|version");
            let switches = self.flags.iter().filter(is_switch).take(MOST_SWITCHES);
            switches.map(|flag| flag.spellings[0].clone().into_bytes()).collect()
        } else if ends_in("LENGTH WIDTH COLUMNS LINES SIZE LIMIT") {
            ["10", "20", "40", "100"].map(Vec::from).into()
        } else {
            vec![b"1".to_vec()]
        }
    }

    /// Whether the program has proved to know a word.
    pub fn is_keyword(&self, word: &[u8]) -> bool {
        self.keywords.contains(word)
    }

    /// Whether a word comes from the program or its docs, and so could be a keyword.
    pub fn is_word(&self, word: &[u8]) -> bool {
        self.likely_words.contains(word) || self.vocabulary.knows(word)
    }

    /// Whether an output is the help, or the start of it.
    pub(crate) fn is_help(&self, output: &[u8]) -> bool {
        self.help.as_bytes().starts_with(output)
    }

    /// Whether an output is the program's account of itself: its help, or anything else that names
    /// most of its long options, as a manual and a script for a shell's completions do.
    pub fn describes_itself(&self, output: &[u8]) -> bool {
        const SIZES: std::ops::Range<usize> = 80..1 << 18;
        const ENOUGH_NAMES: usize = 4;
        if !SIZES.contains(&output.len()) {
            return false;
        }
        let names =
            || self.flags.iter().map(Flag::label).filter_map(|label| label.strip_prefix("--"));
        let half = names().count() / 2;
        let mut missing =
            names().filter(|name| memchr::memmem::find(output, name.as_bytes()).is_none());
        // A subcommand's help is a part of the whole.
        memchr::memmem::find(self.help.as_bytes(), output).is_some()
            || half >= ENOUGH_NAMES && output.contains(&b'-') && missing.nth(half / 2).is_none()
    }

    /// Whether the help shows that the program takes a list of operands other than files, as in `[PATTERN]...`.
    pub fn takes_many_operands(&self) -> bool {
        let is_list = |line: &str| {
            let last = line.split_whitespace().last().unwrap_or_default().to_ascii_lowercase();
            ["]...", ">..."].iter().any(|end| last.ends_with(end))
                && !["file", "path"].iter().any(|word| last.contains(word))
        };
        self.help.lines().any(|line| !line.trim_start().starts_with('-') && is_list(line))
    }

    /// Whether the program's own help lists a flag.
    pub fn is_in_help(&self, flag: usize) -> bool {
        options::mentions(&self.help).any(|spelling| self.flags[flag].spellings.contains(&spelling))
    }

    /// The name by which an option is labelled.
    pub fn label<'a>(&'a self, name: &'a Name) -> &'a str {
        match name {
            Name::Known(index) => self.flags[*index].label(),
            Name::Unknown(spelling) => spelling,
        }
    }

    /// Every spelling of an option.
    pub fn spellings<'a>(&'a self, name: &'a Name) -> &'a [String] {
        match name {
            Name::Known(index) => &self.flags[*index].spellings,
            Name::Unknown(spelling) => std::slice::from_ref(spelling),
        }
    }
}

/// How much of each text can be read within `total`, if the short ones are read whole.
fn fair_share(mut lengths: Vec<usize>, mut total: usize) -> usize {
    lengths.sort_unstable();
    for (index, &length) in lengths.iter().enumerate() {
        let share = total / (lengths.len() - index);
        if length > share {
            return share;
        }
        total -= length;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_words_is_told_from_one_of_files_and_from_a_repeated_option() {
        let takes_many = |help: &str| {
            Interface { help: help.into(), ..Interface::default() }.takes_many_operands()
        };
        assert!(takes_many("usage: find [OPTIONS] <WORD>..."));
        assert!(!takes_many("usage: cat [FILE]...\n  -e <WORD>..."));
    }

    #[test]
    fn only_the_longest_documents_are_cut() {
        assert_eq!(fair_share(vec![10, 80], 100), usize::MAX);
        assert_eq!(fair_share(vec![500, 10, 80], 100), 45);
    }
}
