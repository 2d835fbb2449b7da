//! Which language a file is written in.

use std::path::Path;

use super::words::lists;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Language {
    C,
    Cpp,
    Rust,
    Go,
    Python,
    Java,
    Ada,
    Awk,
    CSharp,
    Haskell,
    JavaScript,
    Kotlin,
    Lua,
    OCaml,
    Perl,
    Php,
    Ruby,
    Shell,
    Swift,
    TypeScript,
    Wat,
    Zig,
}

use Language::*;

/// Each language with its name, its file extensions and the interpreters of its scripts.
const KNOWN: [(Language, &str, &str, &str); 22] = [
    (C, "C", "c h", ""),
    (Cpp, "C++", "cc cpp cxx c++ hh hpp hxx h++ ipp", ""),
    (Rust, "Rust", "rs", ""),
    (Go, "Go", "go", ""),
    (Python, "Python", "py", "python pypy"),
    (Java, "Java", "java", ""),
    (Ada, "Ada", "adb ads ada", ""),
    (Awk, "AWK", "awk", "awk gawk mawk"),
    (CSharp, "C#", "cs", ""),
    (Haskell, "Haskell", "hs", "runghc runhaskell"),
    (JavaScript, "JavaScript", "js mjs cjs", "node nodejs qjs"),
    (Kotlin, "Kotlin", "kt", ""),
    (Lua, "Lua", "lua", "lua luajit"),
    (OCaml, "OCaml", "ml mli mll", "ocaml"),
    (Perl, "Perl", "pl pm", "perl"),
    (Php, "PHP", "php", "php"),
    (Ruby, "Ruby", "rb", "ruby"),
    (Shell, "shell", "sh bash zsh ksh", "sh bash dash zsh ksh"),
    (Swift, "Swift", "swift", ""),
    (TypeScript, "TypeScript", "ts mts", "deno"),
    (Wat, "WebAssembly text", "wat", ""),
    (Zig, "Zig", "zig", ""),
];

impl Language {
    /// By the file's extension, or else by the `#!` line at the `start` of its text.
    pub fn of(path: &Path, start: &str) -> Option<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if extension == "h" && looks_like_cpp(start) {
            return Some(Cpp);
        }
        let by_extension = KNOWN.iter().find(|(_, _, known, _)| lists(known, &extension));
        let by_interpreter = || {
            let interpreter = interpreter(start)?;
            KNOWN.iter().find(|(.., known)| lists(known, interpreter))
        };
        by_extension.or_else(by_interpreter).map(|(language, ..)| *language)
    }

    /// As people write it.
    pub fn name(self) -> &'static str {
        KNOWN.iter().find(|(language, ..)| *language == self).map_or("", |(_, name, ..)| name)
    }

    /// The commands that run its scripts.
    pub fn interpreters(self) -> impl Iterator<Item = &'static str> {
        let known = KNOWN.iter().filter(move |(language, ..)| *language == self);
        known.flat_map(|(.., interpreters)| interpreters.split_whitespace())
    }

    /// Whether a script in it does its work itself, as a shell's does not.
    pub fn is_interpreted(self) -> bool {
        matches!(self, Awk | JavaScript | Lua | Perl | Php | Python | Ruby | TypeScript)
    }
}

/// C and C++ share `.h`.
fn looks_like_cpp(text: &str) -> bool {
    const OPENINGS: [&str; 5] = ["class ", "namespace ", "template <", "template<", "public:"];
    text.lines().any(|line| OPENINGS.iter().any(|opening| line.trim_start().starts_with(opening)))
}

/// The program that a `#!` line names, without its folder and version.
fn interpreter(text: &str) -> Option<&str> {
    let words = text.strip_prefix("#!")?.lines().next()?.split_whitespace();
    let name = words
        .filter_map(|word| word.rsplit('/').next())
        .find(|word| *word != "env" && !word.starts_with('-') && !word.contains('='))?;
    Some(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}
