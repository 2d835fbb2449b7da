//! From a package's name to a checked suite: fetches, builds, proves the module, mints and checks.
//!
//! Each source gets a folder, whose `target.json` says how far it has come. A stop loses only the stage
//! that was under way.

mod proof;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mirrorfuzz_programs::Opening;
use mirrorfuzz_programs::catalogue::which;
use mirrorfuzz_programs::package::{Origin, Package, manuals_beside};
use mirrorfuzz_programs::web::without_password;
use mirrorfuzz_suite::text::{pattern, read_text};
use mirrorfuzz_suite::turn::Turn;
use mirrorfuzz_suite::{Suite, store};
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Program, Result, Start, Watch, check, curate, mint};

const PROGRESS: &str = "target.json";
const RECIPE: &str = "recipe";
const MODULE: &str = "program";
const SUITE: &str = "suite";
/// A search of fewer cases earns too few hidden tests, so a slow program gets more than the usual time.
const LEAST_RUNS: u64 = 8000;
/// Unfair tests are dropped if there is at most one in this many. More show a fault that dropping would hide.
const UNFAIR_SHARE: usize = 100;

/// What all sources share.
pub struct Options {
    pub time: Option<Duration>,
    pub runs: Option<u64>,
    pub seed: Option<u128>,
    /// Start again where a suite is there already.
    pub again: bool,
    pub opening: Opening,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Module,
    Native,
}

/// What has come of one source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    pub source: String,
    pub name: String,
    /// A PROGRAM.
    pub oracle: Option<PathBuf>,
    pub kind: Option<Kind>,
    /// Why a package's oracle is not a module.
    pub why_native: Option<String>,
    /// Why a native oracle that was built here has no probed copy.
    pub why_no_probes: Option<String>,
    /// The share of the twin's trial tests that the module passed.
    pub agreement: Option<f64>,
    pub recipe: Option<PathBuf>,
    pub docs: Vec<PathBuf>,
    pub corpus: Option<PathBuf>,
    pub suite: Option<PathBuf>,
    pub visible: usize,
    pub hidden: usize,
    /// The share of the program's own lines that the suite reaches.
    pub lines: Option<f64>,
    pub publishable: bool,
    /// What stopped it or keeps it from being published, the first cause first.
    pub problems: Vec<String>,
    /// Whether all of this is from an earlier run.
    #[serde(skip_deserializing)]
    pub kept: bool,
    /// Whose fault it is that it was stopped.
    #[serde(skip)]
    pub failure: Option<ErrorKind>,
}

/// Takes one source as far as it goes, in a folder of its own below `output`.
pub fn onboard(source: &str, output: &Path, options: &Options, watch: &Watch) -> Target {
    let mut target = Target { source: without_password(source), ..Target::default() };
    target.name.clone_from(&target.source);
    if let Err(error) = advance(&mut target, source, output, options, watch) {
        target.fail(&error);
    }
    target
}

fn advance(
    target: &mut Target,
    source: &str,
    output: &Path,
    options: &Options,
    watch: &Watch,
) -> Result<()> {
    let origin = Origin::parse(source)?;
    let (source, name) = match &origin {
        Some(origin) => (origin.to_string(), origin.name()),
        None => {
            let file = installed(source)?;
            (file.display().to_string(), open(&file, options)?.name().to_owned())
        }
    };
    target.source = without_password(&source);
    let folder = claim(target, &name, &store::resolve(output))?;
    let _turn = Turn::wait(&folder.join(".lock"), watch, "waiting for another `onboard`")?;
    if let Some(old) = Target::read(&folder).filter(|old| !options.again && old.lies_in(&folder)) {
        *target = Target { kept: old.suite.is_some(), ..old };
    }
    if target.kept {
        return Ok(());
    }
    target.problems.clear();
    let mut stages = || {
        if target.oracle.is_none() {
            match &origin {
                Some(origin) => target.build(origin, &folder, options, watch)?,
                None => target.adopt(source.as_ref(), options, watch)?,
            }
            target.save(&folder)?;
        }
        target.mint(&folder.join(SUITE), options, watch)
    };
    stages().unwrap_or_else(|error| target.fail(&error));
    target.save(&folder)
}

/// Every target that has a folder in `output`.
pub fn targets_in(output: &Path) -> Vec<Target> {
    let folders = output.read_dir().into_iter().flatten().flatten();
    let mut targets = Vec::from_iter(folders.filter_map(|folder| Target::read(&folder.path())));
    targets.sort_by(|a, b| a.name.cmp(&b.name));
    targets
}

/// Finds the folder that this source had before, or else a free one, and names the target after it.
fn claim(target: &mut Target, name: &str, output: &Path) -> Result<PathBuf> {
    let name = pattern(r"[^A-Za-z0-9._-]").replace_all(name, "_");
    let name = Some(name.trim_start_matches(['.', '_', '-']))
        .filter(|it| !it.is_empty())
        .unwrap_or("program");
    let is_ours = |name: &String| {
        let folder = output.join(name);
        let is_empty = folder.read_dir().map_or(!folder.exists(), |mut it| it.next().is_none());
        is_empty || Target::read(&folder).is_some_and(|old| old.source == target.source)
    };
    let numbered = (2..).map(|copy| format!("{name}-{copy}"));
    target.name = [name.to_owned()].into_iter().chain(numbered).find(is_ours).unwrap_or_default();
    let folder = output.join(&target.name);
    if Target::read(&folder).is_none() {
        store::create_folder(&folder)?;
        target.save(&folder)?;
    }
    Ok(folder)
}

