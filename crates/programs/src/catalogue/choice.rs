//! Tells a package's program from its tests, examples and helpers.

use std::path::{Path, PathBuf};

/// Folders whose code is no part of the program.
const ASIDE: [&str; 9] =
    ["test", "tests", "example", "examples", "bench", "benches", "fuzz", "doc", "docs"];

pub fn is_aside(file: &Path) -> bool {
    file.iter().any(|part| ASIDE.iter().any(|aside| part == *aside))
}

pub fn program_name(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".wasm").unwrap_or(&name).to_owned()
}

pub fn names(programs: &[PathBuf]) -> Vec<String> {
    programs.iter().map(|program| program_name(program)).collect()
}

/// Which of `names` a package called `package` is about: the one of that name, or else the only one
/// that is a word of it, as `xz` is of `xz-utils` and `lua` of `lua5.4`.
pub fn likeliest(names: &[String], package: &str) -> Option<usize> {
    let words =
        Vec::from_iter(package.split(['-', '_']).flat_map(|word| {
            [word, word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')]
        }));
    let mut alike = (0..names.len()).filter(|&index| words.contains(&names[index].as_str()));
    let first = alike.next().filter(|&first| alike.all(|other| names[other] == names[first]));
    names.iter().position(|name| name == package).or(first)
}

/// The only one of `names` that abbreviates the package's, as `rg` does `ripgrep`.
fn abbreviation(names: &[String], package: &str) -> Option<usize> {
    let abbreviates = |name: &str| {
        let mut letters = package.chars();
        name.chars().next() == package.chars().next()
            && name.chars().all(|c| letters.any(|it| it == c))
    };
    let mut short = (0..names.len()).filter(|&index| abbreviates(&names[index]));
    short.next().filter(|_| short.next().is_none())
}

/// The program to take of those that `package` has, or what to tell the user. `is_exact` says that the
/// user has asked for one of just that name.
pub fn choose(names: &[String], package: &str, is_exact: bool) -> Result<usize, String> {
    let chosen = match names {
        _ if is_exact => names.iter().position(|name| name == package),
        [_] => Some(0),
        _ => likeliest(names, package).or_else(|| abbreviation(names, package)),
    };
    chosen.ok_or_else(|| match names.first() {
        None => "it has no command, and a library cannot be an oracle".to_owned(),
        Some(_) if is_exact => format!("it has no command {package}, only {}", names.join(", ")),
        Some(first) => format!(
            "it has the commands {}; choose one by adding its name to the source, as in SOURCE#{first}",
            names.join(", ")
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_stands_for_the_program_that_it_is_called_after() {
        let chosen = |names: &str, package, is_exact| {
            let names = Vec::from_iter(names.split_whitespace().map(String::from));
            choose(&names, package, is_exact).map(|index| names[index].clone())
        };
        assert_eq!(chosen("dc bc", "bc", false).unwrap(), "bc");
        assert_eq!(chosen("xzdec xz", "xz-utils", false).unwrap(), "xz");
        assert_eq!(chosen("luac lua", "lua5.4", false).unwrap(), "lua");
        assert_eq!(chosen("rg", "ripgrep", false).unwrap(), "rg");
        assert_eq!(chosen("rgc rg hello", "ripgrep", false).unwrap(), "rg");
        assert!(chosen("rg", "ripgrep", true).unwrap_err().contains("only rg"));
        assert!(chosen("a b", "x-a-b", false).unwrap_err().contains("SOURCE#a"));
        assert!(chosen("", "serde", false).unwrap_err().contains("library"));
    }
}
