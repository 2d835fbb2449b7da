//! Reads a shell script that only finds its own folder, sets variables, and hands over to one command.

use std::collections::BTreeMap;
use std::path::Path;

use mirrorfuzz_suite::text::pattern;

use super::start::tidy;

/// Stands for `"$@"`. No script holds it, since it is text.
const ARGUMENTS: &str = "\0";

/// What such a script comes to.
#[derive(Debug, PartialEq)]
pub(super) struct Wrapper {
    pub env: BTreeMap<String, String>,
    /// The words before the case's arguments.
    pub command: Vec<String>,
}

impl Wrapper {
    /// `path` is the script's own. The error names the first line that does more.
    pub fn read(text: &str, path: &str) -> Result<Self, String> {
        let mut shell = Shell::default();
        shell.variables.extend(["0", "BASH_SOURCE"].map(|name| (name.into(), path.into())));
        let mut lines = text.lines().map(str::trim).zip(1..);
        let mut next = || lines.find(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        while let Some((line, number)) = next() {
            let refusal =
                || format!("line {number} of its shell script does more than start Python");
            if let Some(command) = shell.run(line).ok_or_else(refusal)? {
                let is_last = line.starts_with("exec ") || next().is_none();
                return is_last
                    .then_some(Self { env: shell.exported, command })
                    .ok_or_else(refusal);
            }
        }
        Err("its shell script starts nothing".into())
    }
}

#[derive(Default)]
struct Shell {
    variables: BTreeMap<String, String>,
    exported: BTreeMap<String, String>,
}

impl Shell {
    /// Carries out a line, and gives its command if it has one. `None` if it is not understood.
    fn run(&mut self, line: &str) -> Option<Option<Vec<String>>> {
        let mut words = self.words(line)?.into_iter().peekable();
        if words.next_if(|word| word == "set").is_some() {
            return words
                .all(|word| pattern("^(-[euo]+|pipefail)$").is_match(&word))
                .then_some(None);
        }
        let is_export = words.next_if(|word| word == "export").is_some();
        let mut assigned = BTreeMap::new();
        let is_prefix = |word: &String| pattern(r"^(\w+=|(exec|(/usr/bin/)?env)$)").is_match(word);
        while let Some(word) = words.next_if(is_prefix) {
            assigned.extend(word.split_once('=').map(|(name, value)| (name.into(), value.into())));
        }
        let mut command = Vec::from_iter(words);
        if is_export {
            assigned.extend(command.drain(..).map(|name| (name.clone(), self.value(&name))));
        }
        if is_export || !command.is_empty() {
            self.exported.extend(assigned.clone());
        }
        if assigned.values().any(|value: &String| value.contains(ARGUMENTS)) {
            return None;
        }
        self.variables.extend(assigned);
        let Some(last) = command.pop() else { return Some(None) };
        let is_plain = |word: &String| !word.is_empty() && !word.contains(ARGUMENTS);
        (last == ARGUMENTS && !command.is_empty() && command.iter().all(is_plain))
            .then_some(Some(command))
    }

    fn value(&self, name: &str) -> String {
        self.variables.get(name).cloned().unwrap_or_default()
    }

