//! Go: the installed one if it knows WASI, or else a private one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use mirrorfuzz_suite::text::pattern;
use mirrorfuzz_suite::{Error, Result};
use regex::Captures;

use super::shim::{ERRORS, LinuxError, Part};
use super::{
    Flags, Target, for_this_machine, isolate, jobs, library, missing, note_plain, output_of,
    pinned, pinned_folder, private_only, probes, which,
};
use crate::catalogue::doctor::install;
use crate::catalogue::folders;
use crate::catalogue::log::Log;
use crate::catalogue::shelf::Shelf;

/// Go 1.21 was the first with `GOOS=wasip1`, and with this file.
const ERROR_TABLE: &str = "syscall/tables_wasip1.go";

pub struct Go {
    pub program: PathBuf,
    pub version: String,
    root: PathBuf,
    /// Where a private Go keeps compiled packages.
    cache: Option<PathBuf>,
}

impl Go {
    pub fn find(shelf: Option<&Shelf>) -> Option<Self> {
        let installed = which("go").into_iter().chain(["/usr/local/go/bin/go".into()]);
        installed.filter(|_| !private_only()).find_map(|go| Self::at(go, None)).or_else(|| {
            let go = shelf?.toolchain(&Self::private_folder()?).join("bin/go");
            Self::at(go, Some(shelf?.work().join("go")))
        })
    }

    /// The name of the private Go's folder, if one is pinned for this machine.
    pub fn private_folder() -> Option<String> {
        pinned_folder(&for_this_machine("go"))
    }

    pub fn set_up(log: &Log) -> Result<Self> {
        if let Some(go) = Self::find(Some(log.shelf)) {
            return Ok(go);
        }
        pinned(&for_this_machine("go"), log)?;
        Self::find(Some(log.shelf)).ok_or_else(|| missing("Go 1.21 or later", &install("go")))
    }

    fn at(program: PathBuf, cache: Option<PathBuf>) -> Option<Self> {
        let mut go = Self { program, version: String::new(), root: PathBuf::new(), cache };
        let about = output_of(go.command().args(["env", "GOVERSION", "GOROOT"]).current_dir("/"))?;
        let (version, root) = about.split_once('\n')?;
        (go.version, go.root) = (version.to_owned(), root.into());
        go.root.join("src").join(ERROR_TABLE).is_file().then_some(go)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        isolate(&mut command).env("CGO_ENABLED", "0").env_remove("GOOS").env_remove("GOARCH");
        if let Some(cache) = &self.cache {
            command.env("GOCACHE", cache).env_remove("GOROOT");
        }
        command
    }

    /// Copies a module's dependencies into it, for a build with no network. That runs none of their code.
    pub fn vendor(&self, source: &Path, log: &Log) -> Result<()> {
        let mut go = self.command();
        go.arg("-C").arg(source).args(["mod", "vendor"]).env("GOTOOLCHAIN", "local");
        log.run("fetch the dependencies", go.current_dir("/"))
    }

    /// `go build` in `source`, still without its package.
    pub fn build(
        &self,
        target: Target,
        flags: &Flags,
        source: &Path,
        out: &Path,
        bench: &Path,
        log: &Log,
    ) -> Result<Command> {
        log.lend(&self.root);
        let mut command = self.command();
        command
            .args(["build", "-trimpath", "-buildvcs=false", "-p", &jobs(), "-o"])
            .arg(out)
            .current_dir(source);
        command.args(flags.coverage.then_some("-cover"));
        command.args((flags.opt_level.as_deref() == Some("0")).then_some("-gcflags=all=-N -l"));
        if flags.probes {
            let runtime = [("syscall/probes.go".into(), probes::go_runtime()?.into())];
            command
                .arg("-overlay")
                .arg(self.write_overlay(runtime.into(), bench)?)
                .args(probes::FOR_GO);
        }
        if target == Target::Module {
            command.env("GOOS", "wasip1").env("GOARCH", "wasm");
            match self.overlay(bench)? {
                Some(overlay) => {
                    command.arg("-overlay").arg(overlay).args(package_edits(bench)?);
                }
                None => note_plain(log, &format!("the shim cannot change this {}", self.version)),
            }
        }
        Ok(command)
    }

