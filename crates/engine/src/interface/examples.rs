//! Turns the commands that the docs show into cases.

use std::sync::LazyLock;

use mirrorfuzz_oracle::{Entry, RelPath, Tree};
use mirrorfuzz_suite::Case;
use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::text::words::identifiers;
use regex::Regex;
use rustc_hash::FxHashSet;

use super::shell::{self, Command};
use super::vocabulary::is_settable;
use crate::syntax::whole_words;

/// The most text that one example, with its quoted lines and here-document, may take up.
const MAX_BYTES: usize = 3000;

/// Every command in `text` that runs the program `name`.
pub(super) fn find(text: &str, name: &str) -> Vec<Case> {
    let mut finder = Finder { name, files: Tree::new(), cases: Vec::new() };
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let start = offset + line.len() - without_prompt(line).len();
        offset += line.len();
        let is_code = line.starts_with([' ', '\t'])
            || start > offset - line.len()
            || !line.trim_end().ends_with(['.', ',', ':']);
        if is_code && !name.is_empty() {
            finder.read(&text[start..text.floor_char_boundary(start + MAX_BYTES)]);
        }
        for span in line
            .split('`')
            .skip(1)
            .step_by(2)
            .filter(|span| !name.is_empty() && span.contains(name))
        {
            finder.read(without_prompt(span));
        }
    }
    let mut seen = FxHashSet::default();
    finder.cases.retain(|case| seen.insert(case.clone()));
    finder.cases
}

fn without_prompt(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '\t']);
    ["$ ", "% ", "> ", "▶ ", "❯ ", "» "]
        .iter()
        .find_map(|prompt| line.strip_prefix(prompt))
        .unwrap_or(line)
}

struct Finder<'a> {
    name: &'a str,
    /// Files that earlier commands wrote or showed.
    files: Tree,
    cases: Vec<Case>,
}

impl Finder<'_> {
    fn read(&mut self, text: &str) {
        let first_line = text.lines().next().unwrap_or_default();
        if !first_line.contains(self.name)
            && !["cat ", "head ", "echo ", "printf ", "seq "]
                .iter()
                .any(|start| text.starts_with(start))
        {
            return;
        }
        if is_about_it(first_line, self.name) {
            return;
        }
        let Some((commands, length)) = shell::pipeline(text) else { return };
        let below = lines_below(&text[length..]);
        self.note_file(&commands[0], &below);
        for (position, command) in commands.iter().enumerate() {
            let Some(mut case) = self.case_of(command) else { continue };
            case.stdin = match (&command.input, &command.source) {
                (Some(input), _) => input.clone().into_bytes(),
                (None, Some(source)) => self.contents(source).unwrap_or_default(),
                (None, None) if position > 0 => {
                    let selected = || selects(&case, &below).then(|| below.clone().into_bytes());
                    self.piped(&commands[..position]).or_else(selected).unwrap_or_default()
                }
                // What stands below a command is its input in some manuals, and its output in others.
                (None, None) => below.clone().into_bytes(),
            };
            if case.validate().is_ok() {
                let tabbed = with_tabs(&case.stdin).map(|stdin| Case { stdin, ..case.clone() });
                self.cases.extend([case].into_iter().chain(tabbed));
            }
        }
    }

    /// The case that a command stands for, if it runs our program.
    fn case_of(&self, command: &Command) -> Option<Case> {
        let is_assignment = |word: &str| {
            word.split_once('=').is_some_and(|(key, _)| {
                key.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
            })
        };
        let position = command.words.iter().position(|word| !is_assignment(word))?;
        let args = &command.words[position + 1..];
        let is_synopsis = args.iter().any(|arg| arg.to_ascii_lowercase().starts_with("[option"));
        if command.words[position].rsplit('/').next() != Some(self.name) || is_synopsis {
            return None;
        }
        let mut case = Case::with_args(args.iter().map(String::as_str));
        let assignments = command.words[..position].iter().filter_map(|word| word.split_once('='));
        case.env = assignments
            .filter(|(key, _)| is_settable(key.as_bytes()))
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        let named =
            args.iter().filter_map(|arg| self.files.get_key_value(&RelPath::new(arg).ok()?));
        case.files = named.map(|(path, entry)| (path.clone(), entry.clone())).collect();
        Some(case)
    }

    fn contents(&self, file: &str) -> Option<Vec<u8>> {
        Some(self.files.get(&RelPath::new(file).ok()?)?.bytes().to_vec())
    }

    /// What a pipeline of well-known commands would print.
    fn piped(&self, commands: &[Command]) -> Option<Vec<u8>> {
        let (last, before) = commands.split_last()?;
        match last.words.as_slice() {
            [cat, file] if cat == "cat" => self.contents(file),
            _ => shell::output_of(last).or_else(|| shell::filtered(last, &self.piped(before)?)),
        }
    }

    /// Remembers a file that a command writes with `>`, or shows with `cat` or `head`.
    fn note_file(&mut self, command: &Command, below: &str) {
        let found = match (&command.output, command.words.as_slice()) {
            (Some(path), _) => shell::output_of(command).map(|contents| (path, contents)),
            (None, [name, .., path]) if name == "cat" || name == "head" => {
                Some((path, below.as_bytes().to_vec()))
            }
            _ => None,
        };
        if let Some((path, contents)) = found
            && let Ok(path) = RelPath::new(path)
        {
            self.files.insert(path, Entry::File(contents));
        }
    }
}

