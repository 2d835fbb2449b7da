//! Reads a shell pipeline from the docs, without ever running it.

use bstr::ByteSlice;
use mirrorfuzz_suite::Language::Shell;
use mirrorfuzz_suite::text::unescape;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Command {
    pub words: Vec<String>,
    /// What a here-string or a here-document gives it.
    pub input: Option<String>,
    /// The files that `<` and `>` name.
    pub source: Option<String>,
    pub output: Option<String>,
}

/// The pipeline at the start of `text`, and the number of bytes that it takes up, its line end included.
pub(super) fn pipeline(text: &str) -> Option<(Vec<Command>, usize)> {
    let mut commands = vec![Command::default()];
    let mut here_document = None;
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        let position = commands.len() - 1;
        let command = &mut commands[position];
        if let Some(after) = rest.strip_prefix("\\\n") {
            rest = after;
        } else if rest.is_empty()
            || rest.starts_with(['\n', '#', ';', '&'])
            || rest.starts_with("||")
        {
            break;
        } else if let Some(after) = rest.strip_prefix('|') {
            commands.push(Command::default());
            rest = after.trim_start();
        } else if let Some(operator) = ["<<<", "<<-", "<<", "<", "2>&", "2>", ">>", ">"]
            .iter()
            .find(|operator| rest.starts_with(**operator))
        {
            let (target, after) = word(rest[operator.len()..].trim_start_matches(' '))?;
            match *operator {
                "<<<" => command.input = Some(target + "\n"),
                "<<" | "<<-" => here_document = Some((position, target)),
                "<" => command.source = Some(target),
                ">" => command.output = Some(target),
                _ => {}
            }
            rest = after;
        } else {
            let (found, after) = word(rest)?;
            command.words.push(found);
            rest = after;
        }
    }
    rest = rest.split_once('\n').map_or("", |(_, after)| after);
    if let Some((position, end)) = here_document {
        let body: Vec<&str> =
            rest.split_inclusive('\n').take_while(|line| line.trim() != end).collect();
        commands[position].input = Some(unindented(&body).collect());
        rest = &rest[body.iter().map(|line| line.len()).sum()..];
    }
    Some((commands, text.len() - rest.len()))
}

/// The lines without the spaces that all of them start with.
pub(super) fn unindented<'a>(lines: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let indents = lines.iter().map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    lines.iter().map(move |line| &line[indent..])
}

/// The word at the start of `text`, unquoted, and what follows it. There is none if a quote stays open.
fn word(text: &str) -> Option<(String, &str)> {
    let mut word = String::new();
    let mut chars = text.chars();
    loop {
        let rest = chars.as_str();
        match chars.next() {
            None | Some(' ' | '\t' | '\n' | '|' | ';' | '&' | '<' | '>') => {
                return (rest.len() < text.len()).then_some((word, rest));
            }
            Some('\\') => word.extend(chars.next()),
            Some('$') if chars.as_str().starts_with('\'') => {
                let (quoted, after) = chars.as_str()[1..].split_once('\'')?;
                word.push_str(&String::from_utf8_lossy(&unescape(Shell, quoted)));
                chars = after.chars();
            }
            Some('\'') => {
                let (quoted, after) = chars.as_str().split_once('\'')?;
                word.push_str(quoted);
                chars = after.chars();
            }
            Some('"') => loop {
                match chars.next()? {
                    '"' => break,
                    '\\' if chars.as_str().starts_with(['"', '\\', '$', '`']) => {
                        word.extend(chars.next())
                    }
                    other => word.push(other),
                }
            },
            Some(other) => word.push(other),
        }
    }
}

/// What a command such as `echo`, `printf` or `seq` would print.
pub(super) fn output_of(command: &Command) -> Option<Vec<u8>> {
    let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
    match words.as_slice() {
        ["echo", "-n", rest @ ..] => Some(rest.join(" ").into_bytes()),
        ["echo", "-e", rest @ ..] => Some(unescape(Shell, rest.join(" ") + "\n")),
        ["echo", "-ne" | "-en", rest @ ..] => Some(unescape(Shell, rest.join(" "))),
        ["echo", rest @ ..] => Some((rest.join(" ") + "\n").into_bytes()),
        ["printf", format] => Some(unescape(Shell, format.replace("%%", "%"))),
        ["printf", format, values @ ..] => Some(
            values
                .iter()
                .flat_map(|value| unescape(Shell, format.replacen("%s", value, 1)))
                .collect(),
        ),
        ["seq", last] => sequence("1", last),
        ["seq", first, last] => sequence(first, last),
        ["cat"] => command.input.clone().map(String::into_bytes),
        _ => None,
    }
}

/// What a command such as `sort` or `paste - -` would make of its input.
pub(super) fn filtered(command: &Command, input: &[u8]) -> Option<Vec<u8>> {
    let mut lines = Vec::from_iter(input.lines());
    let columns = match command.words.split_first()? {
        (name, dashes) if name == "paste" && dashes.iter().all(|it| it == "-") => dashes.len(),
        (name, _) if name == "sort" => {
            lines.sort_unstable();
            1
        }
        _ => return None,
    };
    let rows = lines.chunks(columns.max(1));
    Some(rows.flat_map(|row| [row.join(&b'\t'), b"\n".to_vec()]).flatten().collect())
}

fn sequence(first: &str, last: &str) -> Option<Vec<u8>> {
    let numbers = first.parse::<i64>().ok()?..=last.parse().ok()?;
    Some(numbers.take(100).flat_map(|number| format!("{number}\n").into_bytes()).collect())
}
