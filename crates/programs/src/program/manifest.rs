//! `program.toml`: a module or a command, with its name, leading arguments, environment and mounts.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::text::{keys, parse_toml, read_text};
use mirrorfuzz_suite::{Error, Result, input};
use serde::Deserialize;

use super::Opening;
use super::launch::{Arg, Code, Launch, is_in_cache, stem};

/// The name under which a folder holds its manifest.
pub(super) const FILE_NAME: &str = "program.toml";

const VERSION: u32 = 1;

/// The catalogue entries that a submission may run on. Any other would do its work for it.
const RUNTIMES: [&str; 1] = ["python"];

/// A `program.toml` as it is written, its paths still relative to the file.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Manifest {
    format: Option<u32>,
    name: Option<String>,
    module: Option<String>,
    command: Option<String>,
    script: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    mount: Vec<Mount>,
}

/// A real file or folder that a program may read.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Mount {
    pub host: PathBuf,
    /// Where a module sees it. A native program sees it where it is.
    #[serde(default)]
    pub guest: String,
}

impl Launch {
    /// Reads a manifest. One in the `frozen` folder of a submission is the candidate's own writing,
    /// and can claim nothing outside that folder.
    pub(super) fn from_manifest(
        path: &Path,
        frozen: Option<&Path>,
        opening: &Opening,
    ) -> Result<Self> {
        let manifest = Manifest::read(path)?;

        let place = Place { folder: input::real_path(folder_of(path))?, frozen, opening };
        place.launch(manifest).map_err(|error| error.at(path.display()))
    }
}

/// The entry that a submission's manifest runs on. Its absence is our failure, not the candidate's.
pub(super) fn check_runtime(path: &Path) -> Result<()> {
    let module = Manifest::read(path).ok().and_then(|manifest| manifest.module);
    let runtime =
        module.filter(|name| RUNTIMES.contains(&&**name) && !path.with_file_name(name).is_file());
    runtime.map_or(Ok(()), |name| crate::catalogue::find(&name).map(drop))
}

/// The `module` or `command` of a sound manifest.
pub(super) fn file_that_runs(path: &Path) -> Option<String> {
    Manifest::read(path).ok().and_then(|manifest| manifest.module.or(manifest.command))
}

/// Where a manifest lies, and so what its paths mean.
struct Place<'a> {
    folder: PathBuf,
    frozen: Option<&'a Path>,
    opening: &'a Opening,
}

impl Place<'_> {
    fn launch(&self, manifest: Manifest) -> Result<Launch> {
        let mut args = Vec::new();
        for arg in manifest.args {
            // A command starts in the case's folder, from where it could not find such a file.
            let file =
                Some(&arg).filter(|arg| manifest.command.is_some() && arg.contains(['.', '/']));
            let file = file.and_then(|arg| self.resolve(arg).ok()).filter(|file| file.is_file());
            args.push(file.map_or(Arg::Text(arg), Arg::Script));
        }
        if let Some(script) = &manifest.script {
            args.push(Arg::Script(self.resolve(script)?));
        }
        let interprets = args.iter().any(|arg| matches!(arg, Arg::Script(_)));
        let mut launch = match (&manifest.module, &manifest.command) {
            (Some(module), _) => self.module(module)?,
            (_, command) => self.command(command.as_deref().unwrap_or_default(), interprets)?,
        };
        let script_name = manifest.script.map(|script| stem(script.as_ref()));
        launch.name = manifest.name.or(script_name).unwrap_or(launch.name);
        launch.args.extend(args);
        launch.env.extend(manifest.env);
        let ours = self.frozen.is_none() && is_in_cache(&self.folder);
        let mounts = if ours { &mut launch.library } else { &mut launch.mounts };
        for Mount { host, guest } in manifest.mount {
            mounts.push(Mount { host: self.resolve(host)?, guest });
        }
        Ok(launch)
    }

    fn module(&self, module: &str) -> Result<Launch> {
        if self.folder.join(module).is_file() {
            return Ok(Launch::new(&stem(module.as_ref()), Code::Wasm(self.resolve(module)?)));
        }
        let runtime =
            RUNTIMES.contains(&module) && self.opening.reference.as_deref() != Some(module);
        if self.frozen.is_some() && !runtime {
            return Err(Error::bad_input(format!(
                "`{module}` is neither a file of the submission nor a runtime that it may use"
            )));
        }
        // An entry's own manifest names no other entry, so this cannot go round in circles.
        let entry =
            if is_in_cache(&self.folder) { None } else { Launch::from_name(module, self.opening)? };
        let entry = entry.ok_or_else(|| {
            Error::bad_input(format!("`{module}` is neither a file nor a catalogue entry"))
        })?;
        Ok(Launch { entry: None, ..entry })
    }

    fn command(&self, command: &str, interprets: bool) -> Result<Launch> {
        let mut file = Some(self.folder.join(command)).filter(|file| file.is_file());
        if file.is_none() && !command.contains('/') {
            // An interpreter is no use without its library, so one that is readable goes first.
            if interprets || self.frozen.is_some() {
                file = self.opening.policy().find_command(command)?;
            }
            let search = env::var_os("PATH").unwrap_or_default();
            let mut places = env::split_paths(&search).map(|folder| folder.join(command));
            file = file.or_else(|| places.find(|file| file.is_absolute() && file.is_file()));
        }
        let file = file.ok_or_else(|| {
            Error::bad_input(format!(
                "the command `{command}` is neither beside this file nor on PATH"
            ))
        })?;
        Ok(Launch::new(&stem(&file), Code::Native(file)))
    }

    fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        let real = self.folder.join(path).canonicalize();
        let real = real.map_err(|cause| Error::io("read", path, &cause))?;
        if self.frozen.is_some_and(|root| !real.starts_with(root)) {
            return Err(Error::bad_input(format!(
                "{} lies outside the submission; if you trust this program.toml, name the file \
                 itself as the program",
                path.display()
            )));
        }
        Ok(real)
    }
}

impl Manifest {
    fn read(path: &Path) -> Result<Self> {
        let tables = [("", keys::of::<Self>()), ("mount", keys::of::<Mount>())];
        let text = read_text(path)?;
        let parse = || {
            keys::check_toml(&text, &tables)?;
            let manifest: Self = parse_toml(&text)?;
            manifest.fault().map_or(Ok(manifest), |fault| Err(Error::bad_input(fault)))
        };
        parse().map_err(|error| error.at(path.display()))
    }

    fn fault(&self) -> Option<String> {
        if let Some(format) = self.format.filter(|format| *format > VERSION) {
            return Some(format!("format {format} needs a newer mirrorfuzz"));
        }
        if self.module.is_some() == self.command.is_some() {
            return Some("give exactly one of `module = \"…\"` and `command = \"…\"`".into());
        }
        if self.name.as_ref().is_some_and(String::is_empty) {
            return Some("`name` is empty".into());
        }
        if let Some(key) = self.env.keys().find(|key| key.is_empty() || key.contains('=')) {
            return Some(format!("`{key}` cannot name an environment variable"));
        }
        let mut texts =
            self.name.iter().chain(&self.args).chain(self.env.keys()).chain(self.env.values());
        if texts.any(|text| text.contains('\0')) {
            return Some("the name, an argument or a variable holds a NUL".into());
        }
        let misplaced = self.mount.iter().find(|mount| !mount.guest.starts_with('/'));
        misplaced.filter(|_| self.module.is_some()).map(|mount| {
            format!("the mount of {} needs an absolute `guest` path", mount.host.display())
        })
    }
}
