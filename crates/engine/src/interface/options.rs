//! Reads options and subcommands from a help text or a manual in plain text.

use std::sync::LazyLock;

use mirrorfuzz_suite::text::pattern;
use regex::Regex;

use super::vocabulary::code_blocks;
use super::{Flag, Takes};

/// The most values that are taken from one description.
const MAX_VALUES: usize = 48;
/// The most blocks of code that are taken from one, and how far down.
const MAX_SAMPLES: usize = 3;
const SAMPLE_LINES: usize = 80;
/// How much of a description is kept.
pub(super) const MAX_ABOUT: usize = 200;

/// Every option that starts a line, with values that its description suggests.
pub(super) fn flags(text: &str) -> Vec<Flag> {
    let lines: Vec<&str> = text.lines().collect();
    let found: Vec<(usize, Flag, String)> = lines
        .iter()
        .enumerate()
        .filter_map(|(index, line)| heading(line).map(|(flag, rest)| (index, flag, rest)))
        .collect();
    let mut flags = Vec::new();
    for (position, (index, flag, rest)) in found.iter().enumerate() {
        let next = found.get(position + 1).map_or(lines.len(), |(next, ..)| *next);
        let mut flag = flag.clone();
        let description =
            [rest.as_str(), &lines[index + 1..next.min(index + 25)].join("\n")].join("\n");
        let words = Vec::from_iter(description.split_whitespace()).join(" ");
        flag.about = words[..words.floor_char_boundary(MAX_ABOUT)].to_owned();
        let blocks = code_blocks(&lines[index + 1..next.min(index + SAMPLE_LINES)].join("\n"));
        let is_code = |block: &String| block.contains(['(', '{', '[', '<', '=', ';', '"']);
        flag.samples = blocks.into_iter().filter(is_code).take(MAX_SAMPLES).collect();
        if flag.takes != Takes::Nothing {
            flag.values = values(&flag.placeholder, &description, &lines);
        }
        flags.extend(spelled_out(flag));
    }
    for (spelling, value) in attached_words(text) {
        let is_spelled = |flag: &&mut Flag| flag.spellings.iter().any(|it| it == spelling);
        if let Some(flag) = flags.iter_mut().find(is_spelled)
            && flag.takes != Takes::Nothing
            && flag.values.len() < 2 * MAX_VALUES
            && !flag.values.iter().any(|known| known == value.as_bytes())
        {
            flag.values.insert(0, value.into());
        }
    }
    flags.extend(synopsis_flags(&lines));
    flags
}

/// The flags that one heading stands for. `--[no-]color` is two, and `-#` is one for each digit.
fn spelled_out(mut flag: Flag) -> Vec<Flag> {
    static NEGATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[(no-?)\]"));
    let about = flag.about.clone();
    let plain =
        |name: String| Flag { spellings: vec![name], about: about.clone(), ..Flag::default() };
    if flag.spellings == ["-#"] {
        return (1..=9).map(|digit| plain(format!("-{digit}"))).collect();
    }
    let mut flags = Vec::new();
    for spelling in &mut flag.spellings {
        if NEGATION.is_match(spelling) {
            flags.push(plain(NEGATION.replace(spelling, "$1").into()));
            *spelling = NEGATION.replace(spelling, "").into();
        }
    }
    flags.insert(0, flag);
    flags
}

/// Each option and word in a text such as `--style=linux`. Some manuals give each choice a heading of its own.
fn attached_words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(--[\w-]+)=([a-z][a-z\d-]*)\b"));
    WORD.captures_iter(text).map(|found| found.extract().1).map(|[option, word]| (option, word))
}

/// Whether a text writes an option's value after an equals sign.
pub(super) fn attaches_values(text: &str) -> bool {
    static ATTACHED: LazyLock<Regex> = LazyLock::new(|| pattern(r"--\w[\w-]*`?=\S"));
    ATTACHED.is_match(text)
}

/// The names listed under a heading such as `Commands:`.
pub(super) fn commands(text: &str) -> Vec<String> {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\S.{0,40}commands?( are)?:\s*$|^(sub)?commands?:?\s*$"));
    static ENTRY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s{1,8}([a-z][\w-]*)(, [\w-]+)*(\s{2,}\S|\t|\s*$)"));
    let mut names: Vec<String> = Vec::new();
    let mut listing = false;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        if !line.starts_with([' ', '\t']) {
            listing = HEADING.is_match(line);
        } else if listing
            && let Some(entry) = ENTRY.captures(line)
            && !names.iter().any(|name| *name == entry[1])
        {
            names.push(entry[1].to_owned());
        }
    }
    names
}

