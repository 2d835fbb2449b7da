//! Takes out of a command what has no bearing on its outcome. People type an option because they need it.

use mirrorfuzz_suite::{Case, Result};

use super::{Attempted, LADDER, Trier};
use crate::interface::{Interface, LOCALE, Takes};

/// On more input than this, each run costs too much.
const MOST_INPUT: usize = LADDER[5];

impl Trier<'_> {
    /// The command without the options and variables that change nothing, as long as it still `serves`.
    ///
    /// One idle option may stay, mostly a switch, since a rewrite may wrongly give it an effect.
    pub fn tidy(
        &mut self,
        mut found: Attempted,
        mut serves: impl FnMut(&mut Self, &Attempted) -> Result<bool>,
    ) -> Result<Attempted> {
        let interface = self.search.reference().interface();
        let mut extras = extras(interface, &found.case);
        self.rng.shuffle(&mut extras);
        let (mut may_spare, count) = (true, extras.len());
        for extra in &extras {
            let Some(plainer) = extra.taken_from(interface, &found.case) else { continue };
            let eighths = match extra {
                Extra::Flag(flag) if interface.flags[*flag].takes != Takes::Nothing => 1,
                Extra::Flag(_) if count == 1 => 5,
                Extra::Flag(_) => 2,
                _ => 0,
            };
            if plainer.input_size() > MOST_INPUT {
                break;
            }
            let outcome = &found.seen.run.outcome;
            let Some(next) = self.run(plainer)?.filter(|it| it.seen.run.outcome == *outcome) else {
                continue;
            };
            if may_spare && self.rng.u8(..8) < eighths {
                may_spare = false;
            } else if serves(self, &next)? {
                found = next;
            }
        }
        Ok(found)
    }
}

/// Something that a command may not need.
enum Extra {
    Flag(usize),
    /// The first use of a flag that is given again.
    Repeat(usize),
    Variable(Vec<u8>),
}

fn extras(interface: &Interface, case: &Case) -> Vec<Extra> {
    let flags = interface.flags_of(case);
    let options = flags.iter().enumerate().map(|(at, &flag)| {
        if flags[..at].contains(&flag) { Extra::Repeat(flag) } else { Extra::Flag(flag) }
    });
    let variables = case.env.keys().filter(|name| *name != LOCALE).cloned().map(Extra::Variable);
    options.chain(variables).collect()
}

impl Extra {
    /// The case without it, and without the files that only it named.
    fn taken_from(&self, interface: &Interface, case: &Case) -> Option<Case> {
        let mut plainer = case.clone();
        match self {
            Self::Flag(flag) => plainer = interface.without_flag(case, *flag),
            Self::Repeat(flag) => {
                plainer = interface.without_one_use(case, *flag).into_iter().next()?
            }
            Self::Variable(name) => drop(plainer.env.remove(name)),
        }
        let names = |args: &[Vec<u8>], path: &[u8]| args.iter().any(|arg| arg.ends_with(path));
        let Case { args, files, .. } = &mut plainer;
        files.retain(|path, _| names(args, path.as_bytes()) || !names(&case.args, path.as_bytes()));
        (plainer != *case).then_some(plainer)
    }
}
