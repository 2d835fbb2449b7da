//! Writes a recipe for a package that has none, and builds it.

mod contents;
mod debian;
mod language;
mod origin;

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
pub use contents::manuals_beside;
use mirrorfuzz_suite::input::{self, has_extension};
use mirrorfuzz_suite::store::{self, folder_of};
use mirrorfuzz_suite::text::read_text;
use mirrorfuzz_suite::{Error, Result, Watch};
pub use origin::Origin;

use self::contents::OwnCode;
use self::language::Unpacked;
use crate::catalogue::c_tree::{DATA, MODULE_PREFIX};
use crate::catalogue::choice::{is_aside, program_name};
use crate::catalogue::format::{Language, Spec, Step};
use crate::catalogue::job::{Job, Made};
use crate::catalogue::log::Log;
use crate::catalogue::recipe::{CORPUS, FILE_NAME, FORMAT};
use crate::catalogue::shelf::{Bench, Shelf, digest};
use crate::catalogue::source::Source;
use crate::catalogue::toolchain::{Flags, Target, rust};
use crate::catalogue::{Recipe, confine, entry, folders, probed_path};
use crate::record::{self, Call, Session};
use crate::{Opening, Program};

const LOCK: &str = "dependencies.lock";
/// The recipe's folder of manuals. A source has none of this name, which would go before it.
const MANUALS: &str = "manuals.d";
/// What one build leaves on the bench for the next: Cargo's dependencies, and the macros made of them.
const SHARED: [&str; 2] = ["vendor", "cargo"];
/// The processor time for compiling a package's tests, and for running them. Seeds are not worth more.
const TEST_BUILD_TIME: Duration = Duration::from_secs(180);
const TEST_TIME: Duration = Duration::from_secs(40);
const MOST_RECORDED: usize = 400;
const LARGEST_RECORDED: usize = 64 << 10;
/// With this many recorded cases, the tests' data files are among them, and put to their right use.
const ENOUGH_RECORDED: usize = 20;

/// A package, and the recipe that grows as more is learned of it.
pub struct Package<'a> {
    spec: Spec,
    /// The recipe's folder.
    folder: PathBuf,
    /// The package's own part of its unpacked source.
    own: PathBuf,
    job: String,
    shelf: Shelf,
    opening: &'a Opening,
    watch: &'a Watch,
    _unpacked: Bench,
    /// Where each of its forms is built in turn.
    bench: Bench,
}

/// What building one form of a package has shown.
struct Built {
    /// The name that the build gave the program.
    command: Option<String>,
    failure: Option<Error>,
    /// Those that the package's tests made of it.
    calls: Vec<Call>,
}

impl<'a> Package<'a> {
    /// Fetches a package, and plans the recipe that is to be in `folder`.
    pub fn fetch(
        origin: &Origin,
        name: &str,
        folder: &Path,
        opening: &'a Opening,
        watch: &'a Watch,
    ) -> Result<Self> {
        let (shelf, folder) = (Shelf::open()?, store::resolve(folder));
        let job = format!("{name}-{}", &digest([folder.as_os_str().as_encoded_bytes()])[..8]);
        let bench = shelf.bench(&job, watch)?;
        let log = Log::start(&shelf, watch, &job, name)?;
        let pinned = origin.pin(&folder.with_file_name("source"), &log)?;
        let tree = bench.path.join("source");
        pinned.sources.iter().try_for_each(Source::check).map_err(Error::bad_input)?;
        confine::unpack(&pinned.sources, &tree, &log)?;
        let own = pinned.sources.first().map_or(tree.clone(), |source| tree.join(&source.into));
        let (wanted, is_exact) = (origin.name(), origin.command.is_some());
        let unpacked = Unpacked { tree: &tree, own: &own, name: &wanted, is_exact, log: &log };
        let (mut build, command) = unpacked.plan()?;
        build.confined = !opening.unconfined;
        let spec = Spec {
            format: Some(FORMAT),
            name: Some(name.to_owned()),
            command: command.or_else(|| origin.command.clone()),
            docs: Vec::new(),
            about: pinned.about,
            sources: pinned.sources,
            build,
            module: toml::Table::new(),
            native: toml::Table::new(),
        };
        let (_unpacked, bench) = (bench, shelf.bench(&format!("{job}.build"), watch)?);
        Ok(Self { spec, folder, own, job, shelf, opening, watch, _unpacked, bench })
    }