/// Whatever looks like an option, anywhere in a text.
pub(super) fn mentions(text: &str) -> impl Iterator<Item = String> {
    static OPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^\w-])(--?[A-Za-z][\w-]*)"));
    OPTION.captures_iter(text).map(|found| found[1].to_owned())
}

/// The option that a line introduces, and the rest of the line.
fn heading(line: &str) -> Option<(Flag, String)> {
    static SPELLING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(--(\[no-?\])?[A-Za-z0-9][\w-]*|-[A-Za-z0-9?#@][\w-]*)"));
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(#| ?\[=?[^\]]+\]|[= ]?<[^>]+>(\.\.\.)?|[= ]\{[^}]+\}|=[^\s,]+(,[^\s,-]+)*| [A-Z][A-Z0-9_:|.=-]*\b)",
        )
    });
    static LOWER_CASE_VALUES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^((?: [a-z][\w|-]*){1,2})(?::?$|\s{2,}|\t|, -| / -)"));
    static NEXT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(\.\.\.)?(\s*[,/|]\s*| or |\s{1,3})-"));

    let plain = line.replace(['`', '*'], "");
    let mut rest = plain
        .trim_start_matches([' ', '\t', '|', '+', '•', '#'])
        .trim_start_matches("- ")
        .trim_end();
    let mut flag = Flag::default();
    while let Some(spelling) = SPELLING.find(rest) {
        rest = &rest[spelling.end()..];
        flag.spellings.push(spelling.as_str().into());
        let mut placeholders: Vec<&str> = Vec::new();
        while let Some(value) =
            VALUE.find(rest).filter(|value| !starts_sentence(value.as_str(), &rest[value.end()..]))
        {
            placeholders.push(value.as_str().trim());
            rest = &rest[value.end()..];
        }
        if placeholders.is_empty()
            && let Some(words) = LOWER_CASE_VALUES.captures(rest).and_then(|found| found.get(1))
        {
            placeholders.extend(words.as_str().split_whitespace());
            rest = &rest[words.end()..];
        }
        if let Some(first) = placeholders.first() {
            let required =
                placeholders.iter().filter(|placeholder| !placeholder.starts_with('[')).count();
            // `-B#` takes a number with no space before it.
            flag.takes = if first.starts_with(['[', '#']) {
                Takes::Optional
            } else {
                Takes::Values(required.min(3))
            };
            flag.placeholder = placeholders.join(" ").trim_start_matches('=').to_owned();
        }
        match NEXT.find(rest) {
            Some(next) => rest = &rest[next.end() - 1..],
            None => break,
        }
    }
    // A sentence may happen to start with an option or a negative number.
    let is_prose = rest.starts_with(['.', ')', ',']) && !rest.starts_with("...");
    let is_number = matches!(&flag.spellings[..], [only] if only.parse::<f64>().is_ok() && !rest.starts_with("  "));
    (!flag.spellings.is_empty() && !is_prose && !is_number).then(|| (flag, rest.to_owned()))
}

/// Whether a capital that looks like a placeholder is really the `A` of "A list of…".
fn starts_sentence(value: &str, rest: &str) -> bool {
    value == " A" && rest.starts_with(' ') && !rest.starts_with("  ")
}

/// Options that appear only in a usage line, as in `[-abc] [-n count]`.
fn synopsis_flags(lines: &[&str]) -> Vec<Flag> {
    static BRACKETED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\[ ?(--?[A-Za-z0-9][\w-]*)(?:[ =]([^\]\[|]*[^\]\[| ]))? ?\]"));
    let mut flags = Vec::new();
    let lines = Vec::from_iter(lines.iter().map(|line| line.replace('`', "")));
    for found in lines.iter().flat_map(|line| BRACKETED.captures_iter(line)) {
        let spelling = &found[1];
        if let Some(value) = found.get(2) {
            let placeholder = value.as_str().to_owned();
            flags.push(Flag {
                spellings: vec![spelling.into()],
                takes: Takes::Values(1),
                placeholder,
                ..Flag::default()
            });
        } else if spelling.starts_with("--") {
            flags.push(Flag { spellings: vec![spelling.into()], ..Flag::default() });
        } else {
            let letters = spelling.chars().filter(char::is_ascii_alphanumeric);
            flags.extend(
                letters.map(|letter| Flag {
                    spellings: vec![format!("-{letter}")],
                    ..Flag::default()
                }),
            );
        }
    }
    flags
}

