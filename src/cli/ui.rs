//! The terminal: results on standard output, progress and errors on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use mirrorfuzz_suite::text::printable;
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::output::to_json;
use super::streams::note;
use crate::{Error, Progress, Result, Watch};

/// What a command says things through.
pub struct Ui {
    /// Whether the result is wanted as JSON.
    pub json: bool,
    /// What the library reports its progress to.
    pub watch: Watch,
    line: Arc<ProgressLine>,
    output_lost: AtomicBool,
}

impl Ui {
    pub fn new(json: bool, quiet: bool) -> Self {
        let line = Arc::new(ProgressLine::new(quiet));
        let listener = Arc::clone(&line);
        let watch = Watch::new(move |progress| listener.show(progress));
        Self { json, watch, line, output_lost: AtomicBool::new(false) }
    }

    /// Prints a result and a newline. Styles are dropped off a terminal and under `NO_COLOR`.
    pub fn print(&self, text: impl Display) {
        self.line.clear();
        let text = format!("{text}\n");
        self.check(anstream::stdout().lock().write_all(text.as_bytes()));
    }

    /// Prints text that the JSON of a result stands in for.
    pub fn say(&self, text: impl Display) {
        if !self.json {
            self.print(text);
        }
    }

    /// Prints a result as JSON if that is wanted, and else its `text`, such as a document.
    pub fn result<T: Display>(
        &self,
        value: &impl Serialize,
        text: impl FnOnce() -> T,
    ) -> Result<()> {
        if !self.json {
            self.print(text());
        }
        self.print_json(value)
    }

    /// Prints a result as JSON, if that is wanted.
    pub fn print_json(&self, value: &impl Serialize) -> Result<()> {
        if self.json {
            let text = to_json(value)?;
            self.line.clear();
            self.check(writeln!(io::stdout().lock(), "{text}"));
        }
        Ok(())
    }

    /// Prints a warning.
    pub fn warn(&self, message: impl Display) {
        self.line.note(&format!("warning: {message}"));
    }

    pub fn warn_each(&self, messages: &[String]) {
        messages.iter().for_each(|message| self.warn(message));
    }

    /// Prints why the command failed.
    pub fn error(&self, error: &Error) {
        self.line.note(&format!("error: {error}"));
    }

    /// From here on, a first Ctrl-C asks the work to wind up, and a second ends the process.
    pub fn wind_up_on_interrupt(&self) {
        // Where a handler cannot be set, the signal still ends the process. A second SIGTERM does
        // not, since `timeout` sends two.
        let _ = signal_hook::flag::register_conditional_default(SIGINT, self.watch.stop_flag());
        for signal in [SIGINT, SIGTERM] {
            let _ = signal_hook::flag::register(signal, self.watch.stop_flag());
        }
    }

    /// Clears the progress line, and says whether every result reached its reader.
    pub fn finish(&self) -> bool {
        self.line.clear();
        !self.output_lost.load(Ordering::Relaxed)
    }

    /// A closed pipe means that the reader has seen enough. Any other failure loses a result.
    fn check(&self, written: io::Result<()>) {
        if let Err(cause) = written
            && cause.kind() != io::ErrorKind::BrokenPipe
            && !self.output_lost.swap(true, Ordering::Relaxed)
        {
            self.error(&Error::no_verdict(format!("cannot write to standard output: {cause}")));
        }
    }
}

/// Sends our own crates' `tracing` events to standard error. Those of libraries may hold a key or a token.
pub fn log_reasons() {
    let ours = Targets::new().with_target("mirrorfuzz", tracing::Level::DEBUG);
    let lines =
        tracing_subscriber::fmt::layer().without_time().with_level(false).with_writer(io::stderr);
    tracing_subscriber::registry().with(lines).with(ours).init();
}

/// One line that is redrawn on a terminal, and repeated now and then in a log.
struct ProgressLine {
    quiet: bool,
    terminal: bool,
    state: Mutex<LineState>,
}

struct LineState {
    shown: Instant,
    spinner: Option<ProgressBar>,
}

impl ProgressLine {
    fn new(quiet: bool) -> Self {
        let state = Mutex::new(LineState { shown: Instant::now(), spinner: None });
        Self { quiet, terminal: io::stderr().is_terminal(), state }
    }

    fn show(&self, progress: Progress<'_>) {
        match progress {
            Progress::Note(text) => self.note(text),
            Progress::Status(text) => self.redraw(|| text.to_owned()),
            Progress::Step { phase, total: 0, .. } => self.redraw(|| phase.to_owned()),
            Progress::Step { phase, done, total } => {
                self.redraw(|| format!("{phase}: {done} of {total}"))
            }
            _ => {}
        }
    }

    fn redraw(&self, text: impl FnOnce() -> String) {
        // Workers never wait for the terminal.
        let Ok(mut state) = self.state.try_lock() else { return };
        let pause = if self.terminal { Duration::from_millis(50) } else { Duration::from_secs(5) };
        let starting = self.terminal && state.spinner.is_none();
        if self.quiet || (!starting && state.shown.elapsed() < pause) {
            return;
        }
        state.shown = Instant::now();
        let text = printable(text().as_bytes());
        if self.terminal {
            state.spinner.get_or_insert_with(spinner).set_message(text);
        } else {
            let _ = writeln!(io::stderr(), "{text}");
        }
    }

    fn note(&self, text: &str) {
        self.clear();
        note(text);
    }

    fn clear(&self) {
        if let Some(spinner) = self.state.lock().ok().and_then(|mut state| state.spinner.take()) {
            spinner.finish_and_clear();
        }
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}
