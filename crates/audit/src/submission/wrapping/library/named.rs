//! The reference's library in a submission's code: its functions called, or bindings to it imported.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use bstr::ByteSlice;
use mirrorfuzz_engine::origin::installed_package;
use mirrorfuzz_oracle::native::Policy;
use mirrorfuzz_suite::Language;
use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::text::words::words_of_name;
use regex::Regex;

use super::super::super::contents::{Contents, Source, read_start};
use super::super::super::signal::Evidence;
use super::super::symbols::{exports, imports};
use super::{FEWEST_IN_SUBMISSION, Library, listed, without_version};
use crate::source::main_language;

/// A name that is called.
static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)(\w+)\s*\("));

/// The modules that Python, Perl, and the languages with `require` load.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:^|[;:])[ \t]*(?:import[ \t]+([\w., \t]+)(?:$|;)|from[ \t]+(\w[\w.]*)[ \t]+import\b)",
        r"(?:^|;)[ \t]*(?:use|require)[ \t]+([\w:]+)[^\n]*;",
        r#"\b(?:require|from|import|__import__|import_module)[ \t]*\(?[ \t]*["'](\w[\w:./-]*)["']"#,
    ];
    pattern(&format!("(?m){}", forms.join("|")))
});

/// Calls of the reference's functions that nothing in the caller's language defines, as through
/// cgo, `ctypes` or an `extern` block.
pub(super) fn called(library: &Library<'_>, contents: &Contents) -> Option<Evidence> {
    let family = |language| if language == Language::Cpp { Language::C } else { language };
    let live = || contents.sources.iter().filter(|source| source.live);
    let chief = main_language(live().map(|it| (family(it.file.language), it.code.len())));
    // A port may keep a program in the reference's language, with which it made its test data.
    let is_tool = |Source { file, .. }: &Source| {
        Some(family(file.language)) != chief
            && !file.language.is_interpreted()
            && file.parse().functions.iter().any(|function| function.name == "main")
    };
    // One short name may be a coincidence.
    let are_telling =
        |names: &BTreeSet<&str>| names.iter().flat_map(|it| words_of_name(it)).count() >= 3;
    live().find_map(|source| {
        let mut names = BTreeSet::from_iter(calls(source).filter(|name| library.bears_name(name)));
        // Parsing takes time, and most files call none of the reference's functions.
        if !are_telling(&names) || is_tool(source) {
            return None;
        }
        let kin = contents.sources.iter().map(|other| &other.file);
        for file in kin.filter(|file| family(file.language) == family(source.file.language)) {
            if names.iter().any(|name| file.text.contains(name)) {
                let parsed = file.parse();
                names.retain(|name| !parsed.defines(name) && !has_body(&file.text, name));
            }
        }
        let what = format!("calls {} of the reference's library", listed(names.iter().copied()));
        names.first().filter(|_| are_telling(&names)).map(|first| at(source, what, first))
    })
}

/// Bindings in a script: a module that is named for the library, or a function of an interpreter
/// that has the library built in. `loaded` has the names of the copies that the interpreter starts with.
pub(super) fn bound(
    library: &Library<'_>,
    contents: &Contents,
    loaded: &BTreeSet<String>,
) -> Option<Evidence> {
    let is_written = |path: &&str| installed_package(path).is_none();
    let paths = contents.sources.iter().map(|source| source.file.path.as_str());
    let paths =
        paths.chain(contents.layers.iter().map(|layer| layer.file.as_str())).filter(is_written);
    let own: BTreeSet<String> = paths.flat_map(|path| path.split('/')).map(library_name).collect();
    // Python's `base64` is not the library of the command `base64`, which has none.
    let has_library = library.functions.iter().filter(|name| library.bears_name(name)).count()
        >= FEWEST_IN_SUBMISSION;
    let is_binding = |module: &&str| {
        let name = library_name(module);
        !own.contains(&name)
            && (loaded.contains(&name)
                || has_library && stands_for(&library_name(&library.name), &name))
    };
    let is_script = |source: &&Source| {
        source.live
            && source.file.language.is_interpreted()
            && is_written(&source.file.path.as_str())
    };
    let scripts: Vec<&Source> = contents.sources.iter().filter(is_script).collect();
    let imported = scripts.iter().find_map(|script| {
        let module = modules(&script.code).find(is_binding)?;
        let what = format!("imports `{module}`, a binding of the reference's library");
        Some(at(script, what, module))
    });
    let languages: BTreeSet<Language> = scripts.iter().map(|script| script.file.language).collect();
    imported.or_else(|| {
        languages.into_iter().find_map(|language| built_in(library, language, &scripts))
    })
}

