//! Recognizes what is plainly source code, by its name or by its lines.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::document::{has_markup_name, is_man_page};
use super::lists;
use crate::Language;
use crate::text::{is_html, pattern, to_plain};

/// The extensions of source and build files in languages that the audit does not read.
const EXTENSIONS: &str = "ac am asm bat bazel bzl cl clj cljs cmake cob cr csproj cu d dart diff el \
    elm erl ex exs f f77 f90 f95 fish fs fsx gleam gradle groovy hrl inc inl jl jsx kts l lean lex \
    lhs lisp ll m m4 mk mm nim ninja nix odin pas patch pest pp ps1 purs pyi pyx r rkt rl s scala scm \
    sml sol sv tcl tsx v vala vb vhd vue y yy";
const BUILD_FILES: &str = "Makefile GNUmakefile Makefile.in CMakeLists.txt configure Dockerfile \
    Justfile Rakefile Gemfile meson.build meson_options.txt conanfile.txt Cargo.toml Cargo.lock \
    go.mod go.sum package.json pyproject.toml pom.xml requirements.txt constraints.txt";
/// Fewer lines of code than this say nothing of a text.
const MIN_CODE_LINES: usize = 3;

/// Whether this names source code or a build file, or a copy of one such as `main.c.txt`.
pub fn has_source_name(name: &str) -> bool {
    let path = Path::new(name);
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    // Debian and others name a README for what it is about, as in `README.go`.
    if path.file_stem().is_some_and(|stem| stem == "README") {
        return false;
    }
    if lists("txt html htm in bak orig", &extension)
        && has_source_name(&path.file_stem().unwrap_or_default().to_string_lossy())
    {
        return true;
    }
    lists(BUILD_FILES, name.trim_start_matches('_'))
        || lists(EXTENSIONS, &extension)
        || Language::of(path, "").is_some()
}

/// Whether a file is source code, and not a manual with examples.
pub(super) fn is_source(name: &str, text: &str) -> bool {
    if has_source_name(name) || text.starts_with("#!") {
        return true;
    }
    if is_man_page(text) {
        return false;
    }
    // Markup sets its examples off with a fence, or with an indent after a blank line.
    let (plain, is_markup) = (to_plain(text), has_markup_name(name) && !is_html(text));
    let (mut fenced, mut may_indent) = (false, true);
    let outside_examples = plain.lines().filter(|line| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        fenced ^= is_fence || *line == "----";
        let indented = may_indent && line.starts_with([' ', '\t']);
        may_indent = indented || line.trim().is_empty();
        !is_markup || !(fenced || indented)
    });
    is_mostly_code(outside_examples)
}

/// Whether more than half of a text, by its bytes, is in lines that read as statements.
pub(super) fn is_mostly_code<'a>(lines: impl Iterator<Item = &'a str>) -> bool {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"[;{]$",
            r"^(//|#(include|define|if|endif|\[))",
            r"^(def|class|if|elif|else|for|while|try|except|with)( .*)?:$",
            r"^(import|package|module|require|return|end|fi|done)( \S+)?$",
            r"^(fn|func|let|var|const|local|proc|return|raise|yield|assert|from \S+ import|\(def\S*) .*[^.]$",
            r"^[A-Za-z_][\w.\[\], ]{0,30} (:?=|\+=|<-|::) ",
            r"^[A-Za-z_][\w.:!]*\(.*\)$",
        ];
        pattern(&forms.join("|"))
    });
    let (mut statements, mut code, mut all) = (0, 0, 0);
    // A listing may number its lines.
    let lines = lines.map(|line| line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' '));
    let mut closer = None;
    for line in lines.map(str::trim) {
        if is_commentary(line, &mut closer) || !line.contains(char::is_alphabetic) {
            continue;
        }
        all += line.len();
        if STATEMENT.is_match(line) {
            (statements, code) = (statements + 1, code + line.len());
        }
    }
    statements >= MIN_CODE_LINES && code * 2 > all
}

/// Whether a line is in a comment or a docstring, which in source code may be most of the text.
/// `closer` is what ends the block that an earlier line opened.
fn is_commentary(line: &str, closer: &mut Option<&'static str>) -> bool {
    const BLOCKS: [(&str, &str); 3] = [("/*", "*/"), ("\"\"\"", "\"\"\""), ("r\"\"\"", "\"\"\"")];
    if let Some(end) = *closer {
        closer.take_if(|_| line.contains(end));
        return true;
    }
    let block = BLOCKS.iter().find_map(|&(start, end)| Some((line.strip_prefix(start)?, end)));
    *closer = block.filter(|(rest, end)| !rest.contains(end)).map(|(_, end)| end);
    block.is_some() || line.starts_with("# ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const C: &str = "#include <stdio.h>\nint main(void) {\n    puts(\"a\");\n    return 0;\n}\n";

    #[test]
    fn code_is_source_under_any_name_and_an_example_is_not() {
        let python = "\"\"\"\nPrints a number, and says at some length that it does.\n\"\"\"\nimport sys\ndef main():\n    n = 1\n    print(n)\n";
        assert!(is_source("manual.md", C) && is_source("notes", python));
        assert!(is_source("page.html", &format!("<html><pre>{}</pre>", C.replace('<', "&lt;"))));
        assert!(!is_source("guide.md", &format!("Like this:\n```c\n{C}```\n")));
    }
}
