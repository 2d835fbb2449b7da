//! The order in which a suite's room is filled, and the share that each kind of test gets.
//!
//! What every suite needs comes first, then what reaches the most code, then what planted defects
//! call for. Ordinary commands fill the rest.

use mirrorfuzz_engine::generate::Twist;
use mirrorfuzz_engine::inventory::Item;
use mirrorfuzz_engine::search::Rank;
use mirrorfuzz_suite::Test;
use strum::VariantArray;

use super::Minter;
use super::defects::Tally;
use super::select::Cover;
use super::side::AN_EDGE;
use super::side::Which::{self, Hidden, Visible};
use crate::{Case, Result};

/// Percentages of a side's room, for the visible side and for the hidden.
const LARGE: [usize; 2] = [4, 12];
const ORDINARY: [usize; 2] = [8, 5];
const FIRST_EFFECTS: usize = 40;
const PAIRS: usize = 10;
/// Finer points than an edge say little, and the cases that show them read oddly.
const DETAILS: usize = 12;
/// Without edges, a finer point is only two tokens in a row, and says still less.
const BLIND_DETAILS: usize = 5;
const MISTAKES: usize = 3;
const ERRORS: usize = 5;

/// The worth of a class of outcome.
const A_CLASS: u64 = 8;

fn any(_: &Item) -> bool {
    true
}

impl Minter<'_> {
    /// Fills both sides. `given` are the tests that the suite has from elsewhere.
    pub(super) fn fill(
        &mut self,
        seeds: &[(Case, Option<String>)],
        given: &[Test],
    ) -> Result<Tally> {
        let mut cover = Cover::new(&self.search);
        if self.side(Visible).free() > 0 {
            self.add_seeds(seeds)?;
        }
        self.add_basics(Visible)?;
        let twists = self.add_twists(Visible, Twist::VARIANTS)?;
        self.add_effects(Visible, (1, self.side(Visible).share(FIRST_EFFECTS)), any)?;
        let free = self.side(Visible).free().saturating_sub(self.held_back(Visible));
        self.add_finds(&mut cover, Rank::Word, free, self.budget.shrink_runs)?;
        self.add_rare_effects()?;
        self.add_plans(self.side(Visible).share(4).min(self.side(Visible).free()))?;

        self.add_neighbours(given)?;
        self.add_basics(Hidden)?;
        self.add_twists(Hidden, &twists)?;
        // Cases that reach much code use most keywords anyway.
        let first: fn(&Item) -> bool =
            if self.origins.is_empty() { any } else { |item| !item.is_of_language() };
        self.add_effects(Hidden, (1, self.side(Hidden).share(FIRST_EFFECTS)), first)?;
        let free = self.side(Hidden).free().saturating_sub(self.held_back(Hidden));
        self.cover_hidden(
            if self.origins.is_empty() { 0 } else { free },
            AN_EDGE,
            self.budget.hidden_runs,
        )?;
        self.add_effects(Hidden, (1, self.side(Hidden).free()), Item::is_of_language)?;
        let tally = self.catch_defects()?;

        self.add_extras(Visible)?;
        let size = self.likely_size(Visible);
        let details = if self.origins.is_empty() { BLIND_DETAILS } else { DETAILS };
        self.add_finds(
            &mut cover,
            Rank::Detail,
            (size * details).div_ceil(100),
            self.budget.shrink_runs / 8,
        )?;
        self.add_ordinary(Visible, self.side(Visible).free().min(self.budget.ordinary_tests))?;
        self.pad(&mut cover)?;

        self.fit_hidden_room(given);
        self.add_missing_effects(self.side(Hidden).free() / 2)?;
        self.cover_hidden(self.side(Hidden).share(DETAILS), A_CLASS, self.budget.hidden_runs / 4)?;
        self.add_errors(self.likely_size(Hidden) * ERRORS / 100)?;
        self.add_extras(Hidden)?;
        self.add_ordinary(Hidden, self.side(Hidden).free())?;
        self.cover_hidden(self.side(Hidden).free(), 0, self.budget.hidden_runs / 8)?;
        Ok(tally)
    }

    /// About how many tests a side will have: a short search makes a small suite.
    pub(super) fn likely_size(&self, which: Which) -> usize {
        self.side(which).room.min(self.budget.likely_tests[which as usize])
    }

    fn add_basics(&mut self, which: Which) -> Result<()> {
        let size = self.likely_size(which);
        self.add_large(which, (size * LARGE[which as usize]).div_ceil(100))?;
        self.add_mistakes(which, size * MISTAKES / 100)?;
        self.add_ordinary(which, (size * ORDINARY[which as usize]).div_ceil(100))
    }

    /// Each model once, more tests of each feature, and pairs of options, in most of the room that is left.
    fn add_extras(&mut self, which: Which) -> Result<()> {
        self.add_each_model(which, self.side(which).free().min(self.likely_size(which)) * 2 / 5)?;
        for least in 2..=4 {
            self.add_effects(which, (least, self.side(which).free() / (2 * least)), any)?;
        }
        self.add_pairs(which, self.side(which).share(PAIRS).min(self.side(which).free() / 3))
    }

    /// The room that the cover of the code leaves for plans, keywords and planted defects: of these,
    /// a test for every 60 runs on them, up to a fifth.
    fn held_back(&self, which: Which) -> usize {
        let side = self.side(which);
        side.room / 25 + (self.budget.defect_runs as usize / 60).min(side.room / 5)
    }
}