    /// Writes what shows the compiler the shim's edits, and leaves Go's own files alone.
    fn overlay(&self, bench: &Path) -> Result<Option<PathBuf>> {
        let library = self.root.join("src");
        let [edits, warm] = ["edits.toml", "warm.toml"].map(|name| Part::Go.text(name));
        let mut warmed = library::edited(&[&*edits, &warm].join("\n"), &library);
        if let Some(files) = &mut warmed {
            let text = Part::Go.text("warm.go").replace("LIBRARY_FOLDERS", &top_folders(&library)?);
            files.insert("runtime/warm_wasip1.go".into(), text);
        }
        let edited = warmed.or_else(|| library::edited(&edits, &library));
        // Go refuses an overlay on a toolchain that it downloaded as a module.
        let is_download = self.root.to_string_lossy().contains("golang.org/toolchain@");
        let Some(mut files) = edited.filter(|_| !is_download) else { return Ok(None) };
        files.entry(ERROR_TABLE.into()).and_modify(|table| *table = with_linux_errors(table));
        files.insert("syscall/host_wasip1.go".into(), Part::Go.text("syscall.go"));
        self.write_overlay(files, bench).map(Some)
    }

    /// `files` are by their paths in the standard library.
    fn write_overlay(&self, files: BTreeMap<PathBuf, String>, bench: &Path) -> Result<PathBuf> {
        let (library, mut replaced) = (self.root.join("src"), BTreeMap::new());
        for (file, text) in files {
            let ours = bench.join("overlay").join(&file);
            folders::write(&ours, text)?;
            replaced.insert(library.join(file).display().to_string(), ours.display().to_string());
        }
        let overlay = bench.join("overlay.json");
        folders::write(&overlay, serde_json::json!({ "Replace": replaced }).to_string())?;
        Ok(overlay)
    }
}

/// The first parts of the standard library's import paths, in order, with spaces between.
fn top_folders(library: &Path) -> Result<String> {
    let entries = library.read_dir().map_err(|cause| Error::io("read", library, &cause))?;
    let folders = entries.flatten().filter(|entry| entry.path().is_dir());
    let mut names = Vec::from_iter(folders.flat_map(|entry| entry.file_name().into_string()));
    names.retain(|name| name != "cmd");
    names.sort();
    Ok(names.join(" "))
}

/// The flags that put the shim's `tool.sh` in front of the compiler.
fn package_edits(bench: &Path) -> Result<Vec<String>> {
    let folder = bench.join("shim");
    folders::write_all(&folder, &Part::Go.files())?;
    let mut flags = vec![format!("-toolexec=sh \"{}\"", folder.join("tool.sh").display())];
    // Go's cache knows nothing of the edits. A flag that changes nothing keeps their results apart.
    let apart = |package| format!("-gcflags={package}=-D=shim{}", Part::Go.digest());
    flags.extend(["github.com/mattn/go-isatty", "golang.org/x/term"].map(apart));
    Ok(flags)
}

/// Gives each error its number on Linux, where Go words it as glibc does, but with a small first letter.
fn with_linux_errors(table: &str) -> String {
    let row = pattern(r#"(?m)^\t(E[A-Z0-9]+)(?:(: +".*",)| +Errno = \d+)$"#);
    let rewrite = |row: &Captures| match ERRORS.iter().find(|error| error.name == &row[1]) {
        Some(LinuxError { name, words, .. }) if row.get(2).is_some() => {
            format!("\t{name}: \"{}{}\",", words[..1].to_lowercase(), &words[1..])
        }
        Some(LinuxError { name, number, .. }) => format!("\t{name} Errno = {number}"),
        None => row[0].to_owned(),
    };
    row.replace_all(table, rewrite).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_get_the_numbers_and_words_that_go_has_on_linux() {
        let table = "\tEBADF:  \"Bad file number\",\n\tEODD: \"Odd\",\n\tEBADF  Errno = 8\n";
        let linuxs = "\tEBADF: \"bad file descriptor\",\n\tEODD: \"Odd\",\n\tEBADF Errno = 9\n";
        assert_eq!(with_linux_errors(table), linuxs);
    }
}
