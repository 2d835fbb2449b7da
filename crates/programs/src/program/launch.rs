//! Works out which file a PROGRAM stands for, and what it is started with.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::native::{begins_as_machine_code, is_script};
use mirrorfuzz_suite::input::{has_extension, read_start, real_path};
use mirrorfuzz_suite::{Error, Result, store};

use super::manifest::{self, Mount};
use super::{Opening, submission};
use crate::catalogue::Target;
use crate::{cache_dir, catalogue, sample};

/// What a PROGRAM turned out to be.
pub(super) enum Found {
    Launch(Launch),
    /// A folder or an archive, which is still to be frozen and built.
    Submission(PathBuf),
}

/// A program that has been found but not yet loaded. No path in it is relative.
#[derive(Clone, Debug)]
pub(super) struct Launch {
    pub name: String,
    pub entry: Option<String>,
    pub code: Code,
    pub args: Vec<Arg>,
    pub env: BTreeMap<String, String>,
    /// What a catalogue entry brings along, which is readable although it lies in the cache.
    pub library: Vec<Mount>,
    pub mounts: Vec<Mount>,
    /// The frozen submission that this belongs to. Nothing outside it is the program's own.
    pub frozen: Option<PathBuf>,
    /// The folder of which that is a copy.
    pub origin: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub(super) enum Code {
    Embedded(Vec<u8>),
    /// A module or a component.
    Wasm(PathBuf),
    Native(PathBuf),
}

#[derive(Clone, Debug)]
pub(super) enum Arg {
    Text(String),
    /// A file that the program interprets, and whose neighbours it may read.
    Script(PathBuf),
}

/// A file wins over a name, and a name over a folder: a suite is often called after its program.
pub(super) fn find(spec: &OsStr, opening: &Opening) -> Result<Found> {
    let path = Path::new(spec);
    if submission::is_submission(path) {
        let manifest = real_path(path)?.join(manifest::FILE_NAME);
        if is_in_cache(&manifest) && manifest.is_file() {
            return Launch::from_manifest(&manifest, None, opening).map(Found::Launch);
        }
        return Ok(Found::Submission(path.to_owned()));
    }
    let launch = if path.is_file() && has_extension(path, &["toml"]) {
        Launch::from_manifest(path, None, opening)?
    } else if path.is_file() {
        described_in_cache(&real_path(path)?, opening)
            .map_or_else(|| Launch::from_file(path), Ok)?
    } else {
        let named = spec.to_str().map_or(Ok(None), |name| Launch::from_name(name, opening))?;
        if named.is_none() && opening.allow_empty && path.is_dir() {
            return Ok(Found::Submission(path.to_owned()));
        }
        named.ok_or_else(|| not_found(path))?
    };
    Ok(Found::Launch(launch))
}

fn not_found(path: &Path) -> Error {
    let cause = if path.is_dir() {
        format!("this folder is not a program: it {}", submission::NOTHING_TO_RUN)
    } else {
        let advice = match entry_named_like(&path.to_string_lossy()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => "see `mirrorfuzz build --list`".into(),
        };
        format!("no such file, and no catalogue entry has this name; {advice}")
    };
    Error::bad_input(cause).at(path.display())
}

fn entry_named_like(name: &str) -> Option<String> {
    let recipes = catalogue::Recipe::all().unwrap_or_default();
    let names: Vec<&str> =
        recipes.iter().map(catalogue::Recipe::name).chain([sample::NAME]).collect();
    similar::get_close_matches(name, &names, 1, 0.75).first().map(|&name| name.to_owned())
}

/// The path that `build` prints is a bare file, whose name and library are in the manifest beside it.
fn described_in_cache(file: &Path, opening: &Opening) -> Option<Launch> {
    let manifest =
        Some(file.with_file_name(manifest::FILE_NAME)).filter(|path| is_in_cache(path))?;
    Launch::from_manifest(&manifest, None, opening)
        .ok()
        .filter(|launch| launch.path() == Some(file))
}

/// Whether `path`, whose links are resolved, lies in our cache.
pub(super) fn is_in_cache(path: &Path) -> bool {
    cache_dir().and_then(|cache| cache.canonicalize().ok()).is_some_and(|it| path.starts_with(it))
}

impl Launch {
    pub fn new(name: &str, code: Code) -> Self {
        let (entry, args, env, library, mounts, frozen, origin) = Default::default();
        Self { name: name.to_owned(), entry, code, args, env, library, mounts, frozen, origin }
    }

    /// A module, a component, an executable or a script, told apart by how it begins.
    pub fn from_file(path: &Path) -> Result<Self> {
        let magic = read_start(path, 4)?;
        let file = std::path::absolute(path).map_err(|cause| Error::io("read", path, &cause))?;
        let binary = begins_as_machine_code(&magic);
        let refuse = |cause: &str| Err(Error::bad_input(cause).at(path.display()));
        let code = if magic == b"\0asm" || path.extension().is_some_and(|end| end == "wasm") {
            Code::Wasm(file)
        } else if binary && !store::is_executable(path) {
            return refuse("the file is not executable; run `chmod +x` on it");
        } else if binary || is_script(path) {
            Code::Native(file)
        } else {
            return refuse(
                "not a WASI module, a component, an executable, an archive or a script with a #! line",
            );
        };
        Ok(Self::new(&stem(path), code))
    }

    /// A sample, `ENTRY`, `ENTRY:native`, or `ENTRY:SCRIPT`.
    pub fn from_name(spec: &str, opening: &Opening) -> Result<Option<Self>> {
        let (name, rest) = spec.split_once(':').map_or((spec, None), |(a, b)| (a, Some(b)));
        let target = if rest == Some("native") { Target::Native } else { Target::Module };
        let mut launch = if let Some(wasm) = sample::module(spec) {
            Self::new(sample::NAME, Code::Embedded(wasm.to_vec()))
        } else if let Some(built) = catalogue::find_for(name, target)? {
            let twin = built.native.filter(|_| target == Target::Native);
            Self::from_manifest(&twin.unwrap_or(built.program), None, opening)?
        } else {
            return Ok(None);
        };
        match rest.filter(|rest| *rest != "native").map(Path::new) {
            Some(script) => {
                launch.name = stem(script);
                launch.args.push(Arg::Script(real_path(script)?));
            }
            None => launch.entry = Some(name.to_owned()),
        }
        Ok(Some(launch))
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.code {
            Code::Embedded(_) => None,
            Code::Wasm(path) | Code::Native(path) => Some(path),
        }
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Path> {
        self.args.iter().filter_map(|arg| match arg {
            Arg::Script(path) => Some(path.as_path()),
            Arg::Text(_) => None,
        })
    }
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
