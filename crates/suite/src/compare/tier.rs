//! The tier rule: which differences fail a test.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Mismatch, Policy};
use crate::{Error, Outcome, Result};

/// Which parts of a test decide the solve. The rest only lower a second score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// All of it.
    #[default]
    Hard,
    /// All but standard error, whose wording is a preference.
    Wording,
    /// None of it.
    Preference,
}

impl Policy {
    /// The parts for which `actual` fails a test of this tier, if it does.
    pub fn failure(&self, tier: Tier, expected: &Outcome, actual: &Outcome) -> Option<Mismatch> {
        self.compare(expected, actual).filter(|&mismatch| tier.fails_on(mismatch))
    }
}

impl Tier {
    /// Whether a difference in these parts fails a test. One that does not misses a preference.
    pub fn fails_on(self, mismatch: Mismatch) -> bool {
        match self {
            Self::Hard => true,
            Self::Wording => !mismatch.is_wording(),
            Self::Preference => false,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Hard => "hard",
            Self::Wording => "wording",
            Self::Preference => "preference",
        }
    }

    pub fn is_hard(&self) -> bool {
        *self == Self::Hard
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Tier {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        [Self::Hard, Self::Wording, Self::Preference]
            .into_iter()
            .find(|tier| tier.name() == text)
            .ok_or_else(|| Error::bad_input("a tier is `hard`, `wording` or `preference`"))
    }
}
