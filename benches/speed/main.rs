//! How fast cases run, beside every other way of running them.
//!
//! `cargo bench --bench speed [-- PART… PROGRAM…]`, after `mirrorfuzz build` of the programs and of
//! their twins. The parts are `scoring`, `command`, `python` and `search`; all run by default. `scoring` uses
//! `bwrap` and `search` uses AFL++; a figure whose tool is missing is shown as not run.

mod cases;
mod command;
mod floor;
mod python;
mod rivals;
mod scoring;
mod search;
mod subject;

const PARTS: [&str; 4] = ["scoring", "command", "python", "search"];
const PROGRAMS: [&str; 6] = ["numfmt", "cal", "sed", "hexyl", "gron", "jq"];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let is_known = |word: &str| PARTS.contains(&word) || PROGRAMS.contains(&word);
    if let Some(word) = words.iter().find(|word| !is_known(word)) {
        subject::give_up(format!("`{word}` is none of {PARTS:?} and {PROGRAMS:?}"));
    }
    let chosen = |all: &[&'static str]| {
        let named = all.iter().copied().filter(|name| words.iter().any(|word| word == name));
        Some(named.collect::<Vec<_>>()).filter(|named| !named.is_empty()).unwrap_or(all.into())
    };
    let programs = chosen(&PROGRAMS);
    for part in chosen(&PARTS) {
        match part {
            "scoring" => scoring::compare(&programs),
            "command" => command::compare(),
            "python" => python::compare(),
            _ => search::compare(&programs),
        }
    }
}
