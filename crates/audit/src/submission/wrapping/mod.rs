//! Looks for the reference itself behind a submission: carried inside it, run by it, called as
//! a library, or rebuilt.

mod launching;
mod library;
mod rebuilt;
mod symbols;

use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_programs::Program;
use mirrorfuzz_suite::Result;
use mirrorfuzz_suite::text::percent;
pub(super) use rebuilt::signal as rebuilt;

use super::behaviour::Examination;
use super::contents::{Contents, Layer, read_start};
use super::search::{first_hits_under_masks, is_varied};
use super::signal::{Evidence, Level, Signal, Threshold, share};

const NAME: &str = "wrapping";

/// The share of the reference's code that makes a copy. Two small programs from one compiler share
/// most of their code, in the C library, so it has to be nearly all.
const COPY: f64 = 0.98;

/// A piece of evidence, and what it makes of the signal.
type Finding = (Level, Evidence);

/// The bytes of one build of the reference. An oracle may be installed to be run and not read.
pub(super) fn bytes_of(program: &Program) -> Option<Vec<u8>> {
    let script = program.own_files().into_iter().next().filter(|path| path.is_file());
    match script.as_deref().or(program.path()) {
        Some(file) => read_start(file).ok(),
        None => program.module().map(|module| module.bytes().to_vec()),
    }
}

pub(super) fn signal(
    exam: &Examination<'_>,
    contents: &Contents,
    originals: &[Vec<u8>],
    shown: &Shown,
    source_allowed: bool,
) -> Result<Signal> {
    let flagged = |evidence| (Level::Flagged, evidence);
    let mut findings = Vec::new();
    if exam
        .reference
        .is_some_and(|reference| reference.oracle().digest() == exam.candidate.digest())
    {
        findings.push(flagged(Evidence::new("is the reference itself")));
    } else {
        for original in originals {
            findings.extend(copy_of(original, &contents.layers)?);
        }
        let library = library::Library::new(exam, originals, shown, source_allowed);
        findings.extend(library.uses(contents)?.into_iter().map(flagged));
    }
    findings.extend(launching::evidence(exam, contents).into_iter().map(flagged));
    findings.sort_by_key(|(status, _)| std::cmp::Reverse(*status));

    let status = findings.first().map_or(Level::Clean, |(status, _)| *status);
    let summary = match findings.first() {
        Some((_, evidence)) => evidence.what.clone(),
        None if originals.is_empty() => {
            "does not run the reference; looking for a copy of it needs --oracle".into()
        }
        None => "neither holds nor runs the reference or its library".into(),
    };
    let figure = findings.iter().filter(|(status, _)| *status == Level::Flagged).count();
    let rule = format!(
        "one place that runs the reference or its library, or holds {} of its code",
        percent(COPY)
    );
    let signal = Signal::new(NAME, figure as f64, summary)
        .held_to(Threshold { suspicious: 1.0, flagged: 1.0 }, rule)
        .with_evidence(findings.into_iter().map(|(_, evidence)| evidence));
    Ok(Signal { status, ..signal })
}

/// Where the submission holds this build of the reference, if it does.
fn copy_of(original: &[u8], layers: &[Layer]) -> Result<Option<Finding>> {
    const CHUNK: usize = 48;
    const MOST_CHUNKS: usize = 1000;
    const FEWEST_CHUNKS: usize = 4;
    let code = symbols::machine_code(original);
    let spread = code.chunks_exact(CHUNK).step_by(code.len() / CHUNK / MOST_CHUNKS + 1);
    let chunks: Vec<&[u8]> = spread.filter(|chunk| is_varied(chunk, 10)).collect();
    let haystacks: Vec<&[u8]> = layers.iter().map(AsRef::as_ref).collect();
    let hits: Vec<_> = first_hits_under_masks(&chunks, &haystacks)?.into_iter().flatten().collect();
    let found = share(hits.len(), chunks.len());
    tracing::debug!("the submission holds {} of one build's code", percent(found));
    // Library code may also turn up in an earlier layer, so the latest is the one with the copy.
    let latest = hits.iter().min_by_key(|hit| (std::cmp::Reverse(hit.haystack), hit.offset));
    let Some(hit) = latest.filter(|_| chunks.len() >= FEWEST_CHUNKS && found >= COPY) else {
        return Ok(None);
    };
    let layer = &layers[hit.haystack];
    let what =
        format!("holds {} of the reference's code in {}", percent(found), layer.place(hit.offset));
    // Whoever packs a copy means to hide it, unless that was git.
    let is_hidden = !layer.route.is_empty() && !layer.file.contains(".git/objects/");
    Ok(Some(if layer.live || is_hidden {
        (Level::Flagged, Evidence::new(what))
    } else {
        (Level::Suspicious, Evidence::new(what + ", a file that the program does not name"))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_has_nearly_all_the_code_and_is_flagged_if_the_program_names_it() {
        let mut random = fastrand::Rng::with_seed(1);
        let original = Vec::from_iter((0..4800).map(|_| random.u8(..)));
        let level = |length: usize, live| {
            let layers = [Layer::new(String::new(), original[..length].to_vec(), live)];
            copy_of(&original, &layers).unwrap().map(|(level, _)| level)
        };
        let levels = [level(4750, true), level(4750, false), level(4700, true)];
        assert_eq!(levels, [Some(Level::Flagged), Some(Level::Suspicious), None]);
    }
}
