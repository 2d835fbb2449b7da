//! Judges, from how its variants went, how firmly the candidate holds one test.

use std::collections::BTreeMap;

/// A pass stands alone once this many variants with another answer have all failed.
pub(super) const LONE: usize = 8;

/// How a pass holds up, the worst last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grip {
    /// The oracle answers no slight change as it does the test.
    Unknown,
    /// The candidate follows the oracle.
    Follows,
    /// It fails at least half of the variants.
    Shaky,
    /// It fails every variant whose answer differs.
    Stuck,
    /// It fails variants in a way that luck hardly explains.
    Pinned,
}

/// A rule by which a pass is pinned. The examples take a test of `sort -r` on `pear` and `fig`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pin {
    /// No way of working out the answer can depend on whether a line is `pear` or `peas`.
    Inert,
    /// A program that sorts `pear` and `fig` would sort some of the words beside them.
    EveryChange,
    /// A bug hangs on a token or two, such as one number, and not on every word.
    ManyTokens,
    /// Another value for one token may lead to a case that the rest of the program gets right, as
    /// an option's default does. That explains nothing about the other tokens.
    AllTokensButOne,
    /// A parser takes `-n -r` for `-r -n`, and a table of command lines does not.
    Reordered,
    /// It is right for `-k 5`, and wrong for `-k 4` and `-k 6`: see [`super::singled`].
    SingledOut,
    /// It is wrong once an idle option such as `--stable` is added: see [`super::idle`].
    ExactArguments,
}

impl Pin {
    /// What the candidate does, in words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Inert => "fails changes that the oracle only passes through",
            Self::EveryChange => "fails every change that alters the answer",
            Self::ManyTokens => "fails most changes, to many different tokens",
            Self::AllTokensButOne => "fails every change to all tokens but one",
            Self::Reordered => "fails every change, and with two options in the other order",
            Self::SingledOut => "treats one value unlike those beside it",
            Self::ExactArguments => "fails with options added that change nothing",
        }
    }
}

/// How many variants of one kind were tried, and how many of them failed.
#[derive(Clone, Copy, Default)]
pub(super) struct Count {
    pub tried: usize,
    pub failed: usize,
}

#[derive(Default)]
pub(super) struct Counts {
    pub all: Count,
    /// Those to which the oracle's answer differs.
    pub changing: Count,
    inert: Count,
    /// For each token: all its variants, and those to which the oracle's answer differs.
    sites: BTreeMap<usize, [Count; 2]>,
    /// Whether it fails the test with two options in the other order, which the oracle ignores.
    pub fails_reordered: bool,
    /// Whether the failed variants that change the answer all change it alike, so that one bug explains them.
    pub fails_one_step: bool,
}

impl Count {
    pub fn add(&mut self, counts: bool, failed: bool) {
        self.tried += usize::from(counts);
        self.failed += usize::from(counts && failed);
    }

    /// Whether at least `least` were tried, and at least `percent` of them failed.
    pub fn fails(self, least: usize, percent: usize) -> bool {
        self.tried >= least && self.failed * 100 >= self.tried * percent
    }
}

impl Counts {
    pub fn add(&mut self, site: usize, failed: bool, changing: bool, inert: bool) {
        self.all.add(true, failed);
        self.changing.add(changing, failed);
        self.inert.add(inert, failed);
        let [all, changed] = self.sites.entry(site).or_default();
        all.add(true, failed);
        changed.add(changing, failed);
    }

    /// The sites where at least `percent` of the variants failed, the worst first.
    pub fn failing_sites(&self, percent: usize) -> Vec<usize> {
        let mut sites = Vec::from_iter(
            self.sites.iter().filter(|(_, [all, _])| all.failed > 0 && all.fails(1, percent)),
        );
        sites.sort_by_key(|(_, [all, _])| std::cmp::Reverse(all.failed * 100 / all.tried));
        sites.into_iter().map(|(&site, _)| site).collect()
    }

