//! Follows a recipe, and puts the result in the cache or in a folder of the user's.

use std::fs;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::{Error, Result, Watch, input, store};

use super::job::Job;
use super::log::Log;
use super::recipe::{Recipe, digest_files};
use super::shelf::{STAMP, Shelf, digest, stamp_of};
use super::toolchain::{Flags, Target};
use super::{State, confine, folders, has_probed_copy, probed_path};

pub(crate) const MANIFEST: &str = "program.toml";

#[derive(Clone, Debug, serde::Serialize)]
pub struct Product {
    pub name: String,
    pub target: Target,
    /// What to give as a PROGRAM: the module or executable, or a `program.toml` if it needs one.
    pub path: PathBuf,
    /// Whether it was up to date already.
    pub cached: bool,
}

/// How a build apart from the cache departs from the recipe.
#[derive(Clone, Debug, Default)]
pub struct Departure {
    /// A tree to build in place of the pinned sources, such as a changed copy from [`unpack`].
    pub source: Option<PathBuf>,
    pub flags: Flags,
    /// Whether a twin is wanted as one file. It is still a folder if it needs a `program.toml`.
    pub lone_twin: bool,
}

impl Departure {
    fn lay_out(&self, recipe: &Recipe, source: &Path, log: &Log) -> Result<()> {
        match &self.source {
            Some(tree) => folders::copy_tree(tree, source, |file| !super::tree::is_compiled(file)),
            None => lay_out_source(recipe, source, log),
        }
    }
}

/// How far this form of a recipe is built.
pub fn state(recipe: &Recipe, target: Target) -> Result<State> {
    let Ok(shelf) = Shelf::open() else { return Ok(State::Absent) };
    let folder = shelf.product(recipe.name(), target);
    Ok(match stamp_of(&folder) {
        Some(_) if !folder.join(target.file_name(recipe.command())).is_file() => State::Absent,
        Some(stamp) if stamp == recipe.stamp(target)? => State::Built,
        Some(_) => State::Outdated,
        None => State::Absent,
    })
}

/// Builds a recipe into the cache, unless it is up to date there and `again` is false.
pub fn build(recipe: &Recipe, target: Target, again: bool, watch: &Watch) -> Result<Product> {
    let name = recipe.name();
    if !recipe.embedded
        && (Recipe::embedded(name)?.is_some() || crate::sample::module(name).is_some())
    {
        return Err(Error::bad_input(format!(
            "the name {name} is taken by the catalogue; give the recipe another `name`, or pass -o"
        )));
    }
    let shelf = Shelf::open()?;
    let folder = shelf.product(name, target);
    let job = format!("{name}.{}", target.word());
    let is_current = || Ok::<_, Error>(!again && state(recipe, target)? == State::Built);
    let mut cached = is_current()?;
    if !cached {
        let bench = shelf.bench(&job, watch)?;
        // The build that held the lock may have done the work.
        cached = is_current()?;
        if !cached {
            let log = start_log(recipe, &shelf, &bench.path, &job, watch)?;
            let (source, new) = (bench.path.join("source"), bench.path.join("new"));
            let stamp = recipe.stamp(target)?;
            lay_out_source(recipe, &source, &log)?;
            let docs = bench.path.join("docs");
            log.step("collect the docs", || collect_docs(recipe, &source, &docs))?;
            let flags = Flags::default();
            let (flags, bench, source, log) = (&flags, &bench.path, &source, &log);
            Job { recipe, target, flags, bench, source, home: &folder, log }.run(&new)?;
            folders::write(&new.join(STAMP), stamp)?;
            let _lock = shelf.lock(&format!("{name}.about"), watch)?;
            folders::publish(&docs, &shelf.entry(name).join("docs"))?;
            folders::publish(&new, &folder)?;
        }
    }
    refresh(&shelf, recipe, target, watch)?;
    Ok(Product { cached, ..product(recipe, target, &folder) })
}

