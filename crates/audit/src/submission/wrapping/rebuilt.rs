//! Tells whether a binary was compiled from the reference's own source, by what a compiler keeps of
//! it: the names of functions, and the format strings of C.
//!
//! It needs ten private names of several words. The oracle alone may have too few, as pulldown-cmark
//! does, and the reference's source then supplies more. A small C program with one-word names, or
//! a stripped Rust one, shows only in its source.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_engine::shown::Shown;
use mirrorfuzz_suite::Result;
use mirrorfuzz_suite::text::words::lists;
use mirrorfuzz_suite::text::{one_line, percent};

use super::super::contents::{Contents, Layer};
use super::super::copying::{ReferenceSource, private_name};
use super::super::search::first_hits;
use super::super::signal::{Evidence, Signal, Threshold, share};
use super::symbols::function_names;

const NAME: &str = "rebuilt";

/// The shares of the private names and of the format strings that make a rebuild. An honest rewrite
/// has many of the strings, such as `cannot open %s`, since it has to print the same messages.
const NAMES: f64 = 0.6;
const STRINGS: f64 = 0.85;

const FEWEST_NAMES: usize = 10;
const FEWEST_STRINGS: usize = 25;

/// How the private names of a submission's functions compare with the reference's.
struct Names {
    /// How many the reference has.
    known: usize,
    shared: Vec<String>,
    figure: f64,
}

pub(in super::super) fn signal(
    contents: &Contents,
    originals: &[Vec<u8>],
    reference: Option<&ReferenceSource>,
    shown: &Shown,
) -> Result<Signal> {
    let is_binary = |layer: &&Layer| layer.bytes.contains(&0);
    let binaries: Vec<&Layer> = contents.live_layers().into_iter().filter(is_binary).collect();
    let is_program = |layer: &&Layer| {
        layer.route.is_empty()
            || [b"\0asm", b"\x7fELF"].iter().any(|it| layer.bytes.starts_with(*it))
    };
    if originals.is_empty() && reference.is_none() {
        return Ok(Signal::not_run(NAME, "it needs --oracle or --reference-source"));
    } else if !binaries.iter().any(is_program) {
        return Ok(Signal::not_run(NAME, "the submission holds no compiled program"));
    }

    let Names { known, shared, figure: by_names } =
        Names::compare(&binaries, originals, reference, shown);
    let strings: BTreeSet<&[u8]> =
        originals.iter().take(1).flat_map(|file| format_strings(file)).collect();
    let strings: Vec<&[u8]> = strings.into_iter().collect();
    if known < FEWEST_NAMES && strings.len() < FEWEST_STRINGS {
        let advice = if reference.is_none() { "; --reference-source may show more" } else { "" };
        let why = format!("the reference has too few private names and format strings{advice}");
        return Ok(Signal::not_run(NAME, &why));
    }
    let hits = first_hits(&strings, &binaries)?;
    let kept: Vec<&[u8]> =
        strings.iter().zip(hits).filter_map(|(string, hit)| hit.and(Some(*string))).collect();
    let by_strings = kept.len() >= FEWEST_STRINGS && share(kept.len(), strings.len()) >= STRINGS;

    let mut evidence = Vec::new();
    if !shared.is_empty() {
        let some = shared[..shared.len().min(12)].join(", ");
        evidence.push(Evidence::new(format!("has functions called {some}")));
    }
    if by_strings {
        let lines = Vec::from_iter(kept.iter().map(|string| one_line(&string[..string.len() - 1])));
        let what = "has the reference's format strings, byte for byte";
        evidence.push(Evidence::new(what).showing("both", lines.join("\n")));
    }
    let summary = format!(
        "shares {} of the reference's {known} private function names, and {} of its {} format strings",
        shared.len(),
        kept.len(),
        strings.len()
    );
    let rule = format!(
        "{} of the private function names and at least {FEWEST_NAMES}, or {} of the format strings and at least {FEWEST_STRINGS}",
        percent(NAMES),
        percent(STRINGS)
    );
    let (figure, threshold) =
        if by_strings { (share(kept.len(), strings.len()), STRINGS) } else { (by_names, NAMES) };
    let threshold = Threshold { suspicious: threshold, flagged: threshold };
    Ok(Signal::new(NAME, figure, summary).held_to(threshold, rule).with_evidence(evidence))
}

impl Names {
    fn compare(
        binaries: &[&Layer],
        originals: &[Vec<u8>],
        reference: Option<&ReferenceSource>,
        shown: &Shown,
    ) -> Self {
        let private = |names: Vec<String>| -> BTreeMap<String, String> {
            let keyed =
                |name: String| Some((private_name(name.rsplit([':', '.']).next()?, shown)?, name));
            names.into_iter().filter_map(keyed).collect()
        };
        // What a linker adds is in every program, but only the reference's own names are held against it.
        let all = private(binaries.iter().flat_map(|layer| function_names(&layer.bytes)).collect());
        let own = private(binaries.iter().flat_map(|layer| own_names(&layer.bytes)).collect());
        let theirs = match reference {
            Some(reference) => private(reference.function_names()),
            None => private(originals.iter().flat_map(|file| own_names(file)).collect()),
        };
        let known = theirs.len();
        let shared = theirs.into_iter().filter(|(key, _)| all.contains_key(key));
        let shared: Vec<String> = shared.map(|(_, name)| name).collect();
        // Either build may have inlined functions away, so the one with fewer sets the measure. A few
        // names say little, whatever share they are.
        let least = (FEWEST_NAMES as f64 / NAMES) as usize;
        let figure = share(shared.len(), known.min(own.len()).max(shared.len()).max(least));
        Self { known, shared, figure }
    }
}

/// The functions that a program's author wrote, as far as its symbols tell.
fn own_names(file: &[u8]) -> Vec<String> {
    let names = function_names(file);
    // In Rust and Go the path of `main` says which crate or package is the program's.
    let is_main = |name: &&String| name.ends_with("::main") || *name == "main.main";
    if let Some(home) =
        names.iter().find(is_main).and_then(|main| main.strip_suffix("main")).map(str::to_owned)
    {
        return names.into_iter().filter(|name| name.starts_with(&home)).collect();
    }
    // A linker puts the program's own objects before the libraries. The C library's hidden
    // functions start with an underscore, and the first of them after `main`, or `malloc`, marks the border.
    let is_main = |name: &String| lists("main __main_argc_argv __original_main", name);
    let Some(main) = names.iter().position(is_main) else { return Vec::new() };
    let is_border = |name: &String| {
        name == "malloc" || name.starts_with("__") && !name.starts_with("__do_global")
    };
    let end =
        names[main + 1..].iter().position(is_border).map_or(names.len(), |after| main + 1 + after);
    let is_start_up = |name: &String| {
        name.starts_with('_') || name.contains("_tm_clones") || name == "frame_dummy"
    };
    names.into_iter().take(end).filter(|name| !is_start_up(name) && !name.contains(':')).collect()
}

/// The strings of a C program that have a directive of `printf` in them, each with its NUL.
fn format_strings(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    file.split_inclusive(|&byte| byte == 0).filter(|string| {
        let text = &string[..string.len() - 1];
        let is_directive = |pair: &[u8]| pair[0] == b'%' && b"sduclz.".contains(&pair[1]);
        text.len() >= 12
            && text.windows(2).any(is_directive)
            && text.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
            && text.contains(&b' ')
    })
}