/// A file, or else a command on the `PATH`.
fn installed(spec: &str) -> Result<PathBuf> {
    let file = Some(Path::new(spec)).filter(|file| file.is_file());
    let file = file.and_then(|file| std::path::absolute(file).ok());
    file.or_else(|| which(spec).filter(|_| !spec.contains('/'))).ok_or_else(|| {
        Error::bad_input(
            "there is no such folder, file or command; for a package, write crate:NAME or debian:NAME",
        )
    })
}

fn open(program: &Path, options: &Options) -> Result<Program> {
    Program::open(program.as_os_str(), &options.opening)
}

impl Target {
    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_str(&read_text(&folder.join(PROGRESS)).ok()?).ok()
    }

    fn save(&self, folder: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self)
            .map_err(|cause| Error::bad_input(format!("cannot write {PROGRESS}: {cause}")))?;
        store::write_file(&folder.join(PROGRESS), (text + "\n").as_bytes())
    }

    fn fail(&mut self, error: &Error) {
        self.problems = vec![without_password(&error.to_string())];
        (self.publishable, self.failure) = (false, Some(error.kind()));
    }

    /// Whether what it names is still there, and `folder` is where it was made.
    fn lies_in(&self, folder: &Path) -> bool {
        self.oracle.iter().all(|oracle| oracle.exists())
            && self.recipe.iter().all(|recipe| recipe.starts_with(folder))
            && self.suite.iter().all(|suite| suite.starts_with(folder) && Suite::is_at(suite))
    }

    /// Builds a package's twin and module, and takes the module if it is proven.
    fn build(
        &mut self,
        origin: &Origin,
        folder: &Path,
        options: &Options,
        watch: &Watch,
    ) -> Result<()> {
        let (recipe, module) = (folder.join(RECIPE), folder.join(MODULE));
        if Package::is_edited(&recipe) && !options.again {
            return Err(Error::bad_input(format!(
                "the recipe in {} was edited; follow it with `mirrorfuzz build`, or replace it with --force",
                recipe.display()
            )));
        }
        let mut package = Package::fetch(origin, &self.name, &recipe, &options.opening, watch)?;
        self.recipe = Some(recipe.clone());
        let twin = package.build_twin(&Program::twin_path(&module))?;
        (self.docs, self.corpus) = Package::gathered(&recipe);
        let native = open(&twin, options)?;
        let trial = proof::trial(&native, self.start(&native, options)?, watch)?;
        let proven = package.build_module(&module).and_then(|(module, passed_over)| {
            let agreement = proof::Agreement::of(&open(&module, options)?, &trial, watch)?;
            self.agreement = Some(agreement.share());
            agreement.check().map(|()| module).map_err(|error| match passed_over {
                Some(first) => Error::no_verdict(format!("{error}\n{first}")),
                None => error,
            })
        });
        (self.oracle, self.kind) = match proven {
            Ok(module) => (Some(module), Some(Kind::Module)),
            Err(error) => {
                self.why_native = Some(error.to_string());
                let copy = package.build_probed_copy(&Program::twin_path(&module));
                let proven = copy.and_then(|copy| proof::prove_copy(&native, &copy, &trial));
                self.why_no_probes = proven.err().map(|error| error.to_string());
                (Some(twin), Some(Kind::Native))
            }
        };
        Ok(())
    }

    /// Takes a program as it is installed.
    fn adopt(&mut self, file: &Path, options: &Options, watch: &Watch) -> Result<()> {
        let program = open(file, options)?;
        self.docs = manuals_beside(file);
        proof::trial(&program, self.start(&program, options)?, watch)?;
        self.kind = Some(if program.module().is_some() { Kind::Module } else { Kind::Native });
        self.oracle = Some(file.to_owned());
        Ok(())
    }

    fn start(&self, oracle: &Program, options: &Options) -> Result<Start> {
        let mut start = Start::new(oracle)?;
        start.seed = options.seed.unwrap_or(start.seed);
        (start.time, start.runs) = (options.time, options.runs);
        self.docs.iter().try_for_each(|path| start.add_docs(path))?;
        self.corpus.iter().try_for_each(|path| start.add_corpus(path))?;
        Ok(start)
    }

    fn mint(&mut self, folder: &Path, options: &Options, watch: &Watch) -> Result<()> {
        let oracle = open(&self.oracle.clone().unwrap_or_default(), options)?;
        let twin = oracle.twin(watch)?;
        let twin = twin.as_deref().map(|twin: &OsStr| open(twin.as_ref(), options)).transpose()?;
        let mut settings = mint::Options::default();
        settings.agree_with = twin.as_ref();
        // Only its check was cut short, or the folder has moved. Its hidden tests may be in use.
        let is_new = options.again || !Suite::is_at(folder);
        if is_new {
            let mut start = self.start(&oracle, options)?;
            start.least_runs = if options.time.is_none() { LEAST_RUNS } else { 0 };
            mint::mint(&oracle, &start, &settings, watch)?.suite.save(folder, true)?;
        }
        let mut suite = Suite::open(folder)?;
        let check =
            |suite: &_| check::check(suite, &oracle, &check::Options::verdict_only(), watch);
        let mut report = check(&suite)?;
        if is_new && (1..=report.hidden / UNFAIR_SHARE).contains(&report.unfair_tests()) {
            let unfair = Vec::from_iter(report.unfair.iter().map(|unfair| unfair.id.clone()));
            curate::drop_tests(&mut suite, &unfair)?;
            suite.save(folder, true)?;
            report = check(&suite)?;
        }
        self.suite = Some(folder.to_owned());
        (self.visible, self.hidden, self.publishable) =
            (report.visible, report.hidden, report.publishable);
        self.lines = report.coverage.and_then(|coverage| coverage.lines).map(check::Share::ratio);
        self.problems = [report.problems, report.shortfalls].concat();
        Ok(())
    }
}
