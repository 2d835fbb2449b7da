//! What an outcome says of a program, apart from what its case had put there.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_oracle::RelPath;
use mirrorfuzz_suite::compare::Policy;
use mirrorfuzz_suite::{Case, Outcome};

use crate::hash::digest;

/// The modes and hard links that a run gave or took away.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct AttributeChanges {
    pub modes: BTreeMap<RelPath, Option<u32>>,
    pub hard_links: BTreeMap<RelPath, Option<RelPath>>,
}

impl AttributeChanges {
    /// Those of a deleted file are left out, and there are none where they are not known.
    pub fn of(case: &Case, outcome: &Outcome) -> Self {
        let Some(after) = &outcome.attributes else { return Self::default() };
        let before = case.attributes.of(&case.files);
        Self {
            modes: changed([&before.modes, &after.modes], outcome),
            hard_links: changed([&before.hard_links, &after.hard_links], outcome),
        }
    }
}

fn changed<V: Clone + Eq>(
    [before, after]: [&BTreeMap<RelPath, V>; 2],
    outcome: &Outcome,
) -> BTreeMap<RelPath, Option<V>> {
    let paths = BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter();
    paths
        .filter(|path| before.get(path) != after.get(path))
        .filter(|path| outcome.changes.get(path) != Some(&None))
        .map(|path| (path.clone(), after.get(path).cloned()))
        .collect()
}

/// Whether a run changed anything in its folder, if only a mode.
pub fn touches_files(case: &Case, outcome: &Outcome) -> bool {
    !outcome.changes.is_empty() || AttributeChanges::of(case, outcome) != Default::default()
}

/// A digest for telling outcomes apart, by which one with no unusual mode is the same whether or not
/// its modes are known.
pub fn identity(outcome: &Outcome) -> u64 {
    let Outcome { stdout, stderr, changes, attributes, end } = outcome;
    digest((stdout, stderr, changes, attributes.as_ref().filter(|it| !it.is_empty()), end))
}

/// Whether two outcomes are equal in all that is known of both.
pub fn are_same(left: &Outcome, right: &Outcome) -> bool {
    Policy::EXACT.compare(left, right).is_none()
}

/// Whether a program did the same in a case and in a `plainer` form of it. It is no doing of the
/// program's that a file keeps its mode, or that nothing arrives on a full device.
pub fn acts_alike(policy: &Policy, full: (&Case, &Outcome), plainer: (&Case, &Outcome)) -> bool {
    let loses_output = full.0.streams.stdout.refuses_writes();
    let [(own, own_changes), (other, other_changes)] = [full, plainer].map(|(case, outcome)| {
        let mut doing = Outcome { attributes: None, ..outcome.clone() };
        doing.stdout.retain(|_| !loses_output);
        (doing, AttributeChanges::of(case, outcome))
    });
    policy.compare(&own, &other).is_none()
        && (own_changes == other_changes || !policy.counted().files)
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_oracle::{Attributes, End, Entry, Sink};

    use super::*;

    /// A case whose one file has the first mode, and a run that leaves it with the second.
    fn run(modes: [u32; 2]) -> (Case, Outcome) {
        let (path, file) = (RelPath::new("f").unwrap(), Entry::File(Vec::new()));
        let [attributes, left] = modes.map(|mode| {
            let mut attributes = Attributes::default();
            attributes.set_mode(&path, &file, mode);
            attributes
        });
        let case = Case { attributes, files: [(path, file)].into(), ..Case::default() };
        (case, Outcome { attributes: Some(left), ..Outcome::default() })
    }

    #[test]
    fn a_mode_counts_only_where_the_program_makes_something_of_it() {
        let alike = |full, plain| {
            let (full, plain) = (run(full), run(plain));
            acts_alike(&Policy::EXACT, (&full.0, &full.1), (&plain.0, &plain.1))
        };
        assert!(alike([0o444, 0o444], [0o644, 0o644]), "cat");
        assert!(alike([0o444, 0o600], [0o644, 0o600]), "chmod 600");
        assert!(!alike([0o444, 0o544], [0o644, 0o744]), "chmod u+x");
        let touches = |modes| touches_files(&run(modes).0, &run(modes).1);
        assert!(touches([0o444, 0o644]) && !touches([0o444, 0o444]));
    }

    #[test]
    fn lost_output_is_no_effect_but_a_complaint_about_it_is() {
        let (plain, mut full) = (Case::default(), Case::default());
        full.streams.stdout = Sink::Full;
        let printed = Outcome { stdout: b"x".to_vec(), ..Outcome::default() };
        let alike = |outcome| acts_alike(&Policy::EXACT, (&full, &outcome), (&plain, &printed));
        assert!(alike(Outcome::default()));
        assert!(!alike(Outcome { end: End::Exit(1), ..Outcome::default() }));
    }

    #[test]
    fn modes_that_are_not_known_do_not_set_an_outcome_apart() {
        let (unknown, plain, private) = (Outcome::default(), run([0o644; 2]).1, run([0o600; 2]).1);
        assert_eq!(identity(&unknown), identity(&plain));
        assert_ne!(identity(&plain), identity(&private));
        assert!(are_same(&unknown, &private));
    }
}
