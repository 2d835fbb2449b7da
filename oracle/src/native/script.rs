//! Starts a script through its interpreter, by way of a link that bears the program's name.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::Scratch;
use super::cell::Command;
use super::policy::{Reach, entries, name_of};
use super::runtime::xcode::Xcode;
use super::runtime::{behind_shim, head, language, small_text};
use crate::{Outcome, Result, harness};

const SHELLS: [&[u8]; 6] = [b"sh", b"bash", b"dash", b"ash", b"ksh", b"zsh"];

/// How much of a file the kernel reads to find its `#!` line.
const FIRST_LINE: u64 = 256;

/// How many folders above its own a script can climb from `$0`.
const CLIMB: usize = 3;

pub(super) struct Script {
    path: PathBuf,
    /// What it may read in the folders above its own.
    above: Vec<PathBuf>,
    interpreter: Interpreter,
    links: Scratch,
    /// The path through which the script is started, for each name that it has gone by.
    named: Mutex<BTreeMap<String, PathBuf>>,
}

/// Reading the `#!` line ourselves serves scripts that lack the executable bit or end their lines
/// with CRLF, and finds `env`'s command although a case has no `PATH`.
struct Interpreter {
    path: PathBuf,
    args: Vec<Vec<u8>>,
}

/// What a program says that it needs in order to start. It may be lying.
#[derive(Default)]
pub(super) struct Needs {
    /// The executable itself, or a script's interpreters.
    pub commands: Vec<PathBuf>,
    /// Whether it looks for commands on the `PATH`.
    pub searches: bool,
    /// Where the program lies.
    pub folder: PathBuf,
}

impl Needs {
    pub fn of(program: &Path) -> Self {
        let folder = folder_of(program);
        let Some(interpreter) = Interpreter::of(program) else {
            return Self { commands: vec![program.to_owned()], searches: false, folder };
        };
        let searches = interpreter.path.is_relative() || interpreter.is_shell();
        let mut commands = vec![interpreter.path.clone()];
        if interpreter.is_shell() {
            // As in `exec /home/me/venv/bin/python main.py`.
            let text = small_text(program);
            let words = text.split(|c: char| c.is_whitespace() || "'\"=;(!".contains(c));
            commands.extend(words.map(PathBuf::from).filter(|word| language(word).is_some()));
        }
        commands.retain(|command| command.is_absolute());
        let commands = commands.iter().map(|command| behind_shim(command, &folder)).collect();
        Self { commands, searches, folder }
    }
}

/// Whether this is a text file with a `#!` line, a `.py` or `.sh` name, or the executable bit.
pub fn is_script(path: &Path) -> bool {
    Interpreter::of(path).is_some()
}

impl Script {
    /// `None` if the file is not a script.
    pub fn read(path: &Path, reach: &Reach) -> Result<Option<Self>> {
        let Some(interpreter) = Interpreter::of(path) else { return Ok(None) };
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let above = real.ancestors().skip(2).take(CLIMB).flat_map(entries);
        let is_open = |it: &PathBuf| !real.starts_with(it) && (!reach.confined || reach.covers(it));
        Ok(Some(Self {
            above: above.filter(is_open).collect(),
            path: real,
            interpreter: interpreter.found_in(reach, &folder_of(path)),
            links: Scratch::new()?,
            named: Mutex::default(),
        }))
    }

    pub fn links_folder(&self) -> &Path {
        self.links.path()
    }

    pub fn is_shell(&self) -> bool {
        self.interpreter.is_shell()
    }

    /// The command that starts the script under `name`.
    pub fn command(&self, name: &str) -> Result<Command> {
        let mut named = self.named.lock().unwrap_or_else(PoisonError::into_inner);
        if !named.contains_key(name) {
            let folder = self.links.path().join(named.len().to_string());
            let link = self.link(name, &folder).map_err(harness("link to a script"))?;
            named.insert(name.to_owned(), link);
        }
        Ok(self.interpreter.command(&named[name]))
    }

    /// Where the script prints `$0`, only the name is left. Its link's folder is random, and its own
    /// is the machine's.
    pub fn drop_folder(&self, name: &str, outcome: &mut Outcome) {
        let link = self.named.lock().unwrap_or_else(PoisonError::into_inner).get(name).cloned();
        match link.filter(|link| *link != self.path) {
            Some(link) => outcome.replace(link.with_file_name("").as_os_str().as_bytes(), b""),
            None => outcome.replace(self.path.as_os_str().as_bytes(), name.as_bytes()),
        }
    }

    /// Scripts look for their other files from `$0`, so the link is surrounded by a link to each.
    fn link(&self, name: &str, folder: &Path) -> io::Result<PathBuf> {
        let home = self.path.parent().unwrap_or(&self.path);
        let Some(name) = Path::new(name).file_name().filter(|name| {
            home.join(name).symlink_metadata().is_err_and(|e| e.kind() == io::ErrorKind::NotFound)
        }) else {
            // The script has this name already, or one of its files does and must keep it.
            return Ok(self.path.clone());
        };
        let top = home.ancestors().take(CLIMB + 1).last().unwrap_or(home);
        let mirrored = |path: &Path| folder.join(path.strip_prefix(top).unwrap_or(path));
        fs::create_dir_all(mirrored(home))?;
        for near in entries(home).chain(self.above.iter().cloned()) {
            symlink(&near, mirrored(&near))?;
        }
        let link = mirrored(home).join(name);
        symlink(&self.path, &link)?;
        Ok(link)
    }
}

