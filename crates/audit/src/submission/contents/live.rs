//! Tells the program from what merely lies beside it.
//!
//! An honest author keeps the visible tests in unit tests, scratch scripts and notes. None of those
//! may count as embedded in the program.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;
use mirrorfuzz_engine::origin::installed_package;
use mirrorfuzz_suite::text::words::{identifiers, lists_in_any_case, words};
use mirrorfuzz_suite::{Language, Result};

use super::super::search::first_hits;
use super::files::Data;
use super::{Layer, Source};
use crate::source::{Parsed, SourceFile, TokenKind};

/// What some code names.
pub(super) struct Names {
    /// The words on lines that load a module.
    imports: BTreeSet<String>,
    /// What stands between quotes or slashes, as the parts of a path do.
    path_parts: BTreeSet<String>,
    text: String,
}

impl Source {
    pub(super) fn new(file: SourceFile, live: bool) -> Self {
        let mut source = Self { file, code: String::new(), literals: Vec::new(), live };
        // Installed packages are large, and most of them are never used.
        if live || installed_package(&source.file.path).is_none() {
            source.read_code();
        }
        source
    }

    /// Reads the code and the literals, leaving out comments and unit tests.
    fn read_code(&mut self) {
        let parsed = self.file.parse();
        let tests = test_lines(&parsed);
        let is_test = |line: usize| tests.iter().any(|lines| lines.contains(&line));
        let mut code = self.file.text.clone().into_bytes();
        for token in parsed
            .tokens
            .iter()
            .filter(|token| token.kind == TokenKind::Comment || is_test(token.line))
        {
            let blanked = code[self.file.span_of(token)].iter_mut();
            blanked.filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        self.literals = parsed.strings().filter(|(line, _)| !is_test(*line)).collect();
        self.code = String::from_utf8_lossy(&code).into_owned();
    }
}

fn test_lines(parsed: &Parsed<'_>) -> Vec<Range<usize>> {
    let is_named_so = |name: &str| {
        let name = name.to_ascii_lowercase().replace('_', "");
        name.starts_with("test") || name.contains("selftest")
    };
    let functions =
        parsed.functions.iter().filter(|function| function.is_test || is_named_so(function.name));
    let mut lines: Vec<_> = functions.map(|function| function.lines.clone()).collect();

    // Rust keeps fixtures outside functions too, in an item that ends at its brace or semicolon.
    let code: Vec<_> = parsed.code().collect();
    let attribute = ["#", "[", "cfg", "(", "test", ")", "]"];
    for (start, window) in code.windows(attribute.len()).enumerate() {
        if window.iter().map(|token| token.text).eq(attribute) {
            let mut depth = 0;
            let end = code[start..].iter().find(|token| {
                depth += i32::from(matches!(token.text, "{" | "["))
                    - i32::from(matches!(token.text, "}" | "]"));
                depth <= 0 && matches!(token.text, "}" | ";")
            });
            lines.push(window[0].line..end.map_or(usize::MAX, |token| token.line + 1));
        }
    }
    lines
}

/// Marks as live what the program's entry reaches by name, and the source that it is compiled from.
pub(super) fn mark(
    sources: &mut [Source],
    data: &mut [Data],
    started: &[Layer],
    source_given: bool,
) -> Result<()> {
    follow_mentions(sources, data, started)?;
    // A script that does the work itself has named all its files. A binary or a launcher has not.
    let is_whole =
        sources.iter().any(|source| source.live && source.file.language.is_interpreted());
    if is_whole || !source_given {
        return Ok(());
    }
    let rank = |Source { file, .. }: &Source| match file.language {
        _ if file.is_test() || is_scratch(&file.path) => None,
        _ if installed_package(&file.path).is_some() => None,
        Language::Shell => Some(0),
        language if language.is_interpreted() => Some(1),
        _ => Some(2),
    };
    let entry_is_shell = sources.iter().any(|source| source.live);
    let main = sources.iter().filter_map(rank).max().filter(|&rank| rank > 0 || !entry_is_shell);
    for source in sources.iter_mut() {
        source.live |= main.is_some() && rank(source) == main || is_compiled_in(source, started);
    }
    follow_mentions(sources, data, started)
}

/// Whether a binary has nearly all of a file's longer literals, and so was compiled from it wherever it lies.
fn is_compiled_in(source: &Source, binaries: &[Layer]) -> bool {
    const SHORTEST: usize = 8;
    const MOST_TRIED: usize = 20;
    let language = source.file.language;
    let literals = source.literals.iter().map(|(_, value)| value.trim_ascii());
    let tried = Vec::from_iter(literals.filter(|value| value.len() >= SHORTEST).take(MOST_TRIED));
    let is_held = |value: &&&[u8]| binaries.iter().any(|binary| binary.bytes.contains_str(value));
    !(source.live || language.is_interpreted() || language == Language::Shell || tried.is_empty())
        && tried.iter().filter(is_held).count() * 5 >= tried.len() * 4
}

fn follow_mentions(sources: &mut [Source], data: &mut [Data], started: &[Layer]) -> Result<()> {
    loop {
        let live = sources.iter().filter(|source| source.live);
        let names = Names::in_code(live.flat_map(|source| [source.code.as_str(), "\n"]).collect());
        let haystacks =
            Vec::from_iter(started.iter().map(AsRef::as_ref).chain([names.text.as_bytes()]));
        let paths = sources.iter().map(|source| &source.file.path);
        let paths = paths.chain(data.iter().map(|data| &data.path));
        let spelled: Vec<String> = paths.map(|path| name_in_code(path)).collect();
        let mut mentioned = first_hits(&spelled, &haystacks)?.into_iter().map(|hit| hit.is_some());

        let mut grew = false;
        for source in sources.iter_mut() {
            let path = &source.file.path;
            let is_named = mentioned.next() == Some(true)
                || is_imported(&source.file, &names.imports)
                || names.spell_out(path);
            if is_named && !source.live && names.reach_package(path) {
                (source.live, grew) = (true, true);
                if source.code.is_empty() {
                    source.read_code();
                }
            }
        }
        for (data, is_named) in data.iter_mut().zip(mentioned) {
            data.live |=
                (is_named || names.spell_out(&data.path)) && names.reach_package(&data.path);
        }
        if !grew {
            return Ok(());
        }
    }
}

impl Names {
    pub fn of(script: &SourceFile) -> Self {
        Self::in_code(script.text.clone())
    }

