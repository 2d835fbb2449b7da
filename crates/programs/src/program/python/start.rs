//! Works out how a program starts Python: as its interpreter, or from a shell script that does no more.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use mirrorfuzz_suite::World;
use mirrorfuzz_suite::input::{files_below, has_extension, read_start};
use mirrorfuzz_suite::store::folder_of;
use mirrorfuzz_suite::text::{pattern, read_text};

use super::wrapper::Wrapper;
use crate::program::launch::{Arg, Code, Launch};

/// Where the guest sees the program's folder. No case would hold such a path, so it can be cut from output.
pub(super) const FOLDER: &str = "/mirrorfuzz/submission";

/// Where Python is told that it lies. Given a bare name, it would look in the case's folder.
const INTERPRETER: &str = "/usr/local/bin/python3";

/// A command for Python, with its paths as the guest has them.
#[derive(Debug)]
pub(super) struct Start {
    /// The folder that the guest sees as [`FOLDER`], and the file in it that is started.
    pub folder: PathBuf,
    pub file: PathBuf,
    env: BTreeMap<String, String>,
    /// What comes between the interpreter's name and the case's arguments.
    args: Vec<String>,
    is_named: bool,
}

impl Start {
    /// The error says what else the program is.
    pub fn of(launch: &Launch) -> Result<Self, String> {
        let Code::Native(program) = &launch.code else { return Err("it is a module".into()) };
        let file = launch.scripts().next().unwrap_or(program);
        let file = file.canonicalize().map_err(|cause| cause.to_string())?;
        let folder = launch.frozen.clone().unwrap_or_else(|| folder_of(&file).to_owned());
        let inside = |path: &Path| Some(Path::new(FOLDER).join(path.strip_prefix(&folder).ok()?));
        let in_guest = |path: &Path| inside(path).and_then(|it| it.to_str().map(String::from));
        let own = in_guest(&file).ok_or("its program lies outside it")?;
        let given = launch.args.iter().map(|arg| match arg {
            Arg::Text(text) => Some(text.clone()),
            Arg::Script(script) => in_guest(script),
        });
        let given: Vec<String> = given.collect::<Option<_>>().ok_or("a script lies outside it")?;

        let (mut env, mut is_named) = (BTreeMap::new(), false);
        let mut command = vec![program.to_string_lossy().into_owned()];
        if !is_python(&command[0]) {
            command = interpreter_of(program).ok_or("it is neither a Python nor a shell script")?;
            is_named = is_python(&command[0]);
            if is_named {
                command.push(own);
            } else {
                let text = read_text(program).map_err(|error| error.to_string())?;
                let text = text.replace(&*folder.to_string_lossy(), FOLDER);
                Wrapper { env, command } = Wrapper::read(&text, &own)?;
                env.entry("PWD".into()).or_insert(World::FOLDER.into());
            }
        }
        let mut args = command.split_off(1);
        if !is_python(&command[0]) {
            return Err("its shell script starts another program than Python".into());
        }
        args.extend(given);
        for path in args.iter_mut().filter(|arg| arg.starts_with(FOLDER)) {
            // Python follows links to find a script's own folder.
            let real = folder.join(tidy(path).strip_prefix(FOLDER).unwrap_or(Path::new("")));
            let real = real.canonicalize().ok().and_then(|real| in_guest(&real));
            *path = real.ok_or("it starts Python on a file that it does not hold")?;
        }
        if !args.iter().any(|arg| arg.starts_with(FOLDER) || arg == "-m" || arg == "-c") {
            return Err("it starts Python on none of its own files".into());
        }
        env.extend(launch.env.iter().filter(|it| it.0.starts_with("PYTHON")).map(
            |(name, value)| (name.clone(), value.replace(&*folder.to_string_lossy(), FOLDER)),
        ));
        // Under `-E` or `-I` the guest would also ignore the variable that says where its library is.
        let switches = pattern("^-[BEIOPSbqsu]+$");
        let ignoring = args.iter_mut().take_while(|arg| switches.is_match(arg));
        for arg in ignoring.filter(|arg| arg.contains(['E', 'I'])) {
            *arg = arg.replace('E', "B").replace('I', "Ps");
            env.retain(|name, _| !name.starts_with("PYTHON"));
        }
        Ok(Self { folder, file, env, args, is_named })
    }

    /// The script's path in the guest, if it is the program itself and so goes by the program's name.
    pub fn named(&self) -> Option<&str> {
        let script = self.args.iter().find(|arg| arg.starts_with(FOLDER));
        script.filter(|_| self.is_named).map(String::as_str)
    }

    /// The same command with the machine's paths, as JSON. `skip` arguments come before the case's.
    pub fn for_tracing(&self, skip: usize) -> Option<String> {
        let folder = self.folder.to_str()?;
        let real = |text: &String| text.replace(FOLDER, folder);
        let mut args = self.args.iter().skip_while(|arg| !arg.starts_with(FOLDER)).map(real);
        let (script, args) = (args.next()?, Vec::from_iter(args));
        let env = BTreeMap::from_iter(self.env.iter().map(|(name, value)| (name, real(value))));
        let start = serde_json::json!({"folder": folder, "script": script, "args": args, "skip": skip, "env": env});
        Some(start.to_string())
    }

    /// Whether its Python names the folder by its real path, as a build may have written.
    pub fn is_mentioned(&self) -> bool {
        let is_source = |file: &PathBuf| *file == self.file || has_extension(file, &["py"]);
        let mentions = |text: Vec<u8>| text.contains_str(self.folder.as_os_str().as_bytes());
        files_below(&self.folder).filter(is_source).flat_map(fs::read).any(mentions)
    }

    /// What the guest starts from: its variables under `usual`, an empty string, and its arguments,
    /// with any `link` in the place of the [named](Self::named) script.
    pub fn launch_file(&self, usual: &BTreeMap<String, String>, link: Option<&str>) -> Vec<u8> {
        let mut env = self.env.clone();
        env.extend(usual.clone());
        let linked =
            |arg: &String| link.filter(|_| self.named() == Some(arg)).unwrap_or(arg).into();
        let env = env.iter().map(|(name, value)| format!("{name}={value}"));
        let strings =
            env.chain([String::new(), INTERPRETER.into()]).chain(self.args.iter().map(linked));
        strings.flat_map(|string| string.into_bytes().into_iter().chain([0])).collect()
    }
}

fn is_python(command: &str) -> bool {
    pattern(r"(^|/)python(3[.\d]*)?$").is_match(command)
}

/// The Python or the shell that runs a script, with its options.
fn interpreter_of(script: &Path) -> Option<Vec<String>> {
    let head = read_start(script, 256).ok()?;
    let line =
        head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&head).lines().next().unwrap_or_default();
    let Some(line) = line.strip_prefix(b"#!") else {
        let usual = if has_extension(script, &["py"]) { "python3" } else { "sh" };
        return (!head.contains(&0)).then(|| vec![usual.into()]);
    };
    let words = line.to_str().ok()?.split_whitespace();
    let words = words.skip_while(|word| word.ends_with("/env") || *word == "-S");
    let words = Vec::from_iter(words.map(String::from));
    let is_known =
        |first: &String| is_python(first) || pattern(r"(^|/)(ba|da)?sh$").is_match(first);
    words.first().is_some_and(is_known).then_some(words)
}

/// An absolute path without `.` and `..`.
pub(super) fn tidy(path: &str) -> PathBuf {
    Path::new(path).components().fold(PathBuf::new(), |mut tidied, part| {
        match part {
            Component::ParentDir => drop(tidied.pop()),
            _ => tidied.push(part),
        }
        tidied
    })
}
