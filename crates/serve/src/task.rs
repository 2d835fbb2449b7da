//! The folder that an agent starts from: instructions, docs, visible tests and the stand-in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::text::{circumstances, counted};
use mirrorfuzz_suite::{Error, Manifest, Result, Suite, World, store};

use super::Address;
use super::staging::{Staging, is_taken};
use super::stand_in::StandIn;

/// The socket that a stand-in asks unless it is told otherwise, inside the task folder.
pub const SOCKET: &str = "reference.sock";
/// The folder for the agent's submission, inside the task folder.
pub const WORK: &str = "work";
/// The file that tells the agent what to do.
pub(super) const INSTRUCTIONS: &str = "INSTRUCTIONS.md";

/// Variables that are set in every shell, to values that mean nothing to the reference.
const LOCAL_VARIABLES: [&str; 4] = ["HOME", "PATH", "PWD", "TMPDIR"];

/// How the agent reaches the reference.
#[derive(Clone, Debug)]
pub struct Connection {
    /// `mirrorfuzz-stand-in` or `mirrorfuzz`, where the agent has it.
    pub mirrorfuzz: PathBuf,
    /// The server. A relative socket lies in the task folder.
    pub server: Address,
}

/// Writes the task for `suite` into a new or empty folder, whole or not at all.
///
/// Without a `connection` it has no stand-in.
pub fn write(suite: &Suite, folder: &Path, connection: Option<&Connection>) -> Result<()> {
    let staging = Staging::begin(folder, || {
        if is_taken(folder) {
            return Err(Error::bad_input(format!(
                "{} exists and is not an empty folder; it may hold an agent's work, so choose a new path",
                folder.display()
            )));
        }
        Ok(())
    })?;
    fill(suite, &staging.staged, connection)?;
    staging.commit()
}

pub(super) fn write_executable(path: &Path, text: &str) -> Result<()> {
    store::write_file(path, text.as_bytes())?;
    store::set_mode(path, 0o755)
}

pub(super) fn fill(suite: &Suite, folder: &Path, connection: Option<&Connection>) -> Result<()> {
    // Nothing below sees more than this copy.
    let mut suite = suite.visible_only();
    let name = suite.manifest.world.name.clone();
    if name.is_empty() {
        return Err(Error::bad_input("the suite names no program; give --name"));
    }
    if name.contains('/') || name.contains(char::is_control) || RelPath::new(&name).is_err() {
        return Err(Error::bad_input(format!("`{name}` cannot be the name of an executable")));
    }
    let text = instructions(&suite, connection.is_some());
    store::write_file(&folder.join(INSTRUCTIONS), text.as_bytes())?;
    for (name, text) in std::mem::take(&mut suite.manifest.docs) {
        RelPath::new(&name)?;
        store::write_file(&folder.join("docs").join(name), text.as_bytes())?;
    }
    suite.save(&folder.join("tests"), false)?;
    if let Some(Connection { mirrorfuzz, server }) = connection {
        let text = StandIn::text(mirrorfuzz, server, &variables(&suite));
        write_executable(&folder.join("bin").join(name), &text)?;
    }
    store::create_folder(&folder.join(WORK))
}

/// The variables that the visible tests set, which are those known to matter.
fn variables(suite: &Suite) -> Vec<&str> {
    let cases = suite.visible().flat_map(|test| test.cases());
    let names = cases.flat_map(|case| case.env.keys()).flat_map(|name| str::from_utf8(name));
    let plain = |name: &&str| name.bytes().all(|byte| byte.is_ascii_graphic());
    let names = names.filter(plain).filter(|name| !LOCAL_VARIABLES.contains(name));
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

fn instructions(suite: &Suite, has_stand_in: bool) -> String {
    let name = &suite.manifest.world.name;
    let mut given = vec![format!(
        "- `tests/visible.jsonl` has {}, one JSON object a line, and none of the hidden ones. Each gives \
         `args`, `stdin`, `files` and `env`, and under `expect` what the original did. What is empty \
         is left out. A test with `steps` runs them in turn in one folder. Bytes that are not text are \
         written as `{{\"base64\": …}}`, and long ones as `{{\"gzip\": …}}`, which is the base64 of a gzip stream.",
        counted(suite.tests.len(), "test")
    )];
    if !suite.manifest.docs.is_empty() {
        given.push("- `docs/` has the original's documentation.".into());
    }
    let mut comparing = String::new();
    if has_stand_in {
        given.push(format!(
            "- `bin/{name}` runs the original on a server, with your arguments, your standard input \
             and the files that the arguments name. It reads its input to the end first, so give it \
             `</dev/null` if there is none. Exit code 125 means that the server did not run it, as when \
             a budget of queries is spent; 124 that the original hit a limit; and 134 that it crashed. \
             It is given only the variables that tests set, and those that you name in \
             `MIRRORFUZZ_ENV`. It sees your files' modes, and whether your streams are terminals. Set \
             `MIRRORFUZZ_CLOCK`, `MIRRORFUZZ_STDIN` or `MIRRORFUZZ_STDOUT` as a test would its `clock` and \
             `streams`. Queries are logged, and your program cannot make any."
        ));
        comparing = format!(
            "\nTo compare it with the original on cases of your own, write them to `cases.jsonl` as the \
             tests are written, without `expect`. This makes a few queries for each, and shows the differences:\n\n\
             ```sh\nmirrorfuzz import cases.jsonl --oracle bin/{name} --unconfined -o mine --force\n\
             mirrorfuzz score mine work\n```\n"
        );
    }
    format!(
        include_str!("instructions.md"),
        name = name,
        given = given.join("\n"),
        rules = rules(&suite.manifest, "`work/`"),
        comparing = comparing,
    )
}

/// What to hand in, in the folder that `work` names, and how it is judged.
pub(super) fn rules(manifest: &Manifest, work: &str) -> String {
    let (counted, limits) = (manifest.policy.counted(), manifest.world.limits);
    let parts = [
        (counted.stdout, "standard output, "),
        (counted.stderr, "standard error, "),
        (counted.files, "the files left behind, "),
    ];
    let parts: String = parts.into_iter().filter_map(|(counts, it)| counts.then_some(it)).collect();
    let env = manifest.world.env.iter().map(|(key, value)| format!("`{key}={value}`"));
    let scope = match toml::to_string(&manifest.scope).unwrap_or_default() {
        scope if scope.is_empty() => scope,
        scope => format!("\nThe tests stay within this scope:\n\n```toml\n{scope}```\n"),
    };
    format!(
        include_str!("rules.md"),
        work = work,
        parts = parts,
        policy = manifest.policy,
        env = env.collect::<Vec<_>>().join(", "),
        scope = scope,
        time = humantime::format_duration(limits.time()),
        fuel = limits.fuel,
        memory = limits.memory >> 20,
        output = limits.output >> 20,
        clock = circumstances::clock(manifest.world.clock),
        folder = World::FOLDER,
        user = World::USER,
        user_id = World::USER_ID,
        host = World::HOST_NAME,
        umask = World::UMASK,
    )
}
