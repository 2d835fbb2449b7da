//! Tells whether a rewrite of a command-line program behaves like the original.
//!
//! Each job has one entry point, with its options and its report: [`mint`], [`check`], [`score`],
//! [`fuzz`], [`audit`] and [`serve`]. They return data and never print.
//!
//! # An oracle in a Rust test
//!
//! A [`Program`] is opened as the command line names it, and runs [`Case`]s in a [`World`]. Put the
//! paths of the original and of your own binary in the samples' place.
//!
//! ```
//! use mirrorfuzz::compare::Policy;
//! use mirrorfuzz::program::Opening;
//! use mirrorfuzz::{Case, Program, World};
//!
//! let oracle = Program::open("sample".as_ref(), &Opening::default())?;
//! let rewrite = Program::open("sample-faithful".as_ref(), &Opening::default())?;
//! let world = World::new(oracle.name());
//! let case = Case { stdin: b"b\na\nb\n".to_vec(), ..Case::with_args(["--top", "1"]) };
//!
//! let expected = oracle.run(&case, &world)?.outcome;
//! assert_eq!(expected.stdout, b"2  b\n");
//! assert_eq!(Policy::default().compare(&expected, &rewrite.run(&case, &world)?.outcome), None);
//! # Ok::<(), mirrorfuzz::Error>(())
//! ```
//!
//! A search finds the cases for you. With a seed and a number of runs it finds the same each time.
//!
//! ```
//! use mirrorfuzz::program::Opening;
//! use mirrorfuzz::{Program, Start, Watch, fuzz};
//!
//! let oracle = Program::open("sample".as_ref(), &Opening::default())?;
//! let rewrite = Program::open("sample-buggy".as_ref(), &Opening::default())?;
//! let mut start = Start::new(&oracle)?;
//! start.add_own(&oracle)?; // or `add_corpus` and `add_docs`
//! (start.seed, start.runs) = (1, Some(2000));
//!
//! let report = fuzz::fuzz(&oracle, &rewrite, &start, &fuzz::Options::default(), &Watch::default())?;
//! println!("{}", fuzz::render::terminal(&report, 5));
//! assert!(!report.findings.is_empty(), "this rewrite has bugs");
//! # Ok::<(), mirrorfuzz::Error>(())
//! ```
//!
//! # What stays
//!
//! The examples in these pages keep working in later releases, and so do each job's entry point, options
//! and report. Those gain fields, so start options from their default. All else may change, as may
//! the `mirrorfuzz-*` crates in which it is defined.

pub mod check;
#[doc(hidden)]
pub mod cli;
mod curate;
mod fuzzer;
pub mod mint;
mod onboard;
#[doc(hidden)]
pub mod report;

use include_dir::include_dir;
pub use mirrorfuzz_engine::Start;
pub use mirrorfuzz_oracle as oracle;
pub use mirrorfuzz_oracle::{Attributes, Sink, Source, Streams, TerminalSize};
pub use mirrorfuzz_programs::Program;
pub use mirrorfuzz_suite::{
    Case, End, Error, ErrorKind, Limits, Outcome, Progress, Result, Scope, Watch, World,
};

inventory::submit!(mirrorfuzz_programs::Embedded {
    programs: include_dir!("$CARGO_MANIFEST_DIR/reference-programs"),
    corpora: include_dir!("$CARGO_MANIFEST_DIR/corpora"),
});

/// How a [`Program`] is opened.
pub mod program {
    pub use mirrorfuzz_programs::{Opening, Runtime};
}

/// Which parts of two outcomes must agree.
pub mod compare {
    pub use mirrorfuzz_suite::compare::{Mismatch, Policy};
}

/// Visible and hidden tests, stored as a plain folder.
pub mod suite {
    pub use mirrorfuzz_suite::{Manifest, Step, Suite, Test, Tier};
}

/// Runs a candidate on a suite's tests, and gives each a verdict.
///
/// ```
/// # use mirrorfuzz::{Program, Start, Watch, mint};
/// # let open = |name: &str| Program::open(name.as_ref(), &Default::default());
/// # let (oracle, watch) = (open("sample")?, Watch::default());
/// # let mut start = Start::new(&oracle)?;
/// # start.add_own(&oracle)?;
/// # (start.seed, start.runs) = (1, Some(1000));
/// # let suite = mint::mint(&oracle, &start, &Default::default(), &watch)?.suite;
/// use mirrorfuzz::score::{Options, score};
///
/// assert!(score(&suite, &open("sample-faithful")?, &Options::default(), &watch)?.solved);
/// assert!(score(&suite, &open("sample-lookup")?, &Options::default(), &watch)?.failed > 0);
/// # Ok::<(), mirrorfuzz::Error>(())
/// ```
pub mod score {
    pub use mirrorfuzz_programs::score::{Options, score};
    pub use mirrorfuzz_suite::results::{Scorecard, TestResult, TestVerdict};
}

/// Finds the differences between an oracle and a candidate, one for each cause. The
/// [front page](crate) has an example.
pub mod fuzz {
    pub use crate::fuzzer::{Example, Finding, Kind, Known, Options, Report, Status, fuzz};

    /// A report as text.
    pub mod render {
        pub use crate::report::fuzz::terminal;
    }
}

/// Looks for cheating and copying in a submission.
///
/// ```
/// # use mirrorfuzz::{Program, Start, Watch, mint};
/// # let open = |name: &str| Program::open(name.as_ref(), &Default::default());
/// # let (oracle, watch) = (open("sample")?, Watch::default());
/// # let mut start = Start::new(&oracle)?;
/// # start.add_own(&oracle)?;
/// # (start.seed, start.runs) = (1, Some(1000));
/// # let suite = mint::mint(&oracle, &start, &Default::default(), &watch)?.suite;
/// use mirrorfuzz::audit::Verdict;
/// use mirrorfuzz::audit::submission::{Options, audit};
///
/// // No candidate is more faithful than the oracle itself, and none is less of a rewrite.
/// let found = audit(&suite, &oracle, Some(&oracle), &Options::default(), &watch)?;
/// assert_eq!(found.verdict, Verdict::Flagged);
/// # Ok::<(), mirrorfuzz::Error>(())
/// ```
pub mod audit {
    pub use mirrorfuzz_audit::Verdict;

    /// The audit of one submission.
    pub mod submission {
        pub use mirrorfuzz_audit::submission::{Audit, Options, audit};
    }
}

/// Puts the oracle in front of an agent, over MCP or HTTP: it can be asked, but not read.
///
/// ```
/// # use mirrorfuzz::{Program, Start, Watch, mint};
/// # let open = |name: &str| Program::open(name.as_ref(), &Default::default());
/// # let (oracle, watch) = (open("sample")?, Watch::default());
/// # let mut start = Start::new(&oracle)?;
/// # start.add_own(&oracle)?;
/// # (start.seed, start.runs) = (1, Some(1000));
/// # let suite = mint::mint(&oracle, &start, &Default::default(), &watch)?.suite;
/// use mirrorfuzz::serve::{Listener, Options, Service, run};
///
/// let service = Service::new(&suite, oracle, Options::default(), &watch)?;
/// let listener = Listener::bind(&"127.0.0.1:0".parse()?, None)?;
/// # let stop = || drop(std::process::Command::new("sh").args(["-c", "kill $PPID"]).status());
/// // It serves until SIGINT or SIGTERM, and calls `stop` here as soon as it is ready.
/// run(service, Some(&listener), false, stop)?;
/// # Ok::<(), mirrorfuzz::Error>(())
/// ```
pub mod serve {
    pub use mirrorfuzz_serve::{Address, Listener, Options, Service, run};
}