    /// Builds the twin into the folder `output`, and gathers docs and seeds. Returns its `program.toml`.
    pub fn build_twin(&mut self, output: &Path) -> Result<PathBuf> {
        let has_lock = self.own.join("Cargo.lock").is_file();
        if self.spec.build.language == Language::Rust && !has_lock {
            self.lock_afresh()?;
        }
        let Built { command, calls, .. } = match self.build(Target::Native, output) {
            // Old versions of some crates no longer compile.
            Err(error) if self.spec.build.language == Language::Rust && has_lock => self
                .lock_afresh()
                .and_then(|()| self.build(Target::Native, output))
                .or(Err(error))?,
            built => built?,
        };
        let first = output.join(self.command());
        self.spec.command = self.spec.command.take().or(command);
        if output.join(DATA).is_dir() {
            let guest = format!("{MODULE_PREFIX}/{DATA}");
            self.spec.module = toml::toml! { mount = [{ host = DATA, guest = guest }] };
            self.spec.native = toml::toml! { mount = [{ host = DATA }] };
        }
        self.gather_manuals()?;
        let (recipe, manifest) = (self.save()?, output.join(entry::MANIFEST));
        std::fs::rename(&first, output.join(recipe.command()))
            .map_err(|cause| Error::io("rename", &first, &cause))?;
        folders::write(&manifest, entry::manifest(&recipe, Target::Native))?;
        self.gather_seeds(calls, &Program::open(manifest.as_os_str(), self.opening)?)?;
        Ok(manifest)
    }

    /// Builds the module into the folder `output`, and returns its `program.toml`. With it comes any
    /// error that the build passed over, which may be the cause if the module does not work.
    pub fn build_module(&self, output: &Path) -> Result<(PathBuf, Option<Error>)> {
        let Built { failure, .. } = self.build(Target::Module, output)?;
        // A twin that is older than its module would be passed over.
        let twin = Program::twin_path(output).join(entry::MANIFEST);
        store::set_time(&twin, SystemTime::now()).map_err(|it| Error::io("write", &twin, &it))?;
        Ok((output.join(entry::MANIFEST), failure))
    }

    /// Builds the probed copy of the twin that is in the folder `twin`, and returns its path.
    pub fn build_probed_copy(&self, twin: &Path) -> Result<PathBuf> {
        let flags = Flags { probes: true, ..Flags::default() };
        let (_, new, _) = self.compile(Target::Native, &flags, twin)?;
        let copy = probed_path(&twin.join(self.command()));
        folders::copy_file(&new.join(self.command()), &copy).map(|()| copy)
    }

    /// Whether `folder` has a recipe that someone has changed since it was written.
    pub fn is_edited(folder: &Path) -> bool {
        let Ok(text) = read_text(&folder.join(FILE_NAME)) else { return false };
        !text.split_once('\n').is_some_and(|(_, rest)| text.starts_with(&heading(rest)))
    }

    /// The manuals and the folder of seeds that the recipe in `folder` has gathered.
    pub fn gathered(folder: &Path) -> (Vec<PathBuf>, Option<PathBuf>) {
        let manuals = folders::files(&folder.join(MANUALS)).unwrap_or_default();
        let manuals = manuals.into_iter().map(|name| folder.join(MANUALS).join(name));
        (manuals.collect(), crate::catalogue::existing(&folder.join(CORPUS)))
    }

    fn name(&self) -> &str {
        self.spec.name.as_deref().unwrap_or_default()
    }

    /// The package's name stands for it until a build has shown it.
    fn command(&self) -> &str {
        self.spec.command.as_deref().unwrap_or(self.name())
    }

    /// Compiles one form, whose place is to be `home`. Also returns the folder that holds it meanwhile.
    fn compile(
        &self,
        target: Target,
        flags: &Flags,
        home: &Path,
    ) -> Result<(Option<Made>, PathBuf, Log<'_>)> {
        let form = if flags.probes { "probed" } else { target.word() };
        let (recipe, job, bench) =
            (&self.save()?, format!("{}.{form}", self.job), &self.bench.path);
        let is_stale = |entry: &DirEntry| !SHARED.iter().any(|name| entry.file_name() == *name);
        let mut left = bench.read_dir().into_iter().flatten().flatten().filter(is_stale);
        left.try_for_each(|entry| folders::remove(&entry.path()))?;
        let log = entry::start_log(recipe, &self.shelf, bench, &job, self.watch)?;
        self.opening.allow.iter().for_each(|path| log.lend(path));
        let (source, new, home) = (&bench.join("source"), bench.join("new"), &store::resolve(home));
        entry::lay_out_source(recipe, source, &log)?;
        let made = Job { recipe, target, flags, bench, source, home, log: &log }.run(&new)?;
        Ok((made, new, log))
    }

    fn build(&self, target: Target, output: &Path) -> Result<Built> {
        let (made, new, log) = self.compile(target, &Flags::default(), output)?;
        folders::remove(output)?;
        folders::copy_tree(&new, output, |_| true)?;
        // Under its tests too, a twin looks for its data there.
        log.lend(&store::resolve(output));
        let command = made.as_ref().map(|made| program_name(&made.program));
        let failure = made.as_ref().and_then(|made| made.failure.clone());
        let tested = made.filter(|_| target == Target::Native && self.may_call_it_in_tests());
        let calls = tested.map(|made| record_tests(made, &self.bench.path, &log)).transpose()?;
        Ok(Built { command, failure, calls: calls.unwrap_or_default() })
    }

