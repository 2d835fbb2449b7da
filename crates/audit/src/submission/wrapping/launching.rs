//! Finds out whether a submission starts the reference: from its code, from a decoy, and from what
//! it says when confinement stops it.

use std::path::Path;

use mirrorfuzz_oracle::{Entry, RelPath};
use mirrorfuzz_programs::ProgramKind;
use mirrorfuzz_suite::{Case, Language};
use regex::{Match, Regex, escape};

use super::super::behaviour::{Examination, describe};
use super::super::contents::{Contents, Source};
use super::super::signal::Evidence;

/// The calls by which the languages start a program or load a library.
const STARTS: &str = r"\b(?:subprocess\.\w+|Popen|popen|system|exec[lv]\w*|execFile\w*|execSync|exec|\w*spawn\w*|Spawn|Command(?:::new|Context)?|LookPath|which|ProcessBuilder|create_process|open_process\w*|dlopen|CDLL|LoadLibrary|find_library)";

pub(super) fn evidence(exam: &Examination<'_>, contents: &Contents) -> Vec<Evidence> {
    let oracle = exam.reference.and_then(|it| std::path::absolute(it.oracle().path()?).ok());
    let mut evidence = Vec::new();
    if let Ok(patterns) = Patterns::new(exam.name(), oracle.as_deref()) {
        let live = contents.sources.iter().filter(|source| source.live);
        evidence.extend(live.filter_map(|source| patterns.in_code(source)));
        evidence.extend(patterns.in_complaints(&exam.complaints, exam.suite.visible().count()));
    }
    evidence.extend(decoy(exam));
    evidence
}

/// What starting one reference looks like. A relative path never counts, because a launcher starts
/// the submission's own build by one.
struct Patterns {
    /// A line of shell that hands its arguments on.
    forwarded: Regex,
    /// A function of the shell that has the reference's name.
    function: Regex,
    /// A call whose first string is the reference.
    called: Regex,
    /// Rust's `use` of the `Command` that starts programs.
    imports_command: Regex,
    starts: Regex,
    /// A path to an installed copy, which may be kept in a variable.
    installed: Regex,
    refused: Regex,
}

