//! What a program's standard input and output are connected to. Standard error is always a pipe.

/// The kinds of a case's streams. Both are pipes by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Streams {
    pub stdin: Source,
    pub stdout: Sink,
}

/// Where standard input comes from. The program reads the same bytes from each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    #[default]
    Pipe,
    /// A read-only regular file, which has a size and can be sought in.
    File,
    /// A terminal with no echo, on which the input has been typed and then ended.
    Terminal,
}

/// Where standard output goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sink {
    #[default]
    Pipe,
    /// A terminal that passes bytes on unchanged.
    Terminal(TerminalSize),
    /// A pipe whose reader has gone, so a write raises `SIGPIPE` or fails with `EPIPE`.
    Closed,
    /// `/dev/full`, so a write fails with `ENOSPC`.
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TerminalSize {
    pub columns: u16,
    pub rows: u16,
}

impl Default for TerminalSize {
    fn default() -> Self {
        Self { columns: 80, rows: 24 }
    }
}

impl Sink {
    pub fn refuses_writes(self) -> bool {
        matches!(self, Self::Closed | Self::Full)
    }
}

impl Streams {
    /// The size that a terminal on either stream reports.
    pub fn terminal_size(&self) -> TerminalSize {
        match self.stdout {
            Sink::Terminal(size) => size,
            _ => TerminalSize::default(),
        }
    }
}