/// A call such as `brotliDecompressSync`: the interpreter knows the name, the scripts do not define
/// it, and one of its words starts several functions that the interpreter shares with the reference.
fn built_in(library: &Library<'_>, language: Language, scripts: &[&Source]) -> Option<Evidence> {
    const FEWEST_OF_A_WORD: usize = 3;
    let find = |name| Policy::default().find_command(name).ok().flatten();
    let interpreter = read_start(&language.interpreters().find_map(find)?).ok()?;
    let shared = library.shared(exports(&interpreter).chain(imports(&interpreter)));
    let mut starts: BTreeMap<String, usize> = BTreeMap::new();
    for function in shared.into_iter().filter(|function| library.is_at_heart(function)) {
        let first = words_of_name(function).into_iter().take(1);
        first.for_each(|word| *starts.entry(word).or_default() += 1);
    }
    starts.retain(|_, count| *count >= FEWEST_OF_A_WORD);
    let is_built_in = |name: &&str| {
        let words = words_of_name(name);
        let is_defined =
            |script: &&Source| has_body(&script.code, name) || script.file.parse().defines(name);
        words.len() >= 2
            && words.iter().any(|word| {
                starts.contains_key(word) || !starts.is_empty() && *word == library.name
            })
            && interpreter.contains_str(name)
            && !scripts.iter().any(is_defined)
    };
    scripts.iter().filter(|script| script.file.language == language).find_map(|script| {
        let name = calls(script).find(is_built_in)?;
        Some(at(script, format!("calls `{name}`, a binding of the reference's library"), name))
    })
}

fn calls(source: &Source) -> impl Iterator<Item = &str> {
    CALL.captures_iter(&source.code).filter_map(|call| Some(call.get(1)?.as_str()))
}

/// Whether a text has `name(…) {` or `name =` at the start of a line or a member. Without a grammar,
/// that is all that shows of a method.
fn has_body(text: &str, name: &str) -> bool {
    let name = regex::escape(name);
    let pattern = format!(
        r"(?m)(?:^|[{{,;}}]|\bstatic|\basync)\s*{name}\s*(?:\([^()]*\)\s*\{{|[=:]\s*(?:function|\())"
    );
    Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(text))
}

/// The first part of each module's path, and for Perl each part.
fn modules(code: &str) -> impl Iterator<Item = &str> {
    let lists =
        IMPORT.captures_iter(code).filter_map(|found| found.iter().skip(1).flatten().next());
    let paths = lists
        .flat_map(|list| list.as_str().split([',', ':']))
        .filter_map(|item| item.split_whitespace().next());
    paths.filter_map(|path| path.split(['.', '/']).next())
}

/// What a module or a file is named for: `brotli` for `_brotli`, `pybrotli` and `brotli.py`, and `z` for `zlib`.
fn library_name(module: &str) -> String {
    let lower = module.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let mut name = lower.as_str();
    for affix in ["py", "node", "lib", "cffi", "ffi"] {
        name = name.trim_matches(['_', '-']);
        let rest = name.strip_prefix(affix).or(name.strip_suffix(affix));
        name = rest.filter(|rest| !rest.is_empty()).unwrap_or(name);
    }
    without_version(name.trim_matches(['_', '-'])).to_owned()
}

/// Whether `short` is `name`, or a contraction of it, as `zstd` is of `zstandard`.
fn stands_for(short: &str, name: &str) -> bool {
    let mut letters = name.chars();
    short == name
        || short.len() >= 4
            && short.get(..3) == name.get(..3)
            && !name.starts_with(short)
            && short.chars().all(|letter| letters.any(|other| other == letter))
}

/// Evidence with the first line of a source's code that has `name`.
fn at(source: &Source, what: String, name: &str) -> Evidence {
    let line = source.code.lines().position(|line| line.contains(name)).unwrap_or_default();
    let text = source.file.text.lines().nth(line).unwrap_or_default().trim();
    Evidence::new(what).showing(format!("{}:{}", source.file.path, line + 1), text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn binds(code: &str, library: &str) -> bool {
        modules(code).any(|module| stands_for(&library_name(library), &library_name(module)))
    }

    #[test]
    fn a_binding_is_known_in_each_language() {
        for (code, library) in [
            ("import sys, brotli as b\n", "brotli"),
            ("try: import brotlicffi\n", "brotli"),
            ("from lz4.frame import decompress\n", "lz4"),
            ("m = __import__('pyjq')\n", "jq"),
            ("import zstandard\n", "zstd"),
            ("import sqlite3\n", "sqlite"),
            ("const { inflateSync } = require('node:zlib');\n", "z"),
            ("import decode from 'brotli/decompress';\n", "brotli"),
            ("use IO::Uncompress::Brotli;\n", "brotli"),
        ] {
            assert!(binds(code, library), "{code}");
        }
    }

    #[test]
    fn a_name_for_the_programs_own_module_is_no_binding() {
        for code in [
            "const brotli = require('./decoder');\n",
            "import brotli from './brotli.js';\n",
            "import decoder as brotli\n",
            "from . import brotli\n",
            "from tool import brotli\n",
        ] {
            assert!(!binds(code, "brotli"), "{code}");
        }
    }
}