/// The command that runs a build script from `folder`, as `./compile.sh` would in bash.
pub(super) fn build_command(folder: &Path, script: &Path, reach: &Reach) -> Command {
    let interpreter = head(script, FIRST_LINE).and_then(|head| Interpreter::named_in(&head));
    let bash = || Interpreter::new(reach.find("bash".as_ref()).unwrap_or("/bin/sh".into()));
    let interpreter = interpreter.map_or_else(bash, |named| named.found_in(reach, folder));
    let name = Path::new(".").join(script.strip_prefix(folder).unwrap_or(script));
    let mut command = interpreter.command(&name);
    // Git gives up if it cannot read `/etc/gitconfig`, which may hold credentials.
    command.env.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
    let sdk = Xcode::selected().and_then(|xcode| xcode.sdk());
    command.env.extend(sdk.map(|sdk| ("SDKROOT".into(), sdk.into_os_string().into_vec())));
    command
}

/// The folder in which the file really lies.
fn folder_of(file: &Path) -> PathBuf {
    let mut place = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    place.pop();
    place
}

impl Interpreter {
    fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), args: Vec::new() }
    }

    fn of(script: &Path) -> Option<Self> {
        let head = head(script, FIRST_LINE)?;
        Self::named_in(&head).or_else(|| {
            let executable = script.metadata().ok()?.permissions().mode() & 0o111 != 0;
            match script.extension().and_then(OsStr::to_str) {
                _ if head.contains(&0) => None,
                Some("py") => Some(Self::new("python3")),
                Some("sh") => Some(Self::new("/bin/sh")),
                _ => (executable && !head.is_empty()).then(|| Self::new("/bin/sh")),
            }
        })
    }

    /// Reads a `#!` line. A relative path in the result is a command that is still to be found.
    fn named_in(head: &[u8]) -> Option<Self> {
        let line = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).strip_prefix(b"#!")?;
        let line = line.split(|byte| matches!(byte, b'\n' | 0)).next()?.trim_ascii();
        let end = line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len());
        let (path, rest) = (Path::new(OsStr::from_bytes(&line[..end])), line[end..].trim_ascii());
        if name_of(path) == b"env" {
            let words = rest.strip_prefix(b"-S").unwrap_or(rest).split(u8::is_ascii_whitespace);
            let mut words = words.filter(|word| !word.is_empty());
            let plain = !rest.iter().any(|byte| b"='\"\\$".contains(byte));
            if let Some(command) = words.next().filter(|word| plain && !word.starts_with(b"-")) {
                let args = words.map(<[u8]>::to_vec).collect();
                return Some(Self { path: OsStr::from_bytes(command).into(), args });
            }
        }
        let args = if rest.is_empty() { Vec::new() } else { vec![rest.to_vec()] };
        Some(Self { path: path.to_owned(), args })
    }

    fn is_shell(&self) -> bool {
        SHELLS.contains(&name_of(&self.path))
    }

    /// `folder` is the script's, from which a path such as `.venv/bin/python` is meant.
    fn found_in(self, reach: &Reach, folder: &Path) -> Self {
        let path = if self.path.components().count() > 1 {
            folder.join(&self.path)
        } else {
            // One that is not found must not be looked for in the case's folder.
            reach.find(&self.path).unwrap_or_else(|| Path::new("/usr/bin").join(&self.path))
        };
        Self { path: behind_shim(&path, folder), ..self }
    }

    fn command(&self, script: &Path) -> Command {
        let mut command = Command::new(&self.path, self.path.as_os_str().as_bytes());
        command.args.extend(self.args.iter().cloned());
        command.args.push(script.as_os_str().as_bytes().to_vec());
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        let command = Interpreter::named_in(line.as_bytes()).unwrap().command(Path::new("x"));
        command.args.into_iter().map(|arg| String::from_utf8(arg).unwrap()).collect()
    }

    #[test]
    fn a_first_line_is_read_as_the_kernel_and_env_would() {
        assert_eq!(words("#! /usr/bin/awk -f -x\nrest"), ["/usr/bin/awk", "-f -x", "x"]);
        assert_eq!(words("#!/usr/bin/env -S python3 -I -B\n"), ["python3", "-I", "-B", "x"]);
        assert_eq!(words("#!/usr/bin/env -S A=1 perl\n"), ["/usr/bin/env", "-S A=1 perl", "x"]);
    }

    #[test]
    fn a_first_line_saved_on_windows_reads_like_a_clean_one() {
        assert_eq!(words("\u{feff}#!/usr/bin/env python3\r\n"), ["python3", "x"]);
    }
}