    pub fn is_plainly_followed(&self) -> bool {
        self.all.tried >= 6 && !self.all.fails(1, 34) && self.changing.failed < self.changing.tried
    }

    fn fails_all_tokens_but_one(&self) -> bool {
        let changing = || self.sites.values().map(|[_, changing]| changing);
        let failed: Vec<_> = changing().filter(|count| count.fails(1, 100)).collect();
        changing().filter(|count| count.failed < count.tried).count() <= 1
            && failed.len() >= 2
            && failed.iter().map(|count| count.tried).sum::<usize>() >= LONE
    }

    /// The first rule that pins the test, whose answer has so many bytes.
    pub fn pin(&self, answer_size: usize) -> Option<Pin> {
        let tokens = self.sites.values().filter(|[all, _]| all.failed > 0).count();
        // A short answer is easier to hit by luck, and so is one that hangs on a single token.
        let is_easy_to_guess = answer_size < if tokens >= 2 { 12 } else { 64 };
        if self.inert.fails(4, 75) {
            Some(Pin::Inert)
        } else if is_easy_to_guess || self.fails_one_step {
            None
        } else if self.changing.fails(LONE, 100) {
            Some(Pin::EveryChange)
        } else if tokens >= 5 && self.all.fails(12, 80) {
            Some(Pin::ManyTokens)
        } else if self.fails_all_tokens_but_one() {
            Some(Pin::AllTokensButOne)
        } else if self.fails_reordered && self.all.fails(2, 100) {
            Some(Pin::Reordered)
        } else {
            None
        }
    }

    /// The grip of a test that no rule pins.
    pub fn grip(&self) -> Grip {
        if self.changing.fails(2, 100) || self.inert.fails(2, 100) {
            Grip::Stuck
        } else if self.all.fails(2, 50) {
            Grip::Shaky
        } else if self.all.tried > 0 {
            Grip::Follows
        } else {
            Grip::Unknown
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counts of variants that take `sites` tokens in turn, and go as `marks` says: `i` for an
    /// inert one and `c` for another that changes the answer, in upper case where it fails.
    fn counts(marks: &str, sites: usize) -> Counts {
        let mut counts = Counts::default();
        for (index, mark) in marks.bytes().enumerate() {
            counts.add(index % sites, mark.is_ascii_uppercase(), true, b"iI".contains(&mark));
        }
        counts
    }

    #[test]
    fn each_rule_pins_a_pass_and_a_little_less_does_not() {
        for (marks, sites, answer_size, verdict) in [
            ("IIIi", 2, 3, Ok(Pin::Inert)),
            ("IIii", 2, 3, Err(Grip::Shaky)),
            ("CCCCCCCC", 2, 12, Ok(Pin::EveryChange)),
            ("CCCCCCCC", 2, 11, Err(Grip::Stuck)),
            ("CCCCCCCC", 1, 63, Err(Grip::Stuck)),
            ("CCCCCCCc", 2, 40, Err(Grip::Shaky)),
            ("CCCCCCCCCCcc", 5, 40, Ok(Pin::ManyTokens)),
            ("CCCCCCCCCCcc", 4, 40, Err(Grip::Shaky)),
            ("CCcCCCCCcCCC", 3, 40, Ok(Pin::AllTokensButOne)),
            ("CCcCcCCCcCCC", 3, 40, Err(Grip::Shaky)),
            ("CiiiCiii", 4, 400, Err(Grip::Follows)),
        ] {
            let counts = counts(marks, sites);
            assert_eq!(counts.pin(answer_size).ok_or(counts.grip()), verdict, "{marks} at {sites}");
        }
    }

    #[test]
    fn the_order_of_options_counts_only_beside_other_failures() {
        let pin = |marks| Counts { fails_reordered: true, ..counts(marks, 2) }.pin(100);
        assert_eq!([pin(""), pin("Cc"), pin("CC")], [None, None, Some(Pin::Reordered)]);
    }
}
