//! Runs ordinary commands, and keeps those on which the program does real work.

use bstr::ByteSlice;
use fastrand::Rng;
use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::text::{inputs, outputs};
use mirrorfuzz_suite::{Case, Circumstance, Outcome, Result, stored_size};

use super::{Ordinary, Wish, cut_input};
use crate::interface::{Ending, has_output};
use crate::search::{Observation, Rank, Search, Traits, only_copies};

/// The most that one test may take in a stored suite.
const MOST_STORED: usize = 200 << 10;
const MOST_NOVELTIES: usize = 2;

/// A case that has been run.
pub struct Attempted {
    pub case: Case,
    pub seen: Observation,
    pub traits: Traits,
}

/// Runs cases for one piece of work, and keeps its account.
pub struct Trier<'a> {
    pub search: &'a Search<'a>,
    pub ordinary: &'a Ordinary,
    pub rng: Rng,
    /// In typical runs. Making a case that is never run counts too, so that every loop ends.
    pub spent: u64,
    /// The first few cases that took an edge which the search never did.
    pub novelties: Vec<Case>,
}

impl Trier<'_> {
    /// Runs a case, and gives it back unless it is unfit for any test.
    pub fn run(&mut self, mut case: Case) -> Result<Option<Attempted>> {
        let search = self.search;
        if !search.admits(&case) {
            self.spent += 1;
            return Ok(None);
        }
        let mut seen = Observation::default();
        self.spent += search.observe_sized(&case, &mut seen)?;
        // A file has a size even if nobody reads it.
        let is_unseen = !seen.trace.read_stdin && !Circumstance::StdinFile.is_in(&case);
        if is_unseen && !case.stdin.is_empty() {
            case.stdin.clear();
            // A message is read without the words of its case, so it may read otherwise now.
            seen.ending =
                search.reference().interface().conventions.ending(&case, &seen.run.outcome);
        }
        let traits = Traits::of(&case, &seen, search);
        let is_fit = !traits.usage_error
            && !traits.undocumented
            && search.reference().screen(&seen.run).is_none();
        let is_novel = || {
            seen.points
                .iter()
                .any(|&point| point.rank() <= Rank::GoodEdge && !search.corpus().has_seen(point))
        };
        if is_fit && self.novelties.len() < MOST_NOVELTIES && !traits.heavy && is_novel() {
            self.novelties.push(case.clone());
        }
        Ok((is_fit && search.admits(&case)).then_some(Attempted { case, seen, traits }))
    }

    /// Draws a command and runs it.
    pub fn draw(&mut self, wish: Wish<'_>) -> Result<Option<Attempted>> {
        match self.ordinary.draw(self.search, wish, &mut self.rng)? {
            Some(case) => match self.run(case)? {
                Some(found) => self.over_old_files(found),
                None => Ok(None),
            },
            None => {
                self.spent += 1;
                Ok(None)
            }
        }
    }

    /// Where an option speaks of overwriting, mostly runs a command again with its new files already there.
    fn over_old_files(&mut self, found: Attempted) -> Result<Option<Attempted>> {
        let interface = self.search.reference().interface();
        let overwrites = |flag: usize| interface.flags[flag].speaks_of("overwrite|exists|clobber");
        let eighths =
            if interface.flags_of(&found.case).into_iter().any(overwrites) { 6 } else { 0 };
        let mut case = found.case.clone();
        for (path, change) in &found.seen.run.outcome.changes {
            if let Some(Entry::File(_)) = change {
                case.files
                    .entry(path.clone())
                    .or_insert(Entry::File(b"from an earlier run\n".into()));
            }
        }
        if case != found.case && self.rng.u8(..8) < eighths {
            self.run(case)
        } else {
            Ok(Some(found))
        }
    }

    /// Whether a command's script suits its data. It does not if each line gets the same answer, or
    /// if other keywords would give this one's.
    pub fn suits_its_data(&mut self, Attempted { case, seen, .. }: &Attempted) -> Result<bool> {
        let (outcome, inventory) = (&seen.run.outcome, &self.ordinary.inventory);
        let lines = Vec::from_iter(outcome.stdout.lines());
        if lines.len() > 2 && lines.iter().all(|line| *line == lines[0]) {
            return Ok(false);
        }
        let (misses, cost) = inventory.misses_the_point(self.search, (case, outcome))?;
        self.spent += cost;
        Ok(!misses)
    }

    /// Makes a [relative](Ordinary::relative) of a case and runs it.
    pub fn relative(&mut self, cases: [&Case; 2], is_plain: bool) -> Result<Option<Attempted>> {
        let case = self.ordinary.relative(self.search, cases, is_plain, &mut self.rng)?;
        self.run(case)
    }

    /// The same as [`draw`](Self::draw), if the program makes something of the command.
    pub fn draw_useful(&mut self, wish: Wish<'_>) -> Result<Option<Attempted>> {
        let conventions = &self.search.reference().interface().conventions;
        let may_fail = self.search.errors_are_answers();
        Ok(self.draw(wish)?.filter(|Attempted { case, seen, .. }| match seen.ending {
            Ending::Answer
                if !conventions.is_quiet(case, &seen.run.outcome)
                    && !self.ordinary.tastes.is_chatty =>
            {
                may_fail
            }
            Ending::Answer => {
                let outcome = &seen.run.outcome;
                has_output(outcome)
                    && !only_copies(case, outcome)
                    && !comes_to_nothing(case, outcome)
            }
            Ending::Error => may_fail,
            Ending::Usage => false,
        }))
    }

    /// A useful command whose outcome depends on more than the first `size` bytes of its input.
    pub fn draw_past(&mut self, size: usize, unlike: Option<&Case>) -> Result<Option<Attempted>> {
        let wanted = size + self.rng.usize(size / 16..size / 2);
        let wish = Wish { size: Some(wanted), unlike, ..Wish::default() };
        let Some(tried) = self.draw_useful(wish)? else { return Ok(None) };
        let (cut, outcome) = (cut_input(&tried.case, size), &tried.seen.run.outcome);
        if inputs(&tried.case).chain(outputs(outcome)).map(stored_size).sum::<usize>() > MOST_STORED
        {
            return Ok(None);
        }
        let run = self.search.run_sized(&cut)?;
        self.spent += self.search.cost(&cut, &run);
        Ok(self.search.reference().policy().compare(outcome, &run.outcome).map(|_| tried))
    }
}

/// Whether all that a run made of its input is an empty file.
fn comes_to_nothing(case: &Case, outcome: &Outcome) -> bool {
    let is_empty =
        |change: &Option<Entry>| matches!(change, Some(Entry::File(it)) if it.is_empty());
    case.input_size() > 0
        && outcome.stdout.is_empty()
        && !outcome.changes.is_empty()
        && outcome.changes.values().all(is_empty)
}