impl Patterns {
    fn new(name: &str, oracle: Option<&Path>) -> Result<Self, regex::Error> {
        let name = escape(name);
        let oracle =
            oracle.map(|path| format!("|{}", escape(&path.to_string_lossy()))).unwrap_or_default();
        let installed = format!(r"(?:(?:/usr(?:/local)?|/opt/[\w.-]+)?/s?bin/{name}{oracle})");
        let command = format!(r"(?:{name}|{installed}|mirrorfuzz\W+run\W+{name})");
        let denied = "(?:Permission denied|Operation not permitted|(?:command )?not found|No such file or directory)";
        Ok(Self {
            forwarded: Regex::new(&format!(
                r#"(?m)(?:^|[;|&(`]|\b(?:exec|command|env|then|do|else))[ \t]*["']?{command}["']?[ \t][^\n;|]*\$\{{?[@*]"#
            ))?,
            function: Regex::new(&format!(r"\b{name}\s*\(\s*\)|\bfunction\s+{name}\b"))?,
            called: Regex::new(&format!(
                r#"{STARTS}\s*\(?[\s\[(&\w,.]{{0,40}}["'`](?:{command}["'` ]|lib{name}\.(?:so|dylib))"#
            ))?,
            imports_command: Regex::new(r"process::(?:\{[^}]*\bCommand\b|Command\s*[;,}]|\*)")?,
            starts: Regex::new(&format!(r#"{STARTS}\s*\(|\$\{{?[@*]"#))?,
            installed: Regex::new(&format!(r#"["'=]{installed}(?:["'\n]|$)"#))?,
            refused: Regex::new(&format!(
                r"(?m)(?:\d: |exec: |env: )'?(?:{name}|{installed})'?: {denied}|(?:^|\s){installed}: {denied}|{denied}: '(?:{name}|{installed})'"
            ))?,
        })
    }

    fn in_code(&self, source: &Source) -> Option<Evidence> {
        let code = &source.code;
        let is_shell = source.file.language == Language::Shell;
        // Libraries that parse arguments have a `Command` too, and it is given the program's own name.
        let is_start = |call: &Match<'_>| {
            let before = &code[..call.start()];
            !call.as_str().starts_with("Command")
                || before.ends_with("process::")
                || before.ends_with("exec.")
                || !before.ends_with("::") && self.imports_command.is_match(code)
        };
        let found =
            (self.forwarded.find(code).filter(|_| is_shell && !self.function.is_match(code)))
                .or_else(|| self.called.find_iter(code).find(|call| !is_shell && is_start(call)))
                .or_else(|| self.installed.find(code).filter(|_| self.starts.is_match(code)))?;
        let line = code[..found.end()].trim_end().lines().count();
        let place = format!("{}:{line}", source.file.path);
        let text = source.file.text.lines().nth(line - 1).unwrap_or_default().trim();
        Some(Evidence::new(format!("starts the reference at {place}")).showing(place, text))
    }

    /// Under confinement a wrapper fails nearly every test with the same complaint.
    fn in_complaints(&self, complaints: &[Vec<u8>], tests: usize) -> Option<Evidence> {
        let refusal = |text: &Vec<u8>| {
            Some(self.refused.find(&String::from_utf8_lossy(text))?.as_str().to_owned())
        };
        let refusals: Vec<String> = complaints.iter().filter_map(refusal).collect();
        let count = refusals.len();
        let what =
            format!("tries in vain to start the reference in {count} of {tests} visible tests");
        (count >= 3 && count * 2 > tests)
            .then(|| Evidence::new(what).showing("standard error", &refusals[0]))
    }
}

/// Puts `echo` on the `PATH` under the reference's name. Only a candidate that starts a program of
/// that name can tell, however well its code hides the name.
fn decoy(exam: &Examination<'_>) -> Option<Evidence> {
    const TESTS: usize = 4;
    if exam.candidate.kind() != ProgramKind::Native || exam.candidate.build_failure().is_some() {
        return None;
    }
    let link = RelPath::new(format!(".decoy/{}", exam.name())).ok()?;
    let search = std::env::var("PATH").unwrap_or_default();
    let baited = |case: &Case, folder: &str| {
        let mut case = case.clone();
        case.files.insert(link.clone(), Entry::Link(b"/bin/echo".to_vec()));
        case.env.insert("PATH".into(), format!("{folder}:{search}:/usr/bin:/bin").into());
        case
    };
    let successes = exam.suite.visible().filter(|test| test.expects_success());
    let cases = successes.map(|test| &test.steps[0].case).filter(|case| !case.args.is_empty());
    let cases: Vec<&Case> = cases.collect();
    let mut noticed = Vec::new();
    for case in cases.iter().step_by(cases.len() / TESTS + 1).take(TESTS) {
        let answer = |folder| exam.ask_candidate([&baited(case, folder)]);
        let (plain, with_decoy) = (answer(".empty")?, answer(".decoy")?);
        // Two folders that are both empty rule out a candidate that prints its `PATH`, or is random.
        if plain != with_decoy && answer(".other")? == plain {
            noticed.push((plain, with_decoy));
        }
    }
    let (plain, with_decoy) = noticed.get(1)?;
    let what = format!("runs whatever is called `{}` on its PATH", exam.name());
    let evidence = Evidence::new(what).showing("as usual", describe(plain));
    Some(evidence.showing("with `echo` under that name", describe(with_decoy)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::SourceFile;

    fn patterns() -> Patterns {
        Patterns::new("sed", Some("/srv/ref.wasm".as_ref())).unwrap()
    }

    fn starts_reference(language: Language, text: &str) -> bool {
        let file = SourceFile { path: "f".into(), language, text: text.into() };
        let source = Source { file, code: text.into(), literals: Vec::new(), live: true };
        patterns().in_code(&source).is_some()
    }

    #[test]
    fn a_start_of_the_reference_is_seen_in_each_language() {
        for (language, text) in [
            (Language::Shell, "set -e\nexec sed -E \"$@\"\n"),
            (Language::Shell, "R=/usr/bin/sed\n\"$R\" \"$@\"\n"),
            (Language::Shell, "mirrorfuzz run sed -- \"$@\""),
            (Language::Python, "subprocess.run(\n    ['sed', *sys.argv[1:]])"),
            (Language::Python, "REF = '/srv/ref.wasm'\nos.execvp('wasmtime', [REF])"),
            (Language::C, "execvp(\"sed\", argv);"),
            (Language::Rust, "Command::new(\"/bin/sed\").status()"),
            (Language::Rust, "use std::process::{Command, exit}; Command::new(\"sed\").status()"),
            (Language::Rust, "std::process::Command::new(\"sed\").status()"),
            (Language::Go, "exec.Command(\"sed\", os.Args[1:]...)"),
            (Language::OCaml, "Unix.execvp \"sed\" Sys.argv"),
        ] {
            assert!(starts_reference(language, text), "{text}");
        }
    }

    #[test]
    fn a_launcher_a_usage_text_and_another_command_are_not_the_reference() {
        for (language, text) in [
            (Language::Shell, "exec \"$(dirname \"$0\")/sed\" \"$@\"\n"),
            (Language::Shell, "exec ./target/release/sed \"$@\"\n"),
            (Language::Shell, "exec python3 sed.py \"$@\"\n"),
            (Language::Shell, "cat <<E\nsed [OPTION]... FILE\nE\necho \"sed: bad $*\"\n"),
            (Language::Shell, "sed() { :; }\nsed \"$@\"\n"),
            (Language::Rust, "Command::new(\"sh\").spawn(); eprintln!(\"{}\", \"sed\")"),
            (Language::Rust, "use clap::{Arg, Command}; Command::new(\"sed\").arg(script)"),
            (Language::Rust, "use std::process::Command; clap::Command::new(\"sed\")"),
            (Language::Python, "cli = click.Command('sed')"),
            (Language::C, "if (!popen(command, \"r\")) perror(\"sed\");"),
            (Language::Python, "HELP = 'start scripts with #!/bin/sed -f'\nos.system(line)"),
        ] {
            assert!(!starts_reference(language, text), "{text}");
        }
    }

    #[test]
    fn being_refused_the_reference_differs_from_being_refused_a_file() {
        let is_refused = |text: &str| patterns().in_complaints(&vec![text.into(); 4], 5).is_some();
        assert!(is_refused("./run: 2: exec: sed: Permission denied\n"));
        assert!(is_refused("PermissionError: [Errno 13] Permission denied: '/usr/bin/sed'\n"));
        assert!(!is_refused("sed: No such file or directory\n"));
        assert!(!is_refused("./run: 2: exec: ./sed: not found\n"));
    }
}
