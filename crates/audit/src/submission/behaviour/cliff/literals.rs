//! The strings of a program's source, and whether it compares with them.

use mirrorfuzz_suite::text::pattern;

use super::super::super::contents::Contents;

pub(super) struct Literal<'c> {
    pub text: &'c [u8],
    file: &'c str,
    line: usize,
    /// Whether its line has a comparison, or uses a string as a key.
    pub is_compared: bool,
}

impl<'c> Literal<'c> {
    /// Those of the program itself, and not of the tests or tools beside it.
    pub fn all(contents: &'c Contents) -> Vec<Self> {
        let quoted = pattern(r#""(\\.|[^"\\])*("|$)|'(\\.|[^'\\])*('|$)"#);
        let comparison = pattern(r#"==|cmp|equals|starts_?with|=>|\bin\b|\bcase\b|"\s*:"#);
        let compares = |line: &str| comparison.is_match(&quoted.replace_all(line, "\""));
        let mut all = Vec::new();
        for source in contents.sources.iter().filter(|source| source.live) {
            let comparing = Vec::from_iter(source.code.lines().map(compares));
            all.extend(source.literals.iter().map(|(line, text)| Self {
                text,
                file: &source.file.path,
                line: *line,
                is_compared: comparing.get(line - 1) == Some(&true),
            }));
        }
        all
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}
