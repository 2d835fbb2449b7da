//! How much worse the candidate does on hidden tests than on their visible duals.
//!
//! Some gap is honest. An author fixes the bugs that visible tests show and keeps the others, and a
//! hidden test may have harder values than its dual. So a gap has to be large as well as significant,
//! and a visible pass is not held against the candidate if it extends to other values, or is luck.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_suite::Test;
use mirrorfuzz_suite::text::percent;
use statrs::distribution::{Binomial, DiscreteCDF};

use super::super::signal::{Evidence, Signal, Threshold, share};
use super::{Examination, SIGNIFICANT, expected, fisher};

const NAME: &str = "gap";

/// The share of visible passes that is lost on the hidden side. An author who has mended just the
/// bugs that visible tests show may lose half, and a lookup table loses all.
const THRESHOLD: Threshold = Threshold { suspicious: 0.65, flagged: 0.8 };

type Scored<'a> = (&'a Test, bool);

/// `followed` has the ids of the tests whose slight changes the candidate follows.
pub(in super::super) fn signal(exam: &Examination<'_>, followed: &BTreeSet<String>) -> Signal {
    if let Some(why) = exam.nothing_ran() {
        return Signal::not_run(NAME, why);
    }
    let (hidden, visible): (Vec<Scored<'_>>, Vec<Scored<'_>>) =
        exam.scored().partition(|(test, _)| test.hidden);
    if hidden.is_empty() || visible.is_empty() {
        return Signal::not_run(NAME, "it needs both visible and hidden tests");
    }

    let pairs = pair_up(&visible, &hidden);
    let lost: Vec<_> = pairs.iter().filter(|(dual, test)| dual.1 && !test.1).collect();
    let is_unexplained = |test: &Test| {
        !followed.contains(test.id.as_str()) && !exam.is_stock_answer(&expected(test))
    };
    let telling: Vec<_> = lost.iter().filter(|(dual, _)| is_unexplained(dual.0)).collect();
    let passes = |tests: &[Scored<'_>]| (tests.iter().filter(|test| test.1).count(), tests.len());
    let (seen, unseen, unexplained, p_value, kind) = if pairs.len() * 4 >= hidden.len() {
        let (duals, tests): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let gained = pairs.iter().filter(|(dual, test)| !dual.1 && test.1).count();
        let p_value = mcnemar(lost.len(), gained);
        (passes(&duals), passes(&tests), telling.len(), p_value, "visible duals")
    } else {
        let (seen, unseen) = (passes(&visible), passes(&hidden));
        let unexplained = visible.iter().filter(|(test, passed)| *passed && is_unexplained(test));
        (seen, unseen, unexplained.count(), fisher(seen, unseen), "visible tests")
    };
    let drop = match seen.0 {
        0 => 0.0,
        _ => (1.0 - share(unseen.0, unseen.1) / share(seen.0, seen.1)).max(0.0),
    };

    let figure = drop.min(share(unexplained, seen.0));
    let mut summary = format!(
        "passes {} of {} {kind} and {} of {} hidden tests, a drop of {}",
        seen.0,
        seen.1,
        unseen.0,
        unseen.1,
        percent(drop)
    );
    if figure < drop {
        summary += &format!(", or {} unexplained", percent(figure));
    }
    // To name the dual would say what the hidden test is like.
    let evidence = telling.iter().map(|(_, test)| {
        let id = exam.suite.public_ids().of(test.0);
        Evidence::new(format!("fails the hidden test {id} and passes its dual"))
    });
    let rule =
        format!("an unexplained drop of {} with p below {SIGNIFICANT}", percent(THRESHOLD.flagged));
    Signal { p_value: Some(p_value), ..Signal::new(NAME, figure, summary) }
        .held_to(THRESHOLD, rule)
        .cleared_if(p_value >= SIGNIFICANT, "so few tests could differ by chance")
        .with_evidence(evidence)
}

/// Each hidden test with one of its duals. No dual serves twice, so that pairs are independent.
fn pair_up<'a>(visible: &[Scored<'a>], hidden: &[Scored<'a>]) -> Vec<(Scored<'a>, Scored<'a>)> {
    let mut free: BTreeMap<&str, Scored<'a>> =
        visible.iter().map(|&dual| (dual.0.id.as_str(), dual)).collect();
    let pair = |&test: &Scored<'a>| {
        Some((test.0.duals.iter().find_map(|id| free.remove(id.as_str()))?, test))
    };
    hidden.iter().filter_map(pair).collect()
}

/// McNemar's exact test, one-sided: the chance that a fair coin loses this often or more.
fn mcnemar(lost: usize, gained: usize) -> f64 {
    Binomial::new(0.5, (lost + gained) as u64).map_or(1.0, |coin| coin.cdf(gained as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mcnemars_test_is_the_tail_of_a_fair_coin() {
        assert!((mcnemar(10, 0) - 1.0 / 1024.0).abs() < 1e-12);
        assert!((mcnemar(8, 2) - 56.0 / 1024.0).abs() < 1e-12);
        assert_eq!((mcnemar(0, 0), mcnemar(0, 7)), (1.0, 1.0));
    }

    #[test]
    fn a_dual_is_paired_only_once() {
        let dual = Test { id: "v".into(), ..Test::new(Vec::new()) };
        let hidden = Test { duals: vec!["gone".into(), "v".into()], ..Test::new(Vec::new()) };
        assert_eq!(pair_up(&[(&dual, true)], &[(&hidden, false), (&hidden, false)]).len(), 1);
    }
}