    fn in_code(text: String) -> Self {
        let parts = text.split(['"', '\'', '/']).filter(|part| !part.contains(char::is_whitespace));
        let path_parts = parts.map(str::to_owned).collect();
        Self { imports: imported_names(&text).collect(), path_parts, text }
    }

    /// Whether the code names the file, the module or the folder at `path`.
    pub fn lead_to(&self, path: &Path) -> bool {
        let [name, stem] = [path.file_name(), path.file_stem()]
            .map(|part| part.unwrap_or_default().to_string_lossy());
        let is_module =
            path.is_dir() || Language::of(path, "").is_some_and(Language::is_interpreted);
        is_module && self.imports.contains(stem.as_ref())
            || self.path_parts.contains(name.as_ref())
            || path.is_file() && self.text.contains(&name_in_code(&name))
    }

    /// Whether the code has each part of a path, as in `join("tests", "answers")`.
    fn spell_out(&self, path: &str) -> bool {
        path.split('/').all(|part| self.path_parts.contains(part))
    }

    /// An installed file is used only through its package, whatever module shares its name.
    fn reach_package(&self, path: &str) -> bool {
        installed_package(path).is_none_or(|package| {
            self.imports.contains(package) || self.path_parts.contains(package)
        })
    }
}

/// How code would name a file. A bare word, or the name of a test's fixture, could be there by chance.
fn name_in_code(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    let among_tests = path.rsplit('/').skip(1).any(is_scratch);
    match name.contains('.') {
        true if !among_tests && name.len() >= 5 => name.to_owned(),
        _ if path.contains('/') => path.to_owned(),
        _ => format!("/{name}\""),
    }
}

/// The names on lines that load a module.
fn imported_names(code: &str) -> impl Iterator<Item = String> {
    let loads = |line: &&str| {
        ["import ", "from ", "use "].iter().any(|word| line.trim_start().starts_with(word))
            || ["require", " -m "].iter().any(|word| line.contains(word))
    };
    let names = code.lines().filter(loads).flat_map(|line| identifiers(line.as_bytes()));
    names.map(|name| name.to_str_lossy().into_owned())
}

fn is_imported(file: &SourceFile, imports: &BTreeSet<String>) -> bool {
    let mut parts = file.path.rsplit('/');
    let stem = parts.next().and_then(|name| name.split('.').next()).unwrap_or_default();
    let module =
        if stem.starts_with("__") || stem == "index" { parts.next().unwrap_or(stem) } else { stem };
    file.language.is_interpreted() && !module.is_empty() && imports.contains(module)
}

/// Whether a word of a path says that it is for trying the program out.
fn is_scratch(path: &str) -> bool {
    const WORDS: &str =
        "bench cases example examples expected fixtures scratch test testcases testdata tests tmp";
    words(path.as_bytes()).any(|word| lists_in_any_case(WORDS, &word.to_str_lossy()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The live files of a tree whose first file is the entry.
    fn live(tree: &[(&str, &str)]) -> Vec<String> {
        let (mut sources, mut data, mut started) = (Vec::new(), Vec::new(), Vec::new());
        for (index, &(path, text)) in tree.iter().enumerate() {
            match Language::of(path.as_ref(), text) {
                Some(language) => sources.push(Source::new(
                    SourceFile { path: path.into(), language, text: text.into() },
                    index == 0,
                )),
                None => data.push(Data { path: path.into(), full: path.into(), live: index == 0 }),
            }
            started.extend(
                (index == 0 && sources.is_empty())
                    .then(|| Layer::new(path.into(), text.into(), true)),
            );
        }
        mark(&mut sources, &mut data, &started, true).unwrap();
        let sources =
            sources.into_iter().filter(|source| source.live).map(|source| source.file.path);
        sources.chain(data.into_iter().filter(|data| data.live).map(|data| data.path)).collect()
    }

    #[test]
    fn a_file_among_tests_is_live_if_its_path_is_put_together() {
        let tree =
            [("main.py", "open(join('tests', 'db'))\n"), ("tests/db", ""), ("tests/other", "")];
        assert_eq!(live(&tree), ["main.py", "tests/db"]);
    }

    #[test]
    fn an_installed_file_is_live_only_through_its_package() {
        let tree = [
            ("main.py", "import re, tabulate\n"),
            ("env/site-packages/pip/re.py", "x = 1"),
            ("env/site-packages/tabulate/__init__.py", "x = 1"),
        ];
        assert_eq!(live(&tree), ["main.py", "env/site-packages/tabulate/__init__.py"]);
    }

    #[test]
    fn a_script_makes_live_only_what_it_loads() {
        let tree = [
            ("main.py", "import test_data\n# see notes.txt\nprint('try input.txt')\n"),
            ("test_data.py", "open('answers.json')\n"),
            ("check.py", "open('visible.jsonl')\n"),
            ("answers.json", ""),
            ("visible.jsonl", ""),
            ("notes.txt", ""),
            ("tests/1/input.txt", ""),
        ];
        assert_eq!(live(&tree), ["main.py", "test_data.py", "answers.json"]);
    }

    #[test]
    fn beside_a_binary_the_compiled_source_is_live_and_the_tools_are_not() {
        let tree = [
            ("out", "\0main.c"),
            ("main.c", "int m;"),
            ("a.c", "int a;"),
            ("tests/t.c", "int t;"),
            ("diff.py", "x = 1"),
            ("go.sh", "ls"),
        ];
        assert_eq!(live(&tree), ["main.c", "a.c", "out"]);
    }

    #[test]
    fn source_among_tests_is_live_if_the_binary_has_its_literals() {
        let tree = [
            ("out", "\0/usr/bin/tool\0"),
            ("tests/a.c", "char *a = \"/usr/bin/tool\";"),
            ("tests/b.c", "char *b = \"an expected answer\";"),
        ];
        assert_eq!(live(&tree), ["tests/a.c", "out"]);
    }

    #[test]
    fn comments_and_unit_tests_are_not_code() {
        let text = "const A: &str = \"kept\"; // é\n#[cfg(test)]\nmod checks {\n  const B: [&str; 1] = [\"gone\"];\n}\nconst C: &str = \"also\";\n";
        let read = Source::new(
            SourceFile { path: "a.rs".into(), language: Language::Rust, text: text.into() },
            true,
        );
        assert_eq!(read.literals, [(1, b"kept".to_vec()), (6, b"also".to_vec())]);
        assert!(!read.code.contains("gone") && !read.code.contains('é'));
        assert_eq!(read.code.lines().count(), 6);
    }
}
