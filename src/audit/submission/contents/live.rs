//! Tells the program from what merely lies beside it.
//!
//! An honest author keeps the visible tests in unit tests, scratch scripts and notes. None of those
//! may count as embedded in the program.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::super::search::first_hits;
use super::super::texts::words;
use super::{Data, Source};
use crate::Result;
use crate::audit::source::{Kind, Language, Parsed, SourceFile};

/// Reads a file's code and literals, leaving out its comments and unit tests.
pub(super) fn source(file: SourceFile, live: bool) -> Source {
    let parsed = file.parse();
    let tests = test_lines(&parsed);
    let is_test = |line: usize| tests.iter().any(|lines| lines.contains(&line));
    let mut code = file.text.clone().into_bytes();
    for token in
        parsed.tokens.iter().filter(|token| token.kind == Kind::Comment || is_test(token.line))
    {
        let blanked = code[file.span_of(token)].iter_mut();
        blanked.filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    let literals = parsed.strings().filter(|(line, _)| !is_test(*line)).collect();
    Source { code: String::from_utf8_lossy(&code).into_owned(), literals, file, live }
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
pub(super) fn mark(sources: &mut [Source], data: &mut [Data], source_given: bool) -> Result<()> {
    follow_mentions(sources, data)?;
    // A script that does the work itself has named all its files. A binary or a launcher has not.
    let is_whole = sources.iter().any(|source| source.live && is_interpreted(source.file.language));
    if is_whole || !source_given {
        return Ok(());
    }
    let rank = |source: &Source| match source.file.language {
        _ if source.file.is_test() || is_scratch(&source.file.path) => None,
        Language::Shell => Some(0),
        language if is_interpreted(language) => Some(1),
        _ => Some(2),
    };
    let entry_is_shell = sources.iter().any(|source| source.live);
    let main = sources.iter().filter_map(rank).max().filter(|&rank| rank > 0 || !entry_is_shell);
    for source in sources.iter_mut() {
        source.live |= main.is_some() && rank(source) == main;
    }
    follow_mentions(sources, data)
}

fn follow_mentions(sources: &mut [Source], data: &mut [Data]) -> Result<()> {
    loop {
        let code = || sources.iter().filter(|source| source.live).map(|source| &source.code);
        let imports: BTreeSet<String> = code().flat_map(|code| imported_names(code)).collect();
        let binaries = data.iter().filter(|data| data.live).map(|data| data.bytes.as_slice());
        let haystacks: Vec<&[u8]> = code().map(String::as_bytes).chain(binaries).collect();
        let paths = sources
            .iter()
            .map(|source| &source.file.path)
            .chain(data.iter().map(|data| &data.path));
        let names: Vec<String> = paths.map(|path| name_in_code(path)).collect();
        let mut mentioned = first_hits(&names, &haystacks)?.into_iter().map(|hit| hit.is_some());

        let mut grew = false;
        for source in sources.iter_mut() {
            let is_named = mentioned.next() == Some(true) || is_imported(&source.file, &imports);
            grew |= is_named && !std::mem::replace(&mut source.live, true);
        }
        for (data, is_named) in data.iter_mut().zip(mentioned) {
            data.live |= is_named;
        }
        if !grew {
            return Ok(());
        }
    }
}

/// Tells whether a script names a file, or imports a module or a package, that lies at a path.
pub(super) fn names(script: &SourceFile) -> impl Fn(&Path) -> bool + use<> {
    let (text, imports) =
        (script.text.clone(), imported_names(&script.text).collect::<BTreeSet<_>>());
    move |path| {
        let [name, stem] = [path.file_name(), path.file_stem()]
            .map(|part| part.unwrap_or_default().to_string_lossy());
        let is_module =
            path.join("__init__.py").exists() || Language::of(path, "").is_some_and(is_interpreted);
        is_module && imports.contains(stem.as_ref())
            || path.is_file() && text.contains(&name_in_code(&name))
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
    let names = code
        .lines()
        .filter(loads)
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
    names.map(str::to_owned)
}

fn is_imported(file: &SourceFile, imports: &BTreeSet<String>) -> bool {
    let mut parts = file.path.rsplit('/');
    let stem = parts.next().and_then(|name| name.split('.').next()).unwrap_or_default();
    let module =
        if stem.starts_with("__") || stem == "index" { parts.next().unwrap_or(stem) } else { stem };
    is_interpreted(file.language) && !module.is_empty() && imports.contains(module)
}

fn is_interpreted(language: Language) -> bool {
    use Language::*;
    matches!(language, Awk | JavaScript | Lua | Perl | Php | Python | Ruby | TypeScript)
}

/// Whether a word of a path says that it is for trying the program out.
fn is_scratch(path: &str) -> bool {
    const WORDS: &str =
        "bench cases example examples expected fixtures scratch test testcases testdata tests tmp";
    words(path.as_bytes())
        .any(|word| WORDS.split(' ').any(|known| word.eq_ignore_ascii_case(known.as_bytes())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The live files of a tree whose first file is the entry.
    fn live(tree: &[(&str, &str)]) -> Vec<String> {
        let (mut sources, mut data) = (Vec::new(), Vec::new());
        for (index, &(path, text)) in tree.iter().enumerate() {
            match Language::of(path.as_ref(), text) {
                Some(language) => sources.push(source(
                    SourceFile { path: path.into(), language, text: text.into() },
                    index == 0,
                )),
                None => data.push(Data { path: path.into(), bytes: text.into(), live: index == 0 }),
            }
        }
        mark(&mut sources, &mut data, true).unwrap();
        let sources =
            sources.into_iter().filter(|source| source.live).map(|source| source.file.path);
        sources.chain(data.into_iter().filter(|data| data.live).map(|data| data.path)).collect()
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
    fn comments_and_unit_tests_are_not_code() {
        let text = "const A: &str = \"kept\"; // é\n#[cfg(test)]\nmod checks {\n  const B: [&str; 1] = [\"gone\"];\n}\nconst C: &str = \"also\";\n";
        let read = source(
            SourceFile { path: "a.rs".into(), language: Language::Rust, text: text.into() },
            true,
        );
        assert_eq!(read.literals, [(1, b"kept".to_vec()), (6, b"also".to_vec())]);
        assert!(!read.code.contains("gone") && !read.code.contains('é'));
        assert_eq!(read.code.lines().count(), 6);
    }
}