/// Whether a line that starts with the program's name only speaks of it: as its title, its synopsis or a sentence.
fn is_about_it(line: &str, name: &str) -> bool {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"'[^']*('|$)|"[^"]*("|$)|\s#.*"#));
    static TITLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(, [\w.-]+)*\s+(--?|[–—])\s+\pL+,? \pL|^\s*\(\d\)"));
    static SYNOPSIS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\s\[\s*(-|[A-Z]{2}|<|\w+\s*(\.\.\.|…)|\w+\s*\](\s|$|\.))|\s<[\w -]+>")
    });
    static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
        let links = "is|are|was|has|can|will|may|does|also|and|or|the|to|that|which|with|for|by";
        pattern(&format!(r"^,?( +\pL+,?){{0,3}} +({links})( +[\pL-]+[,.]?){{2}}"))
    });
    let Some(rest) = line.strip_prefix(name) else { return false };
    let bare = QUOTED.replace_all(rest, "_");
    [&TITLE, &SYNOPSIS, &SENTENCE].iter().any(|kind| kind.is_match(&bare))
}

/// Whether an output has a word that the command asks for, as that of `grep fox` does. A command
/// that selects takes its own output, which can then stand in for input that is not shown.
fn selects(case: &Case, output: &str) -> bool {
    let operands = case.args.iter().filter(|arg| !arg.starts_with(b"-"));
    operands
        .flat_map(|arg| identifiers(arg))
        .any(|word| word.len() > 2 && whole_words(output.as_bytes(), word).next().is_some())
}

/// A table that a manual shows with its columns lined up, with the tabs that it may really have.
fn with_tabs(text: &[u8]) -> Option<Vec<u8>> {
    static GAP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b {2,}"));
    let text = str::from_utf8(text).ok()?;
    (text.lines().count() > 1 && text.lines().all(|line| GAP.is_match(line)))
        .then(|| GAP.replace_all(text, "\t").as_bytes().to_vec())
}

/// The lines up to the next blank line, prompt, fence or result arrow, without their common indent.
fn lines_below(text: &str) -> String {
    let ends = |line: &str| {
        let line = line.trim();
        line.is_empty()
            || without_prompt(line) != line
            || ["```", "=>", "->", "⇒", "→"].iter().any(|mark| line.starts_with(mark))
    };
    let lines: Vec<&str> = text.lines().take_while(|line| !ends(line)).take(40).collect();
    shell::unindented(&lines).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipeline_gives_arguments_and_input() {
        let cases = find(
            "Try:\n\n    $ printf 'a\\tb\\n' | WIDTH=3 tool -n 'x y' \\\n       \"q\\\"\" | head\n",
            "tool",
        );
        assert_eq!(cases[0].args, [b"-n".to_vec(), b"x y".to_vec(), b"q\"".to_vec()]);
        assert_eq!(cases[0].stdin, b"a\tb\n");
        assert_eq!(cases[0].env[b"WIDTH".as_slice()], b"3");
    }

    #[test]
    fn a_title_a_synopsis_and_a_sentence_are_no_commands() {
        let text = "NAME\n  tool, untool - count the words\n  tool [-ab] [file]\n  tool add <path>\n  \
                    tool reads files and prints their\n  tool '[.a] to the end' - b.txt\n  tool sum 1 # is the total\n";
        let firsts = find(text, "tool").into_iter().map(|case| case.args[0].clone());
        assert_eq!(Vec::from_iter(firsts), [&b"[.a] to the end"[..], b"sum"]);
    }

    #[test]
    fn a_file_that_was_shown_is_given_to_a_later_command() {
        let cases = find("$ cat in.txt\none\ntwo\n$ tool in.txt\n2\n", "tool");
        assert_eq!(cases[0].files[&RelPath::new("in.txt").unwrap()].bytes(), b"one\ntwo\n");
    }

    #[test]
    fn input_comes_from_a_redirection_or_a_longer_pipeline_and_then_never_from_below() {
        let inputs = |text| Vec::from_iter(find(text, "tool").into_iter().map(|case| case.stdin));
        assert_eq!(
            inputs("$ head -n2 in.txt\nA   1\nBB  2\n\n$ tool -n < in.txt\n3\n"),
            [b"A   1\nBB  2\n".as_slice(), b"A\t1\nBB\t2\n"]
        );
        assert_eq!(inputs("$ seq 4 | paste - - | tool\n10\n"), [b"1\t2\n3\t4\n"]);
        assert_eq!(inputs("$ ls | tool\n10\n"), [b""]);
    }

    #[test]
    fn what_a_command_selected_stands_in_for_input_that_is_not_shown() {
        let cases = find("$ curl example.com | tool '#menu'\n<ul id=\"menu\"></ul>\n", "tool");
        assert_eq!(cases[0].stdin, b"<ul id=\"menu\"></ul>\n");
    }

    #[test]
    fn the_lines_below_a_command_are_tried_as_its_input() {
        let cases =
            find("    tool '.a'\n       {\"a\": 1}\n    => 1\n\nUse `tool <<< hi` too.\n", "tool");
        assert_eq!(
            cases.iter().map(|case| case.stdin.as_slice()).collect::<Vec<_>>(),
            [b"{\"a\": 1}\n".as_slice(), b"hi\n"]
        );
    }
}