    /// Most crates test only their library, and compiling those tests would take as long as all else.
    fn may_call_it_in_tests(&self) -> bool {
        let calls_it = |file: PathBuf| {
            let text = input::read(&file).unwrap_or_default();
            ["cargo_bin", "CARGO_BIN_EXE", "current_exe", "trycmd"]
                .iter()
                .any(|it| text.contains_str(it))
        };
        let is_test = |file: &PathBuf| {
            has_extension(file, &["rs"]) && file.strip_prefix(&self.own).is_ok_and(is_aside)
        };
        self.spec.build.language != Language::Rust
            || input::files_below(&self.own).filter(is_test).any(calls_it)
    }

    /// Chooses the newest versions of a crate's dependencies, and keeps the choice in the recipe.
    fn lock_afresh(&mut self) -> Result<()> {
        let log = Log::start(&self.shelf, self.watch, &self.job, self.name())?;
        log.run("choose the dependencies", &mut rust::cargo_about("generate-lockfile", &self.own))?;
        folders::copy_file(&self.own.join("Cargo.lock"), &self.folder.join(LOCK))?;
        let (name, run) =
            ("pin the dependencies".into(), format!("cp \"$RECIPE/{LOCK}\" Cargo.lock"));
        self.spec.build.steps = vec![Step { name, run, only: None }];
        Ok(())
    }

    fn gather_manuals(&mut self) -> Result<()> {
        for (name, text) in contents::manuals(&self.own, self.command()) {
            let path = Path::new(MANUALS).join(name);
            folders::write(&self.folder.join(&path), text)?;
            self.spec.docs.push(path);
        }
        Ok(())
    }

    fn gather_seeds(&self, calls: Vec<Call>, twin: &Program) -> Result<()> {
        let (code, corpus) = (OwnCode::of(&self.own)?, self.folder.join(CORPUS));
        let step = calls.len().div_ceil(MOST_RECORDED).max(1);
        let mut recording =
            record::replay(calls.into_iter().step_by(step).collect(), twin, self.watch)?;
        recording.cases.retain(|it| it.case.size() <= LARGEST_RECORDED && !code.is_in(&it.case));
        if !recording.cases.is_empty() {
            folders::write(&corpus.join("recorded.jsonl"), recording.rows())?;
        }
        if recording.cases.len() < ENOUGH_RECORDED {
            for file in contents::samples(&self.own)? {
                folders::copy_file(&file, &corpus.join(file.file_name().unwrap_or_default()))?;
            }
        }
        Ok(())
    }

    /// Writes the recipe, and reads it as `build` would.
    fn save(&self) -> Result<Recipe> {
        let mut spec = self.spec.clone();
        for path in spec.sources.iter_mut().filter_map(|source| source.path.as_mut()) {
            if folder_of(path) == folder_of(&self.folder) {
                *path = Path::new("..").join(path.file_name().unwrap_or_default());
            }
        }
        let mut table = toml::Table::try_from(&spec)
            .map_err(|cause| Error::bad_input(format!("cannot write a recipe: {cause}")))?;
        drop_defaults(&mut table);
        let text = table.to_string();
        folders::write(&self.folder.join(FILE_NAME), heading(&text) + &text)?;
        Recipe::open(&self.folder)
    }
}

/// The first line of a recipe, by which a change to the rest shows.
fn heading(rest: &str) -> String {
    format!("# Written by `mirrorfuzz onboard`; digest {}\n", digest([rest]))
}

/// Runs a package's tests with a recorder in its program's place. Whether they pass does not matter.
fn record_tests(made: Made, bench: &Path, log: &Log) -> Result<Vec<Call>> {
    let Some(mut tests) = made.tests else { return Ok(Vec::new()) };
    if let Some(mut build) = made.test_build
        && log.run_within("compile the tests", &mut build, TEST_BUILD_TIME).is_err()
    {
        return Ok(Vec::new());
    }
    let session = Session::start(&made.program, bench, &bench.join("recording"), log.watch)?;
    log.lend(session.recorder());
    let _ = log.run_within("record its tests", &mut tests, TEST_TIME);
    session.finish()
}

/// Leaves out what a reader of the recipe takes for granted.
fn drop_defaults(table: &mut toml::Table) {
    use toml::Value::{Array, Boolean, String, Table};
    for value in table.iter_mut().map(|(_, value)| value) {
        match value {
            Table(inner) => drop_defaults(inner),
            Array(items) => {
                items.iter_mut().filter_map(toml::Value::as_table_mut).for_each(drop_defaults)
            }
            _ => {}
        }
    }
    table.retain(|_, value| match value {
        Table(inner) => !inner.is_empty(),
        Array(items) => !items.is_empty(),
        String(text) => !text.is_empty(),
        other => *other != Boolean(false),
    });
}