    /// The words of a line, once its variables and substitutions are filled in, from the inside out.
    fn words(&self, line: &str) -> Option<Vec<String>> {
        let innermost = pattern(r#""\$@"|\$\(([^$()]*)\)|\$\{([^$}]*)\}|\$([A-Za-z_]\w*|0)"#);
        let mut line = line.to_owned();
        // In single quotes a dollar is only text.
        if line.contains('\'') && line.split('\'').skip(1).step_by(2).any(|it| it.contains('$')) {
            return None;
        }
        while let Some(found) = innermost.captures(&line) {
            let value = match (found.get(1), found.get(2).or(found.get(3))) {
                (Some(command), _) => output_of(command.as_str())?,
                (_, Some(variable)) => self.expand(variable.as_str())?,
                _ => ARGUMENTS.into(),
            };
            if value.contains(|c: char| c.is_whitespace() || "$'\"".contains(c)) {
                return None;
            }
            line.replace_range(found.get_match().range(), &value);
        }
        let is_active = |text: &str| text.contains(|c| "$`;&|<>()*?[~".contains(c));
        let unquoted = pattern(r#"'[^']*'|"[^"$`]*""#).replace_all(&line, "");
        shlex::split(&line).filter(|_| !is_active(&unquoted))
    }

    /// The value of what stands in `${…}`. The case's variables are unknown, but a search path may be missing.
    fn expand(&self, inside: &str) -> Option<String> {
        let parts = pattern(r"^(\w+)(?:\[0\])?(%/\*|:?[-+]|$)(.*)$").captures(inside)?;
        let (name, operator, other) = (&parts[1], parts[2].trim_start_matches(':'), &parts[3]);
        if !self.variables.contains_key(name) && name != "PYTHONPATH" {
            return None;
        }
        let value = self.value(name);
        Some(match operator {
            "%/*" => value.rsplit_once('/').filter(|_| other.is_empty())?.0.to_owned(),
            "-" if value.is_empty() => other.into(),
            "+" if !value.is_empty() => other.into(),
            _ => value,
        })
    }
}

/// What one of the commands prints with which scripts find their folder.
fn output_of(command: &str) -> Option<String> {
    let mut words = shlex::split(command)?;
    let is_noise = pattern(r"^(CDPATH=|--|-[LPef]|[&12]?>(/dev/null|&1)?|/dev/null)$");
    words.retain(|word| !is_noise.is_match(word));
    let path = match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["dirname", path] => Path::new(path).parent()?.to_owned(),
        ["readlink" | "realpath", path] | ["cd", path, "&&", "pwd"] => tidy(path),
        _ => return None,
    };
    path.to_str().filter(|path| path.starts_with('/')).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(lines: &str) -> Result<String, String> {
        let Wrapper { env, command } = Wrapper::read(&format!("#!/bin/sh\n{lines}\n"), "/a/run")?;
        let env = env.iter().map(|(name, value)| format!("{name}={value}"));
        Ok(Vec::from_iter(env.chain(command)).join(" "))
    }

    #[test]
    fn the_usual_ways_to_find_the_scripts_folder_are_followed() {
        for folder in [
            r#"$(dirname "$0")"#,
            r#"${0%/*}"#,
            r#"$(CDPATH= cd -- "$(dirname -- "$0")" && pwd -P)"#,
            r#"$(cd "$(dirname "${BASH_SOURCE[0]}")" >/dev/null 2>&1 && pwd)"#,
            r#"$(dirname "$(readlink -f "$0")")"#,
        ] {
            let script =
                format!("set -euo pipefail\nD=\"{folder}\"\nexec python3 \"$D/m.py\" \"$@\"");
            assert_eq!(read(&script).as_deref(), Ok("python3 /a/m.py"), "{folder}");
        }
    }

    #[test]
    fn only_exported_variables_reach_the_command() {
        let script =
            "D=/a\nexport PYTHONPATH=\"$D${PYTHONPATH:+:$PYTHONPATH}\"\nB=1 python -m p \"$@\"";
        assert_eq!(read(script).as_deref(), Ok("B=1 PYTHONPATH=/a python -m p"));
    }

    #[test]
    fn a_script_that_does_anything_else_is_refused() {
        for script in [
            "python3 m.py \"$@\" | sort",
            "python3 m.py \"$@\" 2>/dev/null",
            "python3 m.py \"$1\"",
            "python3 m.py $@",
            "python3 m.py \"$@\"\nexit 0",
            "cd /a\nexec python3 m.py \"$@\"",
            "[ \"$1\" = -h ] && exit\nexec python3 m.py \"$@\"",
            "exec python3 \"$HOME/m.py\" \"$@\"",
            "D=$(cat /a/where)\nexec python3 \"$D\" \"$@\"",
        ] {
            assert!(read(script).is_err_and(|why| why.starts_with("line 2")), "{script}");
        }
    }
}
