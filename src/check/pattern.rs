//! The user's say in what is the program's own code: shell patterns for files and functions.

use std::sync::atomic::{AtomicBool, Ordering};

use globset::{GlobBuilder, GlobMatcher};

use super::Origin;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Filter {
    include: Vec<Glob>,
    exclude: Vec<Glob>,
}

/// Which kinds of pattern match a file or a function.
#[derive(Clone, Copy, Default)]
pub(super) struct Matched {
    pub included: bool,
    excluded: bool,
}

struct Glob {
    text: String,
    matcher: GlobMatcher,
    used: AtomicBool,
}

impl Filter {
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self> {
        let globs =
            |texts: &[String]| texts.iter().map(|text| Glob::new(text)).collect::<Result<_>>();
        Ok(Self { include: globs(include)?, exclude: globs(exclude)? })
    }

    /// Tries every pattern on paths or on functions' names, each with its origin by the general rules.
    ///
    /// A pattern that includes any of the program's own includes nothing else, since `src/*.c`
    /// is not meant for the libraries that have such a folder too.
    pub(super) fn matched(&self, parts: &[(String, Origin)]) -> Vec<Matched> {
        let mut matched = vec![Matched::default(); parts.len()];
        let matches = |glob: &Glob| -> Vec<usize> {
            (0..parts.len()).filter(|&at| glob.matches(&parts[at].0)).collect()
        };
        let is_own = |at: &usize| parts[*at].1 == Origin::Own;
        for mut found in self.include.iter().map(matches) {
            if found.iter().any(is_own) {
                found.retain(is_own);
            }
            found.into_iter().for_each(|at| matched[at].included = true);
        }
        self.exclude.iter().flat_map(matches).for_each(|at| matched[at].excluded = true);
        matched
    }

    /// Whether code in this file and function counts, given whether the general rules count it.
    pub(super) fn counts(&self, file: Option<Matched>, function: Matched, by_rule: bool) -> bool {
        let chosen = match file {
            _ if self.include.is_empty() => by_rule,
            // What is inlined into a function from a library stays the library's.
            Some(file) => file.included || function.included && by_rule,
            None => function.included,
        };
        chosen && !file.is_some_and(|file| file.excluded) && !function.excluded
    }

    pub fn unused(&self) -> impl Iterator<Item = &str> {
        let globs = self.include.iter().chain(&self.exclude);
        globs.filter(|glob| !glob.used.load(Ordering::Relaxed)).map(|glob| glob.text.as_str())
    }
}

impl Glob {
    /// A pattern matches whole components anywhere in a path, so a folder stands for all in it.
    fn new(text: &str) -> Result<Self> {
        // A function's name may hold brackets and braces, so only `*` and `?` are special.
        let body = globset::escape(text.trim_start_matches("./").trim_matches('/'));
        let body = body.replace("[*]", "*").replace("[?]", "?");
        // To globset, `**` crosses slashes only where it is a whole component.
        let crossing = |part: &str| match part {
            "**" => part.to_owned(),
            _ => part.replace("**", "{*,*/**/*}"),
        };
        let body = Vec::from_iter(body.split('/').map(crossing)).join("/");
        let whole = format!("**/{body}{{,/**}}");
        let mut builder = GlobBuilder::new(&whole);
        builder.literal_separator(true).backslash_escape(false).empty_alternates(true);
        let glob = builder.build().ok().filter(|_| !body.is_empty()).ok_or_else(|| {
            Error::bad_input(format!("`{text}` is not a pattern such as `src/*.c` or `parse_*`"))
        })?;
        Ok(Self { text: text.to_owned(), matcher: glob.compile_matcher(), used: false.into() })
    }

    fn matches(&self, name: &str) -> bool {
        let matches = self.matcher.is_match(name);
        self.used.fetch_or(matches, Ordering::Relaxed);
        matches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_components_anywhere_in_a_path() {
        for (pattern, name, matches) in [
            ("src/*.c", "/build/src/main.c", true),
            ("src/*.c", "src/deep/main.c", false),
            ("src/**/*.c", "src/main.c", true),
            ("./src/", "src/deep/main.c", true),
            ("main.c", "src/domain.c", false),
            ("parse_*", "parse_number", true),
            ("src/**.c", "src/deep/er/main.c", true),
            ("src/**", "/build/src/deep/main.c", true),
            ("<[u8] as *>::{{closure}}(a,b", "<[u8] as Show>::{{closure}}(a,b", true),
        ] {
            assert_eq!(Glob::new(pattern).unwrap().matches(name), matches, "{pattern} on {name}");
        }
    }

    #[test]
    fn a_pattern_reaches_a_library_only_if_it_matches_nothing_of_the_program() {
        let parts =
            [("src/a.c".into(), Origin::Own), ("vendor/z/src/b.c".into(), Origin::Dependency)];
        let included = |pattern: &str| -> Vec<bool> {
            let filter = Filter::new(&[pattern.into()], &[]).unwrap();
            filter.matched(&parts).iter().map(|matched| matched.included).collect()
        };
        assert_eq!(included("src/*.c"), [true, false]);
        assert_eq!(included("vendor/z"), [false, true]);
    }
}
