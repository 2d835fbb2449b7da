//! Turns the commands that the docs show into cases.

use mirrorfuzz_oracle::{Entry, RelPath, Tree};
use mirrorfuzz_suite::Case;
use rustc_hash::FxHashSet;

use super::shell::{self, Command};
use super::vocabulary::is_settable;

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
            && !["cat ", "echo ", "printf ", "seq "].iter().any(|start| text.starts_with(start))
        {
            return;
        }
        let Some((commands, length)) = shell::pipeline(text) else { return };
        let below = lines_below(&text[length..]);
        self.note_file(&commands[0], &below);
        for (position, command) in commands.iter().enumerate() {
            let Some(mut case) = self.case_of(command) else { continue };
            let piped =
                position.checked_sub(1).and_then(|before| self.output_of(&commands[before]));
            match command.input.clone().map(String::into_bytes).or(piped) {
                Some(input) => case.stdin = input,
                // What stands below a command is its input in some manuals, and its output in others.
                None if !below.is_empty() => case.stdin = below.clone().into_bytes(),
                None => {}
            }
            if case.validate().is_ok() {
                self.cases.push(case);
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

    fn output_of(&self, command: &Command) -> Option<Vec<u8>> {
        match command.words.as_slice() {
            [cat, file] if cat == "cat" => {
                Some(self.files.get(&RelPath::new(file).ok()?)?.bytes().to_vec())
            }
            _ => shell::output_of(command),
        }
    }

    /// Remembers a file that a command writes with `>`, or shows with `cat`.
    fn note_file(&mut self, command: &Command, below: &str) {
        let found = match (&command.output, command.words.as_slice()) {
            (Some(path), _) => shell::output_of(command).map(|contents| (path, contents)),
            (None, [cat, path]) if cat == "cat" => Some((path, below.as_bytes().to_vec())),
            _ => None,
        };
        if let Some((path, contents)) = found
            && let Ok(path) = RelPath::new(path)
        {
            self.files.insert(path, Entry::File(contents));
        }
    }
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
    fn a_file_that_was_shown_is_given_to_a_later_command() {
        let cases = find("$ cat in.txt\none\ntwo\n$ tool in.txt\n2\n", "tool");
        assert_eq!(cases[0].files[&RelPath::new("in.txt").unwrap()].bytes(), b"one\ntwo\n");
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
