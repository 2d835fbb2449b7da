//! Puts the recorder in a program's place, and the program back.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs, io};

use mirrorfuzz_oracle::native::{is_in_system, is_script};
use mirrorfuzz_suite::store::{self, folder_of};
use mirrorfuzz_suite::text::shell;
use mirrorfuzz_suite::turn::Turn;
use mirrorfuzz_suite::{Error, Result, Watch, input};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Call;

/// How the recorder's script begins.
const MARK: &str = "#!/bin/sh\n# mirrorfuzz is recording this program's calls.\n";
const SETTINGS: &str = "settings.json";
const LOCK: &str = "lock";
pub(super) const CALLS: &str = "calls";

/// What each call must know of its session.
#[derive(Serialize, Deserialize)]
pub(super) struct Settings {
    /// The folder of the project, whose files are taken to be the tests'.
    pub root: PathBuf,
    /// The user's own, whatever the tests say.
    pub home: Option<PathBuf>,
    pub started: SystemTime,
    /// A digest of each variable that was set before the tests began.
    inherited: BTreeSet<String>,
}

impl Settings {
    /// Those of the session in `folder`, unless it has ended.
    pub fn of(folder: &Path) -> Option<Self> {
        let text =
            fs::read(folder.join(SETTINGS)).ok().filter(|_| Turn::is_taken(&folder.join(LOCK)))?;
        serde_json::from_slice(&text).ok()
    }

    pub fn inherits(&self, variable: &(OsString, OsString)) -> bool {
        self.inherited.contains(&digest(variable))
    }
}

fn digest((name, value): &(OsString, OsString)) -> String {
    blake3::hash([name, value].map(OsString::as_os_str).join(OsStr::new("=")).as_encoded_bytes())
        .to_string()
}

/// While this lives, calls of a program are recorded.
pub struct Session {
    folder: PathBuf,
    recorder: PathBuf,
    /// The names of the program's file that now lead to the recorder.
    taken: Vec<PathBuf>,
    _turns: Vec<Turn>,
}

impl Session {
    /// Takes the place of `program`, and keeps its notes in the new `folder`. A program of the system's is
    /// left where it is, and so is one that we may not move: then only [`Self::commands`] leads to the recorder.
    pub fn start(program: &Path, root: &Path, folder: &Path, watch: &Watch) -> Result<Self> {
        let recorder =
            env::current_exe().map_err(|cause| Error::io("find", "mirrorfuzz".as_ref(), &cause))?;
        let program =
            input::real_path(folder_of(program))?.join(program.file_name().unwrap_or_default());
        store::create_folder(&folder.join(CALLS))?;
        let turn = Turn::wait(&folder.join(LOCK), watch, "")?;
        let mut session =
            Self { folder: folder.to_owned(), recorder, taken: Vec::new(), _turns: vec![turn] };

        let may_move = !is_in_system(&program);
        let turn = may_move.then(|| Turn::at_file(&aside(&program)).ok()).flatten();
        let script = session.commands().join(program.file_name().unwrap_or_default());
        session.write_script(&script, &program)?;
        if let Some(turn) = turn {
            session._turns.push(turn);
            // A session that was killed has left its recorder.
            names_of(&program).iter().try_for_each(|name| put_back(name))?;
            session
                .take_place(&program, &script)
                .map_err(|it| Error::io("replace", &program, &it))?;
            if is_script(&aside(&program)) {
                mirror(&program, folder).map_err(|cause| Error::io("write in", folder, &cause))?;
            }
        }
        let (root, inherited) =
            (input::real_path(root)?, env::vars_os().map(|it| digest(&it)).collect());
        // A file's times come from a coarser clock than ours.
        let started = script.metadata().and_then(|it| it.modified()).unwrap_or(SystemTime::now());
        let settings =
            serde_json::to_vec(&Settings { root, home: env::home_dir(), started, inherited })
                .map_err(|cause| {
                    Error::bad_input(format!("cannot record in this folder: {cause}"))
                })?;
        store::write_file(&folder.join(SETTINGS), &settings)?;
        Ok(session)
    }

    /// A folder for the `PATH`, in which the program's name leads to the recorder.
    pub fn commands(&self) -> PathBuf {
        self.folder.join("bin")
    }

    /// The executable that each call starts.
    pub fn recorder(&self) -> &Path {
        &self.recorder
    }

