//! Minting on real programs, one in each language.

use crate::support::Scratch;

fn mints_a_suite_that_it_and_its_twin_pass(name: &str) {
    let scratch = Scratch::new();
    let mint = |jobs: &str| {
        let words = ["mint", name, "-o", jobs, "--jobs", jobs, "--seed", "1", "--runs", "1500"];
        scratch.run(words.iter().chain(&["--json"])).exits(0).json()
    };
    let minted = mint("2");
    let [visible, hidden] = ["visible", "hidden"].map(|key| minted[key].as_u64().unwrap());
    assert!(visible + hidden >= 300, "{minted}");
    assert!((28..=38).contains(&(hidden * 100 / (visible + hidden))), "{minted}");
    scratch.run(["score", "2", name]).exits(0);
    scratch.run(["score", "2", &format!("{name}:native")]).exits(0);
    assert_eq!(mint("8")["digest"], minted["digest"]);
}

#[test]
#[ignore = "needs jq and its twin, built"]
fn jq_mints() {
    mints_a_suite_that_it_and_its_twin_pass("jq");
}

#[test]
#[ignore = "needs hexyl and its twin, built"]
fn hexyl_mints() {
    mints_a_suite_that_it_and_its_twin_pass("hexyl");
}

#[test]
#[ignore = "needs gron and its twin, built"]
fn gron_mints() {
    mints_a_suite_that_it_and_its_twin_pass("gron");
}
