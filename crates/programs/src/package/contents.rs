//! Picks from a package's files the command's manuals, and data that it reads.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::input::{self, has_extension};
use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::text::words::{lists_in_any_case as lists, words_of_name};
use mirrorfuzz_suite::{Case, Result, docs};

use crate::catalogue::folders;

/// The forms in which a manual may come beside its man page, the plainest first. One is enough.
const FORMS: [&str; 10] =
    ["md", "markdown", "rst", "adoc", "scd", "pod", "texi", "texinfo", "txt", "html"];
/// What a manual is called, if not after its command.
const TITLES: &str = "usage manual guide cli options";

const TEST_WORDS: &str = "test tests testing testsuite cases example examples demo";
/// In such a folder even source code is something to read, and no part of the program.
const DATA_WORDS: &str = "testdata data fixture fixtures sample samples input inputs";
/// What tests are written in and compare with, and what the search would take for cases.
const NOT_INPUT: &str =
    "sh bats t exp snap out err stdout stderr trycmd ok good in log trs jsonl ndjson gz";
const MOST_SAMPLES: usize = 12;
const LARGEST_SAMPLE: u64 = 64 << 10;

/// The top README and the manuals of `command`, by their names. The rest of a project's documents are
/// mostly for those who work on it.
pub(super) fn manuals(tree: &Path, command: &str) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    let _ = docs::add(&mut all, tree, None, &mut docs::LeftOut::default());
    let command = regex::escape(command);
    let man_page = pattern(&format!(r"^{command}(-[a-z-]+)?\.([168]|man)(\.\w+)?$"));
    let has_stem =
        |name: &str, stems: &str| lists(stems, name.split('.').next().unwrap_or_default());
    let of_command = pattern(&format!(r"(?i)^{command}\.\w+(\.in)?$"));
    let manual = FORMS.iter().find_map(|form| {
        let in_form =
            all.keys().filter(|name| name.trim_end_matches(".in").ends_with(&format!(".{form}")));
        in_form
            .filter(|name| of_command.is_match(name) || has_stem(name, TITLES))
            .max_by_key(|it| all[*it].len())
    });
    // Beside a man page, one in plain text is about building, and its sentences pass for examples.
    let has_man_page = all.keys().any(|name| man_page.is_match(name));
    let is_of_use = |name: &&String| !has_man_page || has_extension(name.as_ref(), &FORMS[..4]);
    let readme = all
        .keys()
        .filter(|name| has_stem(name, "readme") && tree.join(name).is_file())
        .filter(is_of_use);
    let single =
        Vec::from_iter(manual.into_iter().chain(readme.min_by_key(|it| it.len())).cloned());
    all.retain(|name, _| man_page.is_match(name) || single.contains(name));
    all
}

/// The man pages of an installed program, as they lie below the same prefix.
pub fn manuals_beside(program: &Path) -> Vec<PathBuf> {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let prefix = folder_of(folder_of(program));
    let prefixes = [prefix.to_owned(), prefix.join("usr")];
    let mut pages = Vec::new();
    for (prefix, section) in prefixes.iter().flat_map(|prefix| [1, 6, 8].map(|it| (prefix, it))) {
        let page = |ending| prefix.join(format!("share/man/man{section}/{name}.{section}{ending}"));
        pages.extend(["", ".gz"].map(page).into_iter().filter(|page| page.is_file()));
    }
    pages
}

fn lies_in(file: &Path, words: &str) -> bool {
    let folders = folder_of(file).iter().map(|part| words_of_name(&part.to_string_lossy()));
    folders.flatten().any(|word| lists(words, &word))
}

fn is_code(file: &Path) -> bool {
    docs::has_source_name(&file.file_name().unwrap_or_default().to_string_lossy())
}

/// Some small files that the package's tests and examples read, of as many kinds as it has.
pub(super) fn samples(tree: &Path) -> Result<Vec<PathBuf>> {
    let is_sample = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_data = lies_in(file, DATA_WORDS) || lies_in(file, TEST_WORDS) && !is_code(file);
        let size =
            tree.join(file).symlink_metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        is_data
            && size.is_some_and(|size| (1..=LARGEST_SAMPLE).contains(&size))
            && file.extension().is_some()
            && !file.starts_with("src")
            && !has_extension(file, &Vec::from_iter(NOT_INPUT.split(' ')))
            && !name.starts_with(['.', '_'])
            && !name.starts_with("README")
    };
    let mut seen = BTreeMap::new();
    let mut ranked = Vec::new();
    for file in folders::files(tree)?.into_iter().filter(is_sample) {
        let earlier = seen.entry(file.extension().map(ToOwned::to_owned)).or_insert(0);
        ranked.push((*earlier, file));
        *earlier += 1;
    }
    ranked.sort();
    Ok(ranked.into_iter().take(MOST_SAMPLES).map(|(_, file)| tree.join(file)).collect())
}

/// The program's source files, which a compressor's or a formatter's tests like to take for input.
pub(super) struct OwnCode(BTreeSet<[u8; 32]>);

impl OwnCode {
    pub fn of(tree: &Path) -> Result<Self> {
        let files = folders::files(tree)?.into_iter();
        let code = files.filter(|file| is_code(file) && !lies_in(file, DATA_WORDS));
        let texts =
            code.flat_map(|file| input::read(&tree.join(file))).filter(|text| !text.is_empty());
        Ok(Self(texts.map(|text| blake3::hash(&text).into()).collect()))
    }

    pub fn is_in(&self, case: &Case) -> bool {
        let mut inputs = case.files.values().map(|entry| entry.bytes()).chain([&case.stdin[..]]);
        inputs.any(|bytes| self.0.contains(blake3::hash(bytes).as_bytes()))
    }
}
