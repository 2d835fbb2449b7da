//! Writes a case as a command that can be pasted into any POSIX shell.

use std::fmt::Write;

use mirrorfuzz_oracle::{Entry, RelPath, Sink, Source};

use super::circumstances;
use super::escape::is_hidden;
use crate::Case;

/// A case's command on one short line, for a log.
pub fn brief(name: &str, case: &Case) -> String {
    const LONGEST: usize = 160;
    let line = super::one_line(command(&word(name.as_bytes()), case).as_bytes());
    match line.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// One shell word that stands for exactly these bytes, with no control character but line breaks.
///
/// It avoids `$'…'`, which older shells such as dash lack.
pub fn word(bytes: &[u8]) -> String {
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+.,/:@%=".contains(byte);
    if !bytes.is_empty() && bytes[0] != b'=' && bytes.iter().all(plain) {
        return String::from_utf8_lossy(bytes).into_owned();
    }
    match str::from_utf8(bytes) {
        Ok(text) if !text.chars().any(|c| is_hidden(c) && c != '\n') => quoted(text),
        _ => {
            // Command substitution drops trailing newlines, so they are added back.
            let kept = bytes.iter().rposition(|&byte| byte != b'\n').map_or(0, |last| last + 1);
            let newlines = if kept < bytes.len() {
                quoted(&"\n".repeat(bytes.len() - kept))
            } else {
                String::new()
            };
            format!("\"$({})\"{newlines}", printf(&bytes[..kept]))
        }
    }
}

/// Where a path may start in an argument: `PATH`, `--option=PATH` or `-oPATH`.
pub fn path_starts(arg: &[u8]) -> Vec<usize> {
    let attached = matches!(arg, [b'-', letter, _, ..] if letter.is_ascii_alphabetic());
    let value = arg.iter().position(|&byte| byte == b'=').map(|at| at + 1);
    [Some(0), value, attached.then_some(2)].into_iter().flatten().collect()
}

/// A `printf` command that writes exactly these bytes.
pub fn printf(bytes: &[u8]) -> String {
    let mut format = String::new();
    let octal = |format: &mut String, bytes: &[u8]| {
        for byte in bytes {
            let _ = write!(format, "\\{byte:03o}");
        }
    };
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' => format.push_str("\\n"),
                '\t' => format.push_str("\\t"),
                '\r' => format.push_str("\\r"),
                '\\' => format.push_str("\\\\"),
                '%' => format.push_str("%%"),
                c if is_hidden(c) => octal(&mut format, c.encode_utf8(&mut [0; 4]).as_bytes()),
                c => format.push(c),
            }
        }
        octal(&mut format, chunk.invalid());
    }
    let dashes = if format.starts_with('-') { "-- " } else { "" };
    format!("printf {dashes}{}", quoted(&format))
}

/// The commands that create a case's files in the current folder.
fn make_files(case: &Case) -> Vec<String> {
    let mut commands = Vec::new();
    for (path, entry) in &case.files {
        if let Some(parent) = path.parents().last() {
            let command = format!("mkdir -p {}", path_word(parent.as_bytes()));
            if !commands.contains(&command) {
                commands.push(command);
            }
        }
        let path = path_word(path.as_bytes());
        commands.push(match entry {
            Entry::File(contents) => format!("{} > {path}", printf(contents)),
            Entry::Dir => format!("mkdir -p {path}"),
            Entry::Link(target) => format!("ln -s -- {} {path}", word(target)),
        });
    }
    commands.extend(make_hard_links(case));
    commands
}

/// The commands that give a case's files, once they are there, their hard links.
pub fn make_hard_links(case: &Case) -> impl Iterator<Item = String> {
    case.attributes.of(&case.files).hard_links.into_iter().map(|(name, first)| {
        format!("ln -f {} {}", path_word(first.as_bytes()), path_word(name.as_bytes()))
    })
}

/// The same for their modes. What lies in a folder comes before the folder is closed.
pub fn set_modes(case: &Case) -> impl Iterator<Item = String> {
    case.attributes.of(&case.files).modes.into_iter().rev().map(|(path, mode)| {
        format!("chmod {} {}", circumstances::mode(mode), path_word(path.as_bytes()))
    })
}

/// The flags of `mirrorfuzz run` for those modes, each after a space. It must be able to read the files.
pub fn mode_flags(case: &Case) -> String {
    let flag = |(path, mode): (RelPath, u32)| {
        let setting = [path.as_bytes(), b"=", circumstances::mode(mode).as_bytes()].concat();
        format!(" --mode={}", word(&setting))
    };
    case.attributes.of(&case.files).modes.into_iter().map(flag).collect()
}

