//! The comparison: what holds for any outcomes under any policy, and what each policy forgives.

use mirrorfuzz_oracle::{Attributes, Entry, Limit, RelPath};
use mirrorfuzz_suite::compare::{Diff, Mismatch, Policy};
use mirrorfuzz_suite::{End, Outcome, Tier};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

/// Outcomes from so few parts that two are often equal in some of them.
fn outcome() -> impl Strategy<Value = Outcome> {
    let stream =
        || select(vec![&b""[..], b"a", b"a\n", b"a\n\n", b"\xff", b"\xfe"]).prop_map(Vec::from);
    let ends = [
        End::Exit(0),
        End::Exit(1),
        End::Exit(250),
        End::Signal(6),
        End::Signal(13),
        End::Limit(Limit::Fuel),
    ];
    let change = select(vec![None, Some(None), Some(Some(Entry::File(b"a".into())))]);
    (stream(), stream(), select(ends.to_vec()), change).prop_map(|(stdout, stderr, end, change)| {
        let changes =
            change.map(|change| (RelPath::new("f").unwrap(), change)).into_iter().collect();
        Outcome { stdout, stderr, end, changes, attributes: None }
    })
}

fn policy() -> impl Strategy<Value = Policy> {
    let words =
        ["stdout", "stderr", "exit", "success", "files", "final-newline", "lossy", "signal-codes"];
    subsequence(words.to_vec(), 1..=8).prop_map(|words| words.join(",").parse().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_exact_policy_names_just_the_parts_that_differ(a in outcome(), b in outcome()) {
        let parts = [("stdout", a.stdout != b.stdout), ("stderr", a.stderr != b.stderr), ("files", a.changes != b.changes), ("exit", a.end != b.end)];
        let differing = Vec::from_iter(parts.iter().filter(|part| part.1).map(|part| part.0)).join(", ");
        assert_eq!(Policy::EXACT.compare(&a, &b).map(|found| found.to_string()), (a != b).then_some(differing));
    }

    #[test]
    fn any_policy_is_symmetric_and_sees_only_what_it_counts_and_what_differs(policy in policy(), a in outcome(), b in outcome()) {
        assert_eq!(policy.compare(&a, &a), None);
        assert_eq!(policy.compare(&a, &b), policy.compare(&b, &a));
        for part in policy.compare(&a, &b).into_iter().flat_map(Mismatch::parts) {
            assert!(policy.counted().parts().any(|counted| counted == part));
            assert!(Policy::EXACT.compare(&a, &b).unwrap().parts().any(|differs| differs == part));
        }
    }

    #[test]
    fn no_stream_that_agrees_is_longer_than_the_longest_match(policy in policy(), a in outcome(), b in outcome()) {
        let agrees = policy.counted().stdout && !policy.compare(&a, &b).unwrap_or_default().stdout;
        assert!(!agrees || b.stdout.len() <= policy.longest_match(&a.stdout));
    }

    #[test]
    fn a_tier_forgives_wording_or_everything_and_nothing_else(policy in policy(), a in outcome(), b in outcome()) {
        let same_words = Outcome { stderr: a.stderr.clone(), ..b.clone() };
        assert_eq!(policy.failure(Tier::Hard, &a, &b), policy.compare(&a, &b));
        assert_eq!(policy.failure(Tier::Wording, &a, &b).is_some(), policy.compare(&a, &same_words).is_some());
        assert_eq!(policy.failure(Tier::Preference, &a, &b), None);
    }

    #[test]
    fn a_policy_and_a_tier_read_back_as_they_are_written(policy in policy(), tier in select(&[Tier::Hard, Tier::Wording, Tier::Preference])) {
        assert_eq!(policy.to_string().parse::<Policy>().unwrap(), policy);
        assert_eq!(tier.to_string().parse::<Tier>().unwrap(), tier);
        assert_eq!(tier.is_hard(), tier.fails_on(Mismatch { stderr: true, ..Mismatch::default() }));
    }
}

fn printing(stdout: &str) -> Outcome {
    Outcome { stdout: stdout.into(), ..Outcome::default() }
}

fn ending(end: End) -> Outcome {
    Outcome { end, ..Outcome::default() }
}

fn agree(policy: &str, expected: &Outcome, actual: &Outcome) -> bool {
    policy.parse::<Policy>().unwrap().compare(expected, actual).is_none()
}

#[test]
fn the_default_sees_a_difference_in_every_part() {
    let actual = Outcome {
        stdout: b"\n".to_vec(),
        stderr: b" ".to_vec(),
        changes: [(RelPath::new("a").unwrap(), None)].into(),
        attributes: None,
        end: End::Exit(1),
    };
    assert_eq!(Policy::default().compare(&Outcome::default(), &actual), Some(Mismatch::ALL));
    assert_eq!(Policy::default().compare(&actual, &actual), None);
}

#[test]
fn mirrorcode_forgives_one_trailing_newline_either_way() {
    assert!(agree("mirrorcode", &printing("a\n"), &printing("a")));
    assert!(agree("mirrorcode", &printing("a\n"), &printing("a\n\n")));
    assert!(!agree("mirrorcode", &printing("a"), &printing("a\n\n")));
    assert!(!agree("mirrorcode", &printing("a"), &printing("a ")));
}

#[test]
fn mirrorcode_compares_streams_as_python_decodes_them() {
    let bytes = |stdout: &[u8]| Outcome { stdout: stdout.into(), ..Outcome::default() };
    // What `bytes.decode("utf-8", "replace")` gives.
    let text = printing(&format!("\u{fffd}a{}", "\u{fffd}".repeat(6)));
    let raw = bytes(b"\xe2\x82a\xf0\x80\xed\xa0\x80\xc3\n");
    assert!(agree("mirrorcode", &text, &raw) && !agree("exact,final-newline", &text, &raw));
    assert!(agree("mirrorcode", &bytes(b"\xff"), &bytes(b"\xfe")));
    assert!(!agree("mirrorcode", &bytes(b"\xff"), &bytes(b"\xff\xff")));
    assert!(!agree("mirrorcode", &printing("a\n"), &printing("a\r\n")));
    assert_eq!(Policy::MIRRORCODE.longest_match(b"a\xff"), 5);
}

#[test]
fn mirrorcode_takes_a_signal_for_its_negative() {
    let abort = ending(End::Signal(6));
    assert!(agree("mirrorcode", &ending(End::Exit(250)), &abort));
    assert!(!agree("mirrorcode", &ending(End::Exit(134)), &abort));
    assert!(!agree("exact", &ending(End::Exit(250)), &abort));
}

#[test]
fn success_tells_only_zero_from_the_rest() {
    assert!(agree("success", &ending(End::Exit(1)), &ending(End::Exit(2))));
    assert!(!agree("success", &ending(End::Exit(1)), &ending(End::Exit(0))));
}

#[test]
fn a_crash_or_a_limit_fails_even_where_exit_codes_do_not_count() {
    let expected = ending(End::Exit(1));
    assert!(agree("stdout", &expected, &ending(End::Exit(0))));
    assert!(!agree("stdout", &expected, &ending(End::Limit(Limit::Fuel))));
    assert!(!agree("success", &expected, &ending(End::Signal(11))));
}

#[test]
fn every_spelling_has_one_name_that_reads_back() {
    for (typed, name) in [
        ("Exact", "exact"),
        ("exit, stdout", "stdout,exit"),
        ("ignore-stderr", "stdout,exit,files"),
        ("no-files,final-newline,lossy,signal-codes", "mirrorcode"),
        ("mirrorcode,no-stderr", "stdout,exit,final-newline,lossy,signal-codes"),
        ("exact,success", "stdout,stderr,success,files"),
    ] {
        let policy: Policy = typed.parse().unwrap();
        assert_eq!(policy.to_string(), name);
        assert_eq!(name.parse::<Policy>().unwrap(), policy);
    }
}

#[test]
fn a_policy_that_is_unknown_or_compares_nothing_is_refused() {
    for typed in ["", "fuzzy", "stdout,no-stdout", "no-exact"] {
        assert!(typed.parse::<Policy>().is_err(), "{typed}");
    }
}

#[test]
fn modes_and_hard_links_are_differences_in_files_where_both_sides_know_theirs() {
    let path = |name: &str| RelPath::new(name).unwrap();
    let knowing = |attributes| Outcome { attributes: Some(attributes), ..Outcome::default() };
    let expected = knowing(Attributes {
        modes: [(path("d"), 0o700)].into(),
        hard_links: [(path("g"), path("d/f"))].into(),
    });
    let actual = knowing(Attributes::default());
    assert_eq!(Policy::EXACT.compare(&expected, &Outcome::default()), None);
    assert_eq!(Policy::MIRRORCODE.compare(&expected, &actual), None);
    let mismatch = Policy::EXACT.failure(Tier::Wording, &expected, &actual).unwrap();
    assert_eq!(mismatch.to_string(), "files");
    let files = ["d/f", "g"].map(|name| (path(name), Entry::File(Vec::new()))).into();
    assert_eq!(
        Diff::of_runs_on(&files, &expected, &actual, mismatch).to_string(),
        "  file d\n    - ‹mode 700›\n    + ‹mode 755›\n  \
         file g\n    - ‹a hard link to› d/f\n    + ‹a file of its own›"
    );
}

#[test]
fn a_broken_pipe_is_a_failure_like_any_other_where_the_exit_code_does_not_count() {
    let (broken, failed) = (ending(End::Signal(13)), ending(End::Exit(1)));
    let success: Policy = "stdout,success".parse().unwrap();
    assert!(Policy::EXACT.compare(&broken, &failed).is_some());
    assert!(success.compare(&broken, &failed).is_none());
    assert!(success.compare(&broken, &ending(End::Exit(0))).is_some());
    assert!(success.compare(&ending(End::Signal(11)), &failed).is_some());
}
