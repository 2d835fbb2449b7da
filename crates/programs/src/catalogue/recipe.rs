//! Reads a recipe: a folder with a `recipe.toml`, embedded in the binary or the user's own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry};
use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::{Error, Result, input, text};

use super::format::{About, Language, Spec};
use super::shelf::digest;
use super::source::Source;
use super::{Target, folders, toolchain};
use crate::embedded::embedded;

pub(crate) const FILE_NAME: &str = "recipe.toml";
pub(super) const SCOPE: &str = "scope.toml";
pub(crate) const CORPUS: &str = "corpus";
pub(crate) const FORMAT: u32 = 1;
/// Raised when the same recipe would compile to something else, so that entries are built again.
const BUILDER: &str = "1";

type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone, Debug)]
pub struct Recipe {
    name: String,
    pub(super) embedded: bool,
    pub(super) spec: Spec,
    /// The `[build]` table as it was written, so that a new optional key changes no stamp.
    build_text: String,
    /// The files beside `recipe.toml` that a build may use.
    pub(super) files: Files,
    /// The corpus and the scope.
    pub(super) seeds: Files,
    unknown_keys: Vec<String>,
}

impl Recipe {
    /// Every embedded recipe: references first, then rewrites, then runtimes.
    pub fn all() -> Result<Vec<Self>> {
        let names = embedded().programs.dirs().filter_map(|folder| folder.path().to_str());
        let recipes = names.filter_map(|name| Self::embedded(name).transpose());
        let mut recipes = recipes.collect::<Result<Vec<_>>>()?;
        recipes.sort_by_key(|recipe| (recipe.about().role, recipe.name.clone()));
        Ok(recipes)
    }

    /// The embedded recipe of this name, else the `.toml` file or recipe folder at this path.
    pub fn open(spec: &Path) -> Result<Self> {
        let name = spec.to_str().filter(|name| is_name(name));
        if let Some(recipe) = name.map_or(Ok(None), Self::embedded)? {
            return Ok(recipe);
        }
        let file = if spec.is_dir() { spec.join(FILE_NAME) } else { spec.to_owned() };
        if file.is_file() {
            return Self::from_file(&file);
        }
        let shown = spec.display();
        Err(Error::bad_input(if spec.is_dir() {
            format!("{shown} has no {FILE_NAME}; for a source tree, use `build --source {shown}`")
        } else {
            format!("{shown} is no catalogue entry and no recipe; see `mirrorfuzz build --list`")
        }))
    }

    pub(super) fn embedded(name: &str) -> Result<Option<Self>> {
        let Some(file) = embedded().programs.get_file(Path::new(name).join(FILE_NAME)) else {
            return Ok(None);
        };
        let mut files = embedded_files(&embedded().programs, name);
        files.remove(Path::new(FILE_NAME));
        let corpus = embedded_files(&embedded().corpora, name);
        files.extend(corpus.into_iter().map(|(path, bytes)| (Path::new(CORPUS).join(path), bytes)));
        let recipe = Self::parse(name, &text::decode(file.contents())?, files, Path::new(""));
        let recipe = recipe.map_err(|error| error.at(file.path().display()))?;
        Ok(Some(Self { embedded: true, ..recipe }))
    }

    /// A file called `recipe.toml` brings its folder with it. Any other stands alone.
    fn from_file(file: &Path) -> Result<Self> {
        let text = text::read_text(file)?;
        let folder = input::real_path(folder_of(file))?;
        let mut files = Files::new();
        let mut name = file.file_stem();
        if file.ends_with(FILE_NAME) {
            name = folder.file_name();
            for path in folders::files(&folder)? {
                if path != Path::new(FILE_NAME) && folder.join(&path).is_file() {
                    files.insert(path.clone(), input::read(&folder.join(path))?);
                }
            }
        }
        let name = name.unwrap_or_default().to_string_lossy();
        Self::parse(&name, &text, files, &folder).map_err(|error| error.at(file.display()))
    }

