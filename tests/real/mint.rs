//! Minting on real programs, one in each language.

use serde_json::Value;

use crate::support::Scratch;

fn mint(scratch: &Scratch, name: &str, jobs: &str) -> Value {
    let words = ["mint", name, "-o", jobs, "--jobs", jobs, "--seed", "1", "--runs", "1500"];
    scratch.run(words.iter().chain(&["--json"])).exits(0).json()
}

/// Gives the suite's digest.
fn mints_a_suite_that_it_and_its_twin_pass(name: &str) -> Value {
    let scratch = Scratch::new();
    let minted = mint(&scratch, name, "2");
    let [visible, hidden] = ["visible", "hidden"].map(|key| minted[key].as_u64().unwrap());
    assert!(visible + hidden >= 300, "{minted}");
    assert!((28..=38).contains(&(hidden * 100 / (visible + hidden))), "{minted}");
    scratch.run(["score", "2", name]).exits(0);
    scratch.run(["score", "2", &format!("{name}:native")]).exits(0);
    minted["digest"].clone()
}

#[test]
#[ignore = "needs jq and its twin, built"]
fn jq_mints() {
    mints_a_suite_that_it_and_its_twin_pass("jq");
}

#[test]
#[ignore = "needs hexyl and its twin, built"]
fn hexyl_mints_the_same_suite_on_any_number_of_threads() {
    let digest = mints_a_suite_that_it_and_its_twin_pass("hexyl");
    assert_eq!(mint(&Scratch::new(), "hexyl", "8")["digest"], digest);
}

#[test]
#[ignore = "needs gron and its twin, built"]
fn gron_mints() {
    mints_a_suite_that_it_and_its_twin_pass("gron");
}
