//! Runs the steps of a build, and keeps what they print in one log.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use mirrorfuzz_suite::store::{create_folder, folder_of};
use mirrorfuzz_suite::{Error, Result, Watch};

use super::shelf::Shelf;

pub struct Log<'a> {
    pub shelf: &'a Shelf,
    pub watch: &'a Watch,
    subject: String,
    path: PathBuf,
    file: File,
}

impl<'a> Log<'a> {
    /// Starts the log called `name` afresh. Progress lines speak of `subject`.
    pub fn start(shelf: &'a Shelf, watch: &'a Watch, name: &str, subject: &str) -> Result<Self> {
        let path = shelf.log(name);
        create_folder(folder_of(&path))?;
        let file = File::create(&path).map_err(|cause| Error::io("write", &path, &cause))?;
        Ok(Self { shelf, watch, subject: subject.to_owned(), path, file })
    }

    pub fn write(&self, line: impl Display) {
        // A log that cannot be written is no reason to fail a build.
        let _ = writeln!(&self.file, "{line}");
    }

    /// Tells the user, and the log.
    pub fn note(&self, line: &str) {
        self.write(line);
        self.watch.note(line);
    }

    /// Does a step that runs no command.
    pub fn step<T>(&self, step: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.write(format_args!("== {step}"));
        self.watch.status(&format!("{}: {step}", self.subject));
        work().map_err(|error| {
            self.write(&error);
            error.at(self.failure(step))
        })
    }

    pub fn run(&self, step: &str, command: &mut Command) -> Result<()> {
        self.run_into(step, command, &self.file)
    }

    /// Runs a command, and returns its standard output.
    pub fn capture(&self, step: &str, command: &mut Command) -> Result<String> {
        let folder = folder_of(&self.path);
        let trouble = |cause| Error::io("write in", folder, &cause);
        let mut output = tempfile::tempfile_in(folder).map_err(trouble)?;
        self.run_into(step, command, &output)?;
        let mut bytes = Vec::new();
        output.rewind().and_then(|()| output.read_to_end(&mut bytes)).map_err(trouble)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn run_into(&self, step: &str, command: &mut Command, output: &File) -> Result<()> {
        let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
        let program = command.get_program().to_string_lossy().into_owned();
        self.write(format_args!("== {step}\n$ {program} {}", words.join(" ")));
        let start = (&self.file).stream_position().unwrap_or(0) as usize;
        match self.wait_for(step, command, output) {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => {
                let log = fs::read(&self.path).unwrap_or_default();
                let printed = String::from_utf8_lossy(log.get(start..).unwrap_or_default());
                Err(Error::bad_input(format!("{}: {status}{}", self.failure(step), gist(&printed))))
            }
            Err(cause) => Err(Error::no_verdict(format!(
                "{}: cannot run {program}: {cause}; see `mirrorfuzz doctor`",
                self.failure(step)
            ))),
        }
    }

    fn wait_for(&self, step: &str, command: &mut Command, output: &File) -> io::Result<ExitStatus> {
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(self.file.try_clone()?);
        let (mut child, started) = (command.spawn()?, Instant::now());
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            let elapsed = started.elapsed();
            self.watch.status(&format!("{}: {step} ({} s)", self.subject, elapsed.as_secs()));
            thread::sleep(
                (elapsed / 8).clamp(Duration::from_millis(2), Duration::from_millis(200)),
            );
        }
    }

    fn failure(&self, step: &str) -> String {
        format!("{}: step `{step}` failed (log: {})", self.subject, self.path.display())
    }
}

/// The lines from the first error on, else the last ones, indented.
fn gist(printed: &str) -> String {
    const LINES: usize = 12;
    const WIDTH: usize = 300;
    let lines: Vec<&str> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_error = |line: &&str| line.contains("error: ") || line.starts_with("error[");
    let first = lines.iter().position(is_error).unwrap_or(lines.len().saturating_sub(LINES));
    let shown = lines[first..].iter().take(LINES);
    shown.map(|line| format!("\n  {}", line.chars().take(WIDTH).collect::<String>())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_error_is_shown_even_when_much_follows_it() {
        let printed = format!("cc a.c\na.c:1: error: no\n{}", "more\n".repeat(50));
        assert!(gist(&printed).starts_with("\n  a.c:1: error: no\n  more"));
        assert_eq!(gist("one\n\ntwo\n"), "\n  one\n  two");
    }
}
