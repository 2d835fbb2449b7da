//! `audit corpus`, and the flags and the ending that `audit target` shares with it.

use std::path::PathBuf;

use mirrorfuzz_audit::Subject;
use mirrorfuzz_audit::corpus::Scanner;
use mirrorfuzz_audit::target::Contamination;
use mirrorfuzz_suite::Suite;
use mirrorfuzz_suite::store::Readers;

use super::output::ResultFlags;
use super::{Exit, Ui};
use crate::{Error, Result, report};

/// Look for a target's source, hidden tests and canary in a local corpus
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("sought").args(["source", "suite", "canary"]).required(true).multiple(true),
    after_help = "Example:\n  mirrorfuzz audit corpus shards/ extra.jsonl.zst --source jq-1.7.1 --suite jq-suite"
)]
pub struct Args {
    /// Folders and files of text or JSONL: plain, gzip, zstd, xz, bzip2, tar or zip; - is standard input
    #[arg(required = true, value_name = "CORPUS")]
    corpus: Vec<PathBuf>,
    /// The target's source tree
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    excluded: Excluded,
    #[command(flatten)]
    sought: Sought,
    #[command(flatten)]
    output: Output,
}

/// What is left out of a source tree.
#[derive(clap::Args)]
#[group(skip)]
pub struct Excluded {
    /// Leave out this file or folder of a source tree, such as a bundled library
    #[arg(long, value_name = "PATH", requires = "source")]
    exclude: Vec<PathBuf>,
}

/// What a scan looks for, besides the source.
#[derive(clap::Args)]
#[group(skip)]
pub struct Sought {
    /// Look for this suite's hidden tests and canary in the corpus
    #[arg(long, value_name = "SUITE", requires = "corpus")]
    suite: Option<PathBuf>,
    /// Look for this canary string too
    #[arg(long, value_name = "TEXT", requires = "corpus")]
    canary: Vec<String>,
}

/// How the result is named and kept.
#[derive(clap::Args)]
#[group(skip)]
pub struct Output {
    /// The program's name [default: from the suite, the package manifest or the folder]
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    pub result: ResultFlags,
}

pub fn run(args: Args, ui: &Ui) -> Result<Exit> {
    args.output.result.check()?;
    let mut source = args.source.as_deref().map(Subject::at).transpose()?;
    args.excluded.apply(source.iter_mut().collect())?;
    let (scanner, suite_name) = args.sought.open(source.as_ref())?;
    let name = args.output.name.clone().or(suite_name).or(source.map(|source| source.name));
    ui.wind_up_on_interrupt();
    let scan = scanner.scan(&args.corpus, &ui.watch)?;
    let name = name.unwrap_or_else(|| "canary".to_owned());
    args.output.finish(&Contamination::new(name, None, Some(scan)), ui)
}

impl Excluded {
    /// A path that no tree has is refused, since a typing error would change the figures unseen.
    pub fn apply(&self, subjects: Vec<&mut Subject>) -> Result<()> {
        for path in &self.exclude {
            if path.is_absolute() || !subjects.iter().any(|it| it.folder.join(path).exists()) {
                let cause = "there is no such path below the root of a source tree";
                return Err(Error::bad_input(format!("--exclude {}: {cause}", path.display())));
            }
        }
        for subject in subjects {
            subject.exclude.clone_from(&self.exclude);
        }
        Ok(())
    }
}

impl Sought {
    /// The scanner, and the program's name if a suite gives one.
    pub fn open(&self, source: Option<&Subject>) -> Result<(Scanner, Option<String>)> {
        let suite = self.suite.as_deref().map(Suite::open).transpose()?;
        let scanner = Scanner::new(source, suite.as_ref(), &self.canary)?;
        Ok((scanner, suite.map(|suite| suite.manifest.world.name).filter(|name| !name.is_empty())))
    }
}

impl Output {
    pub fn finish(&self, found: &Contamination, ui: &Ui) -> Result<Exit> {
        self.result.deliver(
            found,
            || report::contamination::document(found),
            Readers::Anyone,
            ui,
        )?;
        Ok(found.verdict.into())
    }
}