    /// Why the tests may have called the program unseen, if they may.
    pub fn blind_spot(&self) -> Option<&'static str> {
        match self.taken.first() {
            None => Some("it cannot be moved, so only calls by its bare name are seen"),
            Some(program) if !is_recorder(program) => {
                Some("the tests built it again, over the recorder; run them without the build")
            }
            Some(_) => None,
        }
    }

    fn write_script(&self, script: &Path, program: &Path) -> Result<()> {
        let [recorder, folder, program] = [&*self.recorder, &self.folder, program]
            .map(|it| shell::word(it.as_os_str().as_encoded_bytes()));
        store::create_folder(folder_of(script))?;
        let text = format!("{MARK}exec {recorder} recorder {folder} {program} -- \"$0\" \"$@\"\n");
        store::write_file(script, text.as_bytes())?;
        store::set_mode(script, 0o755)
    }

    /// The stand-in has the program's time and all its names, or make and Cargo would build it again.
    fn take_place(&mut self, program: &Path, script: &Path) -> io::Result<()> {
        let (names, time) = (names_of(program), program.metadata()?.modified()?);
        for name in names {
            if aside(&name).symlink_metadata().is_ok() {
                return Err(io::Error::other(format!("{} is in the way", aside(&name).display())));
            }
            fs::rename(&name, aside(&name))?;
            self.taken.push(name.clone());
            if name == program {
                fs::copy(script, program)?;
                store::set_time(program, time)?;
            } else {
                fs::hard_link(program, name)?;
            }
        }
        Ok(())
    }

    /// Puts the program back, and returns the calls in the order in which they began.
    pub fn finish(mut self) -> Result<Vec<Call>> {
        self.taken.drain(..).try_for_each(|name| put_back(&name))?;
        let mut notes = Vec::from_iter(input::files_below(&self.folder.join(CALLS)));
        notes.sort();
        // A call that was killed may have left half a note.
        Ok(notes
            .iter()
            .filter_map(|note| serde_json::from_slice(&fs::read(note).ok()?).ok())
            .collect())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.taken.iter().for_each(|name| drop(put_back(name)));
    }
}

/// Where a program waits. It stays in its folder, since it may look for its libraries from there.
fn aside(program: &Path) -> PathBuf {
    let name = program.file_name().unwrap_or_default();
    program.with_file_name([OsStr::new("."), name, OsStr::new(".recorded")].join(OsStr::new("")))
}

/// A script learns its name and its folder from the path that it is run by. This makes such a path in
/// `session`, with links to all in that folder and in the one above.
fn mirror(program: &Path, session: &Path) -> io::Result<()> {
    let link = mirrored(program, session);
    fs::create_dir_all(folder_of(&link))?;
    symlink(aside(program), &link)?;
    for (real, copy) in program.ancestors().zip(link.ancestors()).skip(1).take(2) {
        for entry in fs::read_dir(real).into_iter().flatten().flatten() {
            // The script's own name is taken, and so is its folder's.
            let _ = symlink(entry.path(), copy.join(entry.file_name()));
        }
    }
    Ok(())
}

fn mirrored(program: &Path, session: &Path) -> PathBuf {
    let [folder, name] = [folder_of(program), program].map(|it| it.file_name().unwrap_or_default());
    session.join("mirror").join(folder).join(name)
}

/// What a recorder is to run, which may be a copy that has outlasted its session.
pub(super) fn real_program(session: &Path, program: &Path) -> Result<PathBuf> {
    let places = [mirrored(program, session), aside(program), program.to_owned()];
    places.into_iter().find(|place| place.exists() && !is_recorder(place)).ok_or_else(|| {
        Error::no_verdict(format!(
            "{} was being recorded, and is gone; build it again",
            program.display()
        ))
    })
}

/// The path itself, and then the file's hard links nearby, such as Cargo keeps in `deps`.
fn names_of(program: &Path) -> Vec<PathBuf> {
    let mut names = vec![program.to_owned()];
    if let Some(file) = program.symlink_metadata().ok().filter(|file| file.nlink() > 1) {
        let nearby = WalkDir::new(folder_of(program)).max_depth(2).into_iter().flatten();
        let is_it = |other: &walkdir::DirEntry| {
            other.path() != program
                && other
                    .path()
                    .symlink_metadata()
                    .is_ok_and(|it| (it.dev(), it.ino()) == (file.dev(), file.ino()))
        };
        names.extend(nearby.filter(is_it).map(walkdir::DirEntry::into_path));
    }
    names
}

fn is_recorder(file: &Path) -> bool {
    input::read_start(file, MARK.len() as u64).is_ok_and(|start| start == MARK.as_bytes())
}

/// Ends the recorder's stay at `name`. If the tests have built a new program there, that one stays.
fn put_back(name: &Path) -> Result<()> {
    let original = aside(name);
    if original.symlink_metadata().is_err() {
        Ok(())
    } else if is_recorder(name) || name.symlink_metadata().is_err() {
        fs::rename(&original, name).map_err(|cause| Error::io("put back", name, &cause))
    } else {
        fs::remove_file(&original).map_err(|cause| Error::io("remove", &original, &cause))
    }
}
