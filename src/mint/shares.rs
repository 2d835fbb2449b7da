//! How a suite's room is shared out: between visible and hidden tests.

use super::Options;

/// The percentage of a side's tests that may be errors, and that may be other than text. Most of a score
/// should be about what the program does, and not about how it refuses.
pub(super) const ERRORS: usize = 28;
pub(super) const UNREADABLE: usize = 12;

/// The room for visible tests that may have duals, beside `fixed` ones that cannot and `given` hidden ones.
/// By default 2,000 tests leave 1,320.
pub(super) fn visible(options: &Options<'_>, fixed: usize, given: usize) -> usize {
    let hidden = given.max((options.tests as f64 * options.hidden_share).round() as usize);
    options.tests.saturating_sub(hidden + fixed).max(1)
}

/// How many hidden tests to draw beside `given` ones: as many as had `leaked`, else their share of
/// the suite. Where rounding alone would leave the suite one short or over, it comes out full.
pub(super) fn hidden(
    options: &Options<'_>,
    visible: usize,
    given: usize,
    leaked: Option<usize>,
) -> usize {
    let (share, held) = (options.hidden_share, visible + given);
    let by_share =
        ((visible as f64 * share / (1.0 - share)).round() as usize).saturating_sub(given);
    match leaked {
        Some(leaked @ 1..) => leaked,
        None if by_share + held + 1 >= options.tests => options.tests.saturating_sub(held),
        _ => by_share,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn visible_tests_get_what_hidden_and_fixed_ones_leave() {
        let room = |fixed, given| visible(&Options::default(), fixed, given);
        assert_eq!([room(0, 0), room(20, 100), room(0, 900), room(5000, 0)], [1320, 1300, 1100, 1]);
    }

    #[test]
    fn hidden_tests_keep_their_share_of_a_small_suite_and_fill_a_full_one() {
        let wanted = |visible, given, leaked| hidden(&Options::default(), visible, given, leaked);
        assert_eq!([wanted(66, 0, None), wanted(66, 30, None), wanted(66, 50, None)], [34, 4, 0]);
        assert_eq!([wanted(1319, 0, None), wanted(1320, 0, None)], [679, 680]);
        let one_more = Options { tests: 2001, ..Options::default() };
        assert_eq!([0, 20].map(|given| hidden(&one_more, 1320, given, None)), [681, 661]);
        assert_eq!(
            [wanted(1300, 20, None), wanted(1320, 20, None), wanted(1500, 0, None)],
            [650, 660, 500]
        );
        assert_eq!([wanted(1319, 0, Some(7)), wanted(1319, 0, Some(0))], [7, 679]);
    }
}