/// What an option's value may be: listed choices first, then quoted text and numbers, then any word.
fn values(placeholder: &str, description: &str, lines: &[&str]) -> Vec<Vec<u8>> {
    static SOURCES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"(?i)(?:values|one of|choices|default|can be|may be)s?(?: is| are)?:? ([^\]\).;]+)",
            r"(?m)^\s*[-*] `?([\w-]+)`?:",
            r#"[`'"‘“]([^\s`'"’”]{1,24})[`'"’”]"#,
            r"(?:^|[\s(=])([-+]?\d[\w.:,-]*\w|\d)",
            r"\b([a-z][a-z0-9-]{2,15})\b",
        ]
        .map(pattern)
    });
    let mut found: Vec<&str> = Vec::new();
    if placeholder.contains(['|', ',']) {
        found.extend(placeholder.split(|c: char| !c.is_alphanumeric() && c != '-'));
    }
    found.extend(section_words(placeholder, lines));
    for (rank, source) in SOURCES.iter().enumerate() {
        for text in source
            .captures_iter(description)
            .filter_map(|found| found.get(1))
            .map(|found| found.as_str())
        {
            if rank == 0 {
                found.extend(text.split([',', '|', ' ', '\n', '\'', '"', '`']));
            } else {
                found.push(text);
            }
        }
    }
    let mut values: Vec<Vec<u8>> = Vec::new();
    for value in found.into_iter().filter(|value| !matches!(*value, "" | "or" | "and" | "the")) {
        if values.len() < MAX_VALUES && !values.iter().any(|known| known == value.as_bytes()) {
            values.push(value.into());
        }
    }
    values
}

/// The first words of an indented list below a line that starts with the placeholder, as in `UNIT options:`.
fn section_words<'a>(placeholder: &str, lines: &[&'a str]) -> Vec<&'a str> {
    let name = placeholder.trim_matches(|c: char| !c.is_alphanumeric());
    let start = lines.iter().position(|line| {
        name.len() > 2 && line.trim_start().starts_with(name) && line.trim_end().ends_with(':')
    });
    let list = lines[start.map_or(lines.len(), |start| start + 1)..].iter().take(30);
    list.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']))
        .filter_map(|line| line.split_whitespace().next())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only(line: &str) -> (Vec<String>, Takes) {
        let flag = flags(line).remove(0);
        (flag.spellings, flag.takes)
    }

    #[test]
    fn options_are_read_in_the_common_styles() {
        let both = |takes| (vec!["-n".to_owned(), "--name".to_owned()], takes);
        assert_eq!(only("  -n, --name            say less"), both(Takes::Nothing));
        assert_eq!(only("  -n, --name=WORD       add"), both(Takes::Values(1)));
        assert_eq!(only("  -n, --name <N>  Only read N bytes"), both(Takes::Values(1)));
        assert_eq!(only("  -n script, --name=script"), both(Takes::Values(1)));
        assert_eq!(only("  -n[SUFFIX], --name[=SUFFIX]"), both(Takes::Optional));
        assert_eq!(only("* `-n` / `--name key value`:"), both(Takes::Values(2)));
        assert_eq!(only("| `-n`, `--name` | Says less |"), both(Takes::Nothing));
        assert_eq!(only("  -n, --name Print the name of it"), both(Takes::Nothing));
        assert_eq!(
            only("  -count int\n    \thow many"),
            (vec!["-count".to_owned()], Takes::Values(1))
        );
    }

    #[test]
    fn listed_choices_come_first() {
        let flag =
            flags("  --color <WHEN>  When to paint [possible values: always, never]").remove(0);
        assert_eq!(flag.values[..2], [b"always".to_vec(), b"never".to_vec()]);
        let flag =
            flags("  --to=UNIT  scale\n\nUNIT options:\n  si   by 1000\n  iec  by 1024\nDone")
                .remove(0);
        assert_eq!(flag.values[..2], [b"si".to_vec(), b"iec".to_vec()]);
    }

    #[test]
    fn a_choice_with_a_heading_of_its_own_is_a_value() {
        let found =
            flags("  --style=kr  OR  -A3\n  Braces attach.\n\n  --style=gnu\n  They do not.");
        assert_eq!(found[0].values[..2], [b"gnu".to_vec(), b"kr".to_vec()]);
    }

    #[test]
    fn a_usage_line_alone_gives_options() {
        let spellings: Vec<String> = flags("usage: x [-ab] [-n count] file")
            .iter()
            .map(|flag| flag.label().into())
            .collect();
        assert_eq!(spellings, ["-a", "-b", "-n"]);
    }

    #[test]
    fn subcommands_are_listed_under_their_heading() {
        let help =
            "Usage: x\n\nCommands:\n  add     Adds\n  rm, del  Removes\n\nOptions:\n  other  no";
        assert_eq!(commands(help), ["add", "rm"]);
    }
}