/// The flags of `mirrorfuzz run` for a case's clock and kinds of stream, each after a space.
pub fn circumstance_flags(case: &Case) -> String {
    let (stdin, stdout) = (case.streams.stdin, case.streams.stdout);
    let flags = [
        case.clock.map(|clock| format!(" --clock {}", circumstances::clock(clock))),
        (stdin != Source::Pipe).then(|| format!(" --stdin-is {}", circumstances::source(stdin))),
        (stdout != Sink::Pipe).then(|| format!(" --stdout-is {}", circumstances::sink(stdout))),
    ];
    flags.into_iter().flatten().collect()
}

/// What a case needs that no shell can give, as a comment.
fn beyond_a_shell(case: &Case) -> Option<String> {
    let stdout = match case.streams.stdout {
        Sink::Terminal(size) => {
            Some(format!("output to a terminal of {}x{}", size.columns, size.rows))
        }
        Sink::Closed => Some("output to a closed pipe".into()),
        Sink::Pipe | Sink::Full => None,
    };
    let needs = [
        case.clock.map(|clock| format!("the clock at {}", circumstances::clock(clock))),
        (case.streams.stdin == Source::Terminal).then(|| "input from a terminal".into()),
        stdout,
    ];
    let needs = Vec::from_iter(needs.into_iter().flatten());
    (!needs.is_empty()).then(|| format!(" # with {}", needs.join(" and ")))
}

/// A case as someone would type it in an empty folder. `program` is shell text, and is not quoted.
pub fn command(program: &str, case: &Case) -> String {
    let mut words = Vec::new();
    let is_from_file = case.streams.stdin == Source::File;
    if is_from_file {
        words.push(format!("f=$(mktemp) && {} > \"$f\" &&", printf(&case.stdin)));
    } else if !case.stdin.is_empty() {
        words.push(format!("{} |", printf(&case.stdin)));
    }
    if !case.env.is_empty() {
        words.push("env".into());
        words.extend(assignments(case));
    }
    words.push(program.into());
    words.extend(case.args.iter().map(|arg| word(arg)));
    words.extend(is_from_file.then(|| "< \"$f\"".into()));
    words.extend((case.streams.stdout == Sink::Full).then(|| "> /dev/full".into()));
    words.extend(beyond_a_shell(case));
    let mut commands = make_files(case);
    commands.extend(set_modes(case));
    commands.push(words.join(" "));
    commands.join(" && ")
}

/// A command that replays a case on the PROGRAM `spec` under `mirrorfuzz run`, from the current folder.
pub fn replay(spec: &str, name: &str, case: &Case) -> String {
    let mut line = String::new();
    let mut flags = format!("--name {}{}", word(name.as_bytes()), circumstance_flags(case));
    if !case.files.is_empty() {
        let _ =
            write!(line, "d=$(mktemp -d) && (cd \"$d\" && {}) && ", make_files(case).join(" && "));
        let _ = write!(flags, " --dir \"$d\"{}", mode_flags(case));
    }
    for assignment in assignments(case) {
        let _ = write!(flags, " --env {assignment}");
    }
    let _ = write!(
        line,
        "{} | mirrorfuzz run {} {flags} --",
        printf(&case.stdin),
        path_word(spec.as_bytes())
    );
    for arg in &case.args {
        let _ = write!(line, " {}", word(arg));
    }
    line
}

fn assignments(case: &Case) -> impl Iterator<Item = String> {
    case.env.iter().map(|(key, value)| word(&[key.as_slice(), b"=", value].concat()))
}

/// A path as a word that no command takes for an option.
fn path_word(path: &[u8]) -> String {
    if path.starts_with(b"-") { word(&[b"./", path].concat()) } else { word(path) }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn sh(script: &str) -> Vec<u8> {
        Command::new("sh").args(["-c", script]).output().unwrap().stdout
    }

    #[test]
    fn a_shell_reads_back_exactly_the_bytes() {
        let samples: [&[u8]; 8] = [
            b"",
            b"a b",
            b"it's $(x) `y` \\",
            b"-n %s\n",
            b"\x1b[0m\n\n",
            b"\xff1",
            b"=x",
            "é\u{202e}".as_bytes(),
        ];
        for bytes in samples {
            assert_eq!(sh(&format!("printf %s {}", word(bytes))), bytes);
            assert_eq!(sh(&printf(bytes)), bytes);
        }
        assert_eq!(sh(&printf(b"\x001")), b"\x001");
    }
}
