//! Takes from a case each circumstance that some property of it does not need.

use mirrorfuzz_oracle::{Sink, TerminalSize};
use mirrorfuzz_suite::{Case, Circumstance, Result};

/// A case with more modes than this keeps or loses them all together.
const MAX_MODES: usize = 8;

/// The plainest form of `case` for which `holds` is true. A case with no circumstance costs no call.
pub fn drop_circumstances(
    case: &Case,
    mut holds: impl FnMut(&Case) -> Result<bool>,
) -> Result<Case> {
    let mut best = case.clone();
    let mut attempt = |best: &mut Case, mut plainer: Case| -> Result<()> {
        plainer.attributes = plainer.attributes.of(&plainer.files);
        if holds(&plainer)? {
            *best = plainer;
        }
        Ok(())
    };
    for circumstance in Circumstance::of(case) {
        let plainer = circumstance.taken_from(&best);
        attempt(&mut best, plainer)?;
    }
    if has_unusual_size(&best) {
        let mut usual = best.clone();
        usual.streams.stdout = Sink::Terminal(TerminalSize::default());
        attempt(&mut best, usual)?;
    }
    let modes = best.attributes.of(&best.files).modes;
    for path in modes.keys().filter(|_| (2..=MAX_MODES).contains(&modes.len())) {
        let mut fewer = best.clone();
        fewer.attributes.modes.remove(path);
        attempt(&mut best, fewer)?;
    }
    Ok(best)
}

/// How much there is for [`drop_circumstances`] to take.
pub(super) fn count(case: &Case) -> usize {
    Circumstance::of(case).count()
        + usize::from(has_unusual_size(case))
        + case.attributes.of(&case.files).modes.len()
}

fn has_unusual_size(case: &Case) -> bool {
    case.streams.terminal_size() != TerminalSize::default()
}

#[cfg(test)]
mod tests {
    use mirrorfuzz_oracle::{Entry, RelPath, Source};

    use crate::interface::Interface;
    use crate::shrink::{Effort, shrink};

    use super::*;

    #[test]
    fn shrinking_leaves_only_the_circumstances_that_are_needed() {
        let [a, b] = ["a", "b"].map(|name| RelPath::new(name).unwrap());
        let files = [&a, &b].map(|path| (path.clone(), Entry::File(Vec::new()))).into();
        let mut plain = Case { files, ..Case::default() };
        plain.streams.stdout = Sink::Terminal(TerminalSize::default());
        plain.attributes.modes.insert(b.clone(), 0o600);
        let mut case = Case { clock: Some(7), ..plain.clone() };
        case.streams.stdout = Sink::Terminal(TerminalSize { columns: 33, rows: 9 });
        case.streams.stdin = Source::File;
        case.attributes.modes.insert(a, 0o755);
        let holds = |case: &Case| {
            Ok(Circumstance::StdoutTerminal.is_in(case)
                && case.files.len() == 2
                && case.attributes.modes.contains_key(&b))
        };
        let effort = Effort { runs: 100, into_tokens: false };
        assert_eq!(shrink(&case, &Interface::default(), effort, holds).unwrap(), plain);
    }
}
