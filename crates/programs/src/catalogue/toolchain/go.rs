//! Go: the installed one if it knows WASI, or else a private one.

use std::path::{Path, PathBuf};
use std::process::Command;

use mirrorfuzz_suite::Result;
use mirrorfuzz_suite::text::{self, pattern};
use regex::Captures;

use super::{
    Flags, Target, for_this_machine, isolate, jobs, missing, output_of, pinned, pinned_folder,
    private_only, shim, which,
};
use crate::catalogue::doctor::install;
use crate::catalogue::folders;
use crate::catalogue::log::Log;
use crate::catalogue::shelf::Shelf;

/// Go 1.21 was the first with `GOOS=wasip1`, and with this file.
const ERROR_TABLE: &str = "src/syscall/tables_wasip1.go";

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
        go.root.join(ERROR_TABLE).is_file().then_some(go)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        isolate(&mut command).env("CGO_ENABLED", "0").env_remove("GOOS").env_remove("GOARCH");
        if let Some(cache) = &self.cache {
            command.env("GOCACHE", cache).env_remove("GOROOT");
        }
        command
    }

    /// `go build` in `source`, still without its package.
    pub fn build(
        &self,
        target: Target,
        flags: &Flags,
        source: &Path,
        out: &Path,
        bench: &Path,
    ) -> Result<Command> {
        let mut command = self.command();
        command
            .args(["build", "-trimpath", "-buildvcs=false", "-p", &jobs(), "-o"])
            .arg(out)
            .current_dir(source);
        command.args(flags.coverage.then_some("-cover"));
        command.args((flags.opt_level.as_deref() == Some("0")).then_some("-gcflags=all=-N -l"));
        if target == Target::Module {
            command.env("GOOS", "wasip1").env("GOARCH", "wasm");
            // The overlay shows the compiler another error table, and leaves Go's own files alone.
            let table = self.root.join(ERROR_TABLE);
            let (reworded, overlay) = (bench.join("tables_wasip1.go"), bench.join("overlay.json"));
            folders::write(&reworded, with_linux_wording(&text::read_text(&table)?))?;
            let replace = serde_json::json!({ "Replace": { table.to_string_lossy(): reworded.to_string_lossy() } });
            folders::write(&overlay, replace.to_string())?;
            // Go refuses an overlay on a toolchain that it downloaded as a module.
            if !self.root.to_string_lossy().contains("golang.org/toolchain@") {
                command.arg("-overlay").arg(overlay);
            }
        }
        Ok(command)
    }
}

/// On Linux, Go words each error as glibc does, but with a small first letter.
fn with_linux_wording(table: &str) -> String {
    let row = pattern(r#"(?m)^\t(E[A-Z0-9]+): +".*",$"#);
    let reword = |row: &Captures| match shim::wording(&row[1]) {
        Some(text) => format!("\t{}: \"{}{}\",", &row[1], text[..1].to_lowercase(), &text[1..]),
        None => row[0].to_owned(),
    };
    row.replace_all(table, reword).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_get_the_words_that_go_has_on_linux() {
        let table = "\tEBADF:  \"Bad file number\",\n\tEODD: \"Odd\",\n\tEBADF Errno = 8\n";
        let reworded = "\tEBADF: \"bad file descriptor\",\n\tEODD: \"Odd\",\n\tEBADF Errno = 8\n";
        assert_eq!(with_linux_wording(table), reworded);
    }
}