    fn parse(name: &str, text: &str, files: Files, folder: &Path) -> Result<Self> {
        let written: toml::Table = text::parse_toml(text)?;
        if written.get("format").and_then(toml::Value::as_integer) > Some(FORMAT.into()) {
            return Err(Error::bad_input("its `format` needs a newer mirrorfuzz"));
        }
        text::keys::check_toml(text, &super::format::tables())?;
        let mut spec: Spec = text::parse_toml(text)?;
        let build_text = written.get("build").map(toml::Value::to_string).unwrap_or_default();
        let mut unknown_keys = Vec::new();
        if let Ok(understood) = toml::Value::try_from(&spec) {
            find_unknown("", &written.into(), &understood, &mut unknown_keys);
        }
        for path in spec.sources.iter_mut().filter_map(|source| source.path.as_mut()) {
            *path = folder.join(&path);
        }
        let is_seed = |path: &Path| path.starts_with(CORPUS) || path == Path::new(SCOPE);
        let (seeds, files) = files.into_iter().partition(|(path, _)| is_seed(path));
        let name = spec.name.clone().unwrap_or_else(|| name.to_owned());
        let recipe = Self { name, embedded: false, spec, build_text, files, seeds, unknown_keys };
        recipe.check().map_err(Error::bad_input)?;
        Ok(recipe)
    }

    fn check(&self) -> Result<(), String> {
        if let Some(name) = [self.name(), self.command()].into_iter().find(|name| !is_name(name)) {
            return Err(format!(
                "`{name}` cannot name a program; set `name` and `command` to letters, digits, `-`, `_` and `.`"
            ));
        }
        let build = &self.spec.build;
        if build.steps.is_empty() && build.language == Language::Other {
            return Err("it needs a [[build.step]] that writes $OUT".to_owned());
        }
        let mut paths = build.edits.iter().map(|edit| &edit.file).chain(&self.spec.docs);
        if let Some(path) = paths.find(|path| !folders::stays_inside(path)) {
            return Err(format!("{} lies outside the source tree", path.display()));
        }
        if build.edits.iter().any(|edit| edit.find.is_empty()) {
            return Err("an edit's `find` is empty".to_owned());
        }
        build.opt_level.as_deref().map_or(Ok(()), toolchain::check_opt_level)?;
        self.spec.sources.iter().try_for_each(Source::check)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The program's own name, which is its `argv[0]`.
    pub fn command(&self) -> &str {
        self.spec.command.as_deref().unwrap_or(&self.name)
    }

    pub fn has_module(&self) -> bool {
        !self.spec.build.native_only
    }

    /// What the recipe says of its program.
    pub fn about(&self) -> &About {
        &self.spec.about
    }

    /// The keys that mean nothing to this version, and were passed over.
    pub fn unknown_keys(&self) -> &[String] {
        &self.unknown_keys
    }

    pub(super) fn sources_digest(&self) -> Result<String> {
        Ok(digest(self.spec.sources.iter().map(Source::identity).collect::<Result<Vec<_>>>()?))
    }

    /// A digest of all that goes into one form of the program, and of nothing that only describes it.
    pub(super) fn stamp(&self, target: Target) -> Result<String> {
        let build = &self.spec.build;
        let shim = if build.shim != Some(false) && target == Target::Module {
            toolchain::shim::digest(build.language)
        } else {
            String::new()
        };
        let inputs = self.files.iter().filter(|(path, _)| !self.spec.docs.contains(path));
        let (sources, files) = (self.sources_digest()?, digest_files(inputs));
        Ok(digest([BUILDER, self.command(), &self.build_text, &sources, &files, &shim]))
    }
}

pub(super) fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.len() <= 100
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

pub(super) fn digest_files<'a>(
    files: impl IntoIterator<Item = (&'a PathBuf, &'a Vec<u8>)>,
) -> String {
    digest(files.into_iter().flat_map(|(path, bytes)| [path.as_os_str().as_encoded_bytes(), bytes]))
}

