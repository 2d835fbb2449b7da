//! Runs the commands of a package that nobody has read: with no network, and writing only to their bench.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use mirrorfuzz_oracle::native::{self, Policy};
use mirrorfuzz_suite::{Error, Limits, Outcome, Result, input, store};
use walkdir::WalkDir;

use super::folders;
use super::log::Log;
use super::source::Source;
use super::toolchain::c::quote;

/// Processor time, of which a parallel build uses many times what the clock shows.
pub const BUILD_TIME: Duration = Duration::from_secs(60 * 60);

/// Runs `command` in its folder, which lies in `bench`. It gets the variables that were set on it, and
/// none of the user's. It may read the system and `tools`, and use `time` of the processors.
pub fn run(
    command: &Command,
    joins_streams: bool,
    bench: &Path,
    tools: &[PathBuf],
    time: Duration,
) -> Result<Outcome> {
    let script = bench.join("confined.sh");
    folders::write_script(
        &script,
        &(as_script(command, bench) + if joins_streams { " 2>&1" } else { "" }),
    )?;
    let mut policy = Policy::default();
    policy.allow = tools.iter().filter(|path| path.exists()).cloned().collect();
    let run = native::build(bench, &script, &policy, &limits(time));
    drop_outward_links(bench)?;
    Ok(run?.outcome)
}

fn as_script(command: &Command, bench: &Path) -> String {
    let mut script = format!("cd {} || exit\n", quote(command.get_current_dir().unwrap_or(bench)));
    for (name, value) in command.get_envs().filter_map(|(name, value)| Some((name, value?))) {
        let value = if name == "PATH" {
            // Confinement knows which of the user's folders are readable, and has put those on the path.
            let own = env::split_paths(value).filter(|folder| folder.starts_with(bench));
            own.map(|folder| quote(folder) + ":").collect::<String>() + "\"$PATH\""
        } else {
            quote(value)
        };
        script += &format!("export {}={value}\n", name.display());
    }
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(quote);
    script + "exec " + &Vec::from_iter(words).join(" ")
}

/// What any build may use.
pub fn limits(time: Duration) -> Limits {
    let mut limits = Limits::default();
    limits.time_ms = time.as_millis().try_into().unwrap_or(u64::MAX);
    limits.memory = 8 << 30;
    limits.file_bytes = 16 << 30;
    limits.files = 1_000_000;
    limits
}

/// Unpacks sources into one tree, so that none can write through another's link.
pub fn unpack(sources: &[Source], root: &Path, log: &Log) -> Result<()> {
    store::create_folder(root)?;
    sources
        .iter()
        .try_for_each(|source| source.unpack(root, log).and_then(|()| drop_outward_links(root)))
}

/// Removes each link that does not lead to something in `folder`. We read and write there with the
/// user's rights, and such a link would lend them to the package.
pub fn drop_outward_links(folder: &Path) -> Result<()> {
    let real = input::real_path(folder)?;
    for entry in WalkDir::new(folder) {
        let entry = entry.map_err(|cause| input::walk_error(folder, cause))?;
        let path = entry.path();
        if entry.path_is_symlink() && !path.canonicalize().is_ok_and(|it| it.starts_with(&real)) {
            store::remove(path).map_err(|cause| Error::io("remove", path, &cause))?;
        }
    }
    Ok(())
}