/// Builds a recipe into `output`: a folder, or one file if its name ends in `.wasm`.
///
/// With coverage, the tree that was compiled stays in `output/source`.
pub fn build_apart(
    recipe: &Recipe,
    target: Target,
    departure: &Departure,
    output: &Path,
    force: bool,
    watch: &Watch,
) -> Result<Product> {
    departure.flags.check(target)?;
    if departure.flags.coverage && recipe.spec.build.confined {
        return Err(Error::bad_input(
            "--coverage compiles in the output folder, which a confined build cannot write to; \
             if you trust the package, take `confined` out of its recipe",
        ));
    }
    let one_file = match target {
        Target::Module => output.extension().is_some_and(|kind| kind == "wasm"),
        Target::Native => departure.lone_twin && extra_settings(recipe, target).is_empty(),
    };
    check_free(output, force)?;
    let shelf = Shelf::open()?;
    let plain = departure.source.is_none() && departure.flags == Flags::default();
    let cached = plain && state(recipe, target)? == State::Built;
    let job = format!("{}.{}", recipe.name(), target.word());
    let bench = shelf.bench(&job, watch)?;
    let mut new = shelf.product(recipe.name(), target);
    if !cached {
        new = bench.path.join("new");
        let log = start_log(recipe, &shelf, &bench.path, &job, watch)?;
        let home = &store::resolve(output);
        // Coverage notes name the tree by its absolute path, so it is compiled where it stays.
        let source = if departure.flags.coverage { home } else { &bench.path }.join("source");
        if source.exists() {
            return Err(Error::bad_input(format!("{} exists; remove it first", source.display())));
        }
        let flags = &departure.flags;
        let built = departure.lay_out(recipe, &source, &log).and_then(|()| {
            Job { recipe, target, flags, bench: &bench.path, source: &source, home, log: &log }
                .run(&new)
        });
        if built.is_err() && departure.flags.coverage {
            let _ = (folders::remove(&source), fs::remove_dir(output));
        }
        built?;
    }
    let made = product(recipe, target, output);
    if one_file {
        store::write_file(output, &input::read(&new.join(target.file_name(recipe.command())))?)?;
        if target == Target::Native {
            store::set_mode(output, 0o755)?;
        }
        return Ok(Product { path: output.to_owned(), cached, ..made });
    }
    folders::copy_tree(&new, output, |file| !file.ends_with(STAMP))?;
    Ok(Product { cached, ..made })
}

/// Builds the probed copy of a native program that was built with this `departure`, and puts it beside that.
pub fn add_probes(
    recipe: &Recipe,
    departure: &Departure,
    native: &Product,
    watch: &Watch,
) -> Result<PathBuf> {
    let (home, name) = (&store::resolve(store::folder_of(&native.path)), recipe.command());
    let plain = if native.path.ends_with(MANIFEST) { &home.join(name) } else { &native.path };
    let copy = probed_path(plain);
    if native.cached && departure.source.is_none() && has_probed_copy(plain) {
        return Ok(copy);
    }
    let (shelf, job) = (Shelf::open()?, format!("{}.probed", recipe.name()));
    let held = shelf.bench(&job, watch)?;
    let bench = &held.path;
    let log = &start_log(recipe, &shelf, bench, &job, watch)?;
    let (source, new) = (&bench.join("source"), bench.join("new"));
    departure.lay_out(recipe, source, log)?;
    let (target, flags) = (Target::Native, &Flags { probes: true, ..departure.flags.clone() });
    Job { recipe, target, flags, bench, source, home, log }.run(&new)?;
    folders::copy_file(&new.join(name), &copy).map(|()| copy)
}

/// Writes a recipe's sources to a new folder, as they are before the recipe's edits.
pub fn unpack(recipe: &Recipe, folder: &Path, force: bool, watch: &Watch) -> Result<()> {
    check_free(folder, force)?;
    let shelf = Shelf::open()?;
    let job = format!("{}.unpack", recipe.name());
    let bench = shelf.bench(&job, watch)?;
    let source = bench.path.join("source");
    lay_out_source(recipe, &source, &Log::start(&shelf, watch, &job, recipe.name())?)?;
    folders::copy_tree(&source, folder, |_| true)
}

/// An empty folder counts as free.
fn check_free(path: &Path, force: bool) -> Result<()> {
    let is_empty = fs::read_dir(path).is_ok_and(|mut inside| inside.next().is_none());
    store::check_free(path, force || is_empty)
}

