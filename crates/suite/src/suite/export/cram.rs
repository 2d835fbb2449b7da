//! One test as cram reads it: shell commands, each followed by what it prints.

use std::fmt::Write;

use mirrorfuzz_oracle::Entry;

use super::{Files, Unfit};
use crate::text::{one_line, shell};
use crate::{Step, Suite, Test};

pub(super) fn files(suite: &Suite, test: &Test, step: &Step, code: u8) -> Result<Files, Unfit> {
    let (Step { case, expected }, manifest) = (step, &suite.manifest);
    let (counted, mut case) = (manifest.policy.counted(), case.clone());
    let variables = manifest.world.environment(&step.case).into_iter();
    case.env = variables.map(|(name, value)| (name.to_vec(), value.to_vec())).collect();
    let mut script = format!("# {}\n\n", one_line(test.name.as_bytes()));
    add(&mut script, "mkdir case && cd case", b"");
    // cram mixes the two streams, and would give the program its own script as input.
    let command = shell::command(&shell::word(manifest.world.name.as_bytes()), &case);
    add(&mut script, &format!("({command}) < /dev/null > ../stdout 2> ../stderr"), b"");
    if code != 0 {
        let _ = writeln!(script, "  [{code}]");
    }
    let streams =
        [(counted.stdout, "out", &expected.stdout), (counted.stderr, "err", &expected.stderr)];
    for (_, name, printed) in streams.into_iter().filter(|(counts, ..)| *counts) {
        add(&mut script, &format!("cat ../std{name}"), printed);
    }
    for (path, change) in expected.changes.iter().filter(|_| counted.files) {
        let path = shell::word(&[b"./", path.as_bytes()].concat());
        match change {
            None => add(&mut script, &format!("test ! -e {path}"), b""),
            Some(Entry::Dir) => add(&mut script, &format!("test -d {path}"), b""),
            Some(Entry::File(contents)) => add(&mut script, &format!("cat {path}"), contents),
            Some(Entry::Link(to)) => {
                add(&mut script, &format!("readlink {path}"), &[to, &b"\n"[..]].concat())
            }
        }
    }
    Ok(vec![(b".t".to_vec(), Entry::File(script.into_bytes()))])
}

fn add(script: &mut String, command: &str, printed: &[u8]) {
    let _ = writeln!(script, "  $ {}", command.replace('\n', "\n  > "));
    // For cram, a carriage return also ends a line.
    for line in
        printed.chunk_by(|left, right| *left != b'\n' && (*left != b'\r' || *right == b'\n'))
    {
        let line =
            line.strip_suffix(b"\n").map_or_else(|| [line, b" (no-eol)"].concat(), <[u8]>::to_vec);
        let is_odd = |byte: &u8| !(b' '..=b'~').contains(byte);
        let is_misread = matches!(line[..], [b'$' | b'>', ..])
            || [" (re)", " (glob)", " (esc)"].iter().any(|end| line.ends_with(end.as_bytes()));
        let is_escaped = is_misread || line.iter().any(is_odd);
        script.push_str("  ");
        for (at, &byte) in line.iter().enumerate() {
            match is_escaped && (is_odd(&byte) || byte == b'\\' || at == 0 && is_misread) {
                true => drop(write!(script, "\\x{byte:02x}")),
                false => script.push(byte.into()),
            }
        }
        script.push_str(if is_escaped { " (esc)\n" } else { "\n" });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_never_taken_for_a_command_or_a_pattern() {
        let mut script = String::new();
        add(&mut script, "a 'b\nc'", b"$ rm\n.* (re)\n\\\t\nend");
        let lines = [
            "$ a 'b",
            "> c'",
            r"\x24 rm (esc)",
            r"\x2e* (re) (esc)",
            r"\x5c\x09 (esc)",
            "end (no-eol)",
        ];
        assert_eq!(script, lines.map(|line| format!("  {line}\n")).concat());
    }
}