/// The files below one folder of an embedded tree, by their paths within it.
pub(super) fn embedded_files(root: &Dir, folder: &str) -> Files {
    let top = if folder.is_empty() { Some(root) } else { root.get_dir(folder) };
    let (mut files, mut pending) = (Files::new(), Vec::from_iter(top));
    while let Some(next) = pending.pop() {
        for entry in next.entries() {
            match entry {
                DirEntry::Dir(inner) => pending.push(inner),
                DirEntry::File(file) => {
                    let path = file.path().strip_prefix(folder).unwrap_or(file.path());
                    files.insert(path.to_owned(), file.contents().to_vec());
                }
            }
        }
    }
    files
}

/// Collects the keys that were written but did not survive being read.
fn find_unknown(
    at: &str,
    written: &toml::Value,
    understood: &toml::Value,
    found: &mut Vec<String>,
) {
    use toml::Value::{Array, Table};
    match (written, understood) {
        (Table(written), Table(understood)) => {
            for (key, value) in written {
                match understood.get(key) {
                    Some(known) => find_unknown(&format!("{at}{key}."), value, known, found),
                    None => found.push(format!("{at}{key}")),
                }
            }
        }
        (Array(written), Array(understood)) => {
            written.iter().zip(understood).for_each(|(a, b)| find_unknown(at, a, b, found));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::Role;

    #[test]
    fn every_embedded_recipe_is_complete() {
        let recipes = Recipe::all().unwrap();
        assert!(recipes.iter().any(|recipe| recipe.name() == "jq"));
        for recipe in &recipes {
            let (name, about) = (recipe.name(), recipe.about());
            assert_eq!(recipe.unknown_keys(), [""; 0], "{name}");
            for fact in [&about.description, &about.version, &about.licence, &about.homepage] {
                assert!(!fact.is_empty(), "{name}");
            }
            assert!(recipe.spec.sources.iter().all(|source| source.path.is_none()), "{name}");
            if about.role == Role::Reference {
                assert!(recipe.seeds.keys().any(|path| path.starts_with(CORPUS)), "{name}");
                assert!(!recipe.spec.docs.is_empty(), "{name}");
            }
            let original =
                recipes.iter().find(|other| Some(other.name()) == about.rewrites.as_deref());
            assert_eq!(original.is_some(), about.role == Role::Rewrite, "{name}");
        }
    }

    #[test]
    fn a_misspelt_key_is_refused_with_the_right_spelling() {
        for (more, advice) in [
            (
                "opt-level = '2'",
                "line 3: the key `opt-level` means nothing here; write `opt_level`",
            ),
            ("[[build.edits]]", "write `edit`"),
            ("[[source]]\npath = '.'\nfodler = 'a'", "write `folder`"),
        ] {
            let text = format!("[build]\nlanguage = 'go'\n{more}");
            let error = Recipe::parse("a", &text, Files::new(), Path::new("")).unwrap_err();
            assert!(error.to_string().ends_with(advice), "{error}");
        }
    }

    #[test]
    fn only_what_is_compiled_changes_the_stamp() {
        let stamp = |more: &str, files: &[&str]| {
            let files = files.iter().map(|path| (path.into(), b"x".to_vec())).collect();
            let text = format!("[build]\nlanguage = \"go\"\n{more}");
            Recipe::parse("a", &text, files, Path::new("")).unwrap().stamp(Target::Module).unwrap()
        };
        let plain = stamp("", &[]);
        assert_eq!(plain, stamp("# why\n[about]\nversion = \"2\"", &["scope.toml", "corpus/a"]));
        assert_ne!(plain, stamp("args = [\"./cmd\"]", &[]));
        assert_ne!(plain, stamp("", &["driver.c"]));
    }
}