fn product(recipe: &Recipe, target: Target, folder: &Path) -> Product {
    let alone = extra_settings(recipe, target).is_empty();
    let file = if alone { target.file_name(recipe.command()) } else { MANIFEST.to_owned() };
    Product { name: recipe.name().to_owned(), target, path: folder.join(file), cached: false }
}

fn extra_settings(recipe: &Recipe, target: Target) -> &toml::Table {
    if target == Target::Module { &recipe.spec.module } else { &recipe.spec.native }
}

pub(crate) fn manifest(recipe: &Recipe, target: Target) -> String {
    let mut settings = extra_settings(recipe, target).clone();
    let key = if target == Target::Module { "module" } else { "command" };
    settings.insert("name".into(), recipe.command().into());
    settings.insert(key.into(), target.file_name(recipe.command()).into());
    settings.to_string()
}

/// The log of a job that follows `recipe` in `bench`.
pub(crate) fn start_log<'a>(
    recipe: &Recipe,
    shelf: &'a Shelf,
    bench: &Path,
    job: &str,
    watch: &'a Watch,
) -> Result<Log<'a>> {
    let mut log = Log::start(shelf, watch, job, recipe.name())?;
    if recipe.spec.build.confined {
        log.confine_to(bench);
    }
    Ok(log)
}

pub(crate) fn lay_out_source(recipe: &Recipe, root: &Path, log: &Log) -> Result<()> {
    if recipe.spec.build.confined {
        return confine::unpack(&recipe.spec.sources, root, log);
    }
    store::create_folder(root)?;
    recipe.spec.sources.iter().try_for_each(|source| source.unpack(root, log))
}

/// Brings up to date all of an entry that needs no compiler.
fn refresh(shelf: &Shelf, recipe: &Recipe, target: Target, watch: &Watch) -> Result<()> {
    let name = recipe.name();
    let (file, settings) = (shelf.product(name, target).join(MANIFEST), manifest(recipe, target));
    if fs::read_to_string(&file).ok().as_ref() != Some(&settings) {
        store::write_file(&file, settings.as_bytes())?;
    }
    let docs = shelf.entry(name).join("docs");
    if stamp_of(&docs) != Some(docs_stamp(recipe)?) {
        let job = format!("{name}.about");
        let bench = shelf.bench(&job, watch)?;
        let (source, new) = (bench.path.join("source"), bench.path.join("docs"));
        lay_out_source(recipe, &source, &Log::start(shelf, watch, &job, name)?)?;
        collect_docs(recipe, &source, &new)?;
        folders::publish(&new, &docs)?;
    }
    lay_out_seeds(shelf, recipe).map(drop)
}

fn docs_stamp(recipe: &Recipe) -> Result<String> {
    Ok(digest([
        recipe.sources_digest()?,
        format!("{:?}", recipe.spec.docs),
        digest_files(&recipe.files),
    ]))
}

/// A doc is a file of the source, else one of the recipe's own.
fn collect_docs(recipe: &Recipe, source: &Path, docs: &Path) -> Result<()> {
    for doc in &recipe.spec.docs {
        let own = recipe.files.get(doc).filter(|_| !source.join(doc).exists());
        let text = own.cloned().map_or_else(|| input::read(&source.join(doc)), Ok)?;
        folders::write(&docs.join(doc), text)?;
    }
    folders::write(&docs.join(STAMP), docs_stamp(recipe)?)
}

/// Writes the corpus and the scope to the cache, and returns their folder.
///
/// An embedded recipe's folder is named by its contents, since two versions of mirrorfuzz may
/// share a cache.
pub(super) fn lay_out_seeds(shelf: &Shelf, recipe: &Recipe) -> Result<PathBuf> {
    let stamp = digest_files(&recipe.seeds);
    let name = if recipe.embedded { format!("seeds-{stamp}") } else { "seeds".to_owned() };
    let folder = shelf.entry(recipe.name()).join(name);
    let is_current = || stamp_of(&folder).as_ref() == Some(&stamp);
    if !is_current() {
        let bench = shelf.bench(&format!("{}.seeds", recipe.name()), &Watch::default())?;
        if !is_current() {
            let new = bench.path.join("new");
            folders::write_all(&new, &recipe.seeds)?;
            folders::write(&new.join(STAMP), &stamp)?;
            folders::publish(&new, &folder)?;
        }
    }
    Ok(folder)
}
