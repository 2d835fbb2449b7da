//! Which of a suite's tests are scored.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::row::Test;
use crate::suite::Suite;
use crate::{Error, Result};

/// A choice of tests. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Ids, labels or groups. A test is chosen if any of them names it, or if there are none.
    pub only: Vec<String>,
    /// If given, ids from a result, outside which no test is chosen.
    pub among: Option<BTreeSet<String>>,
    /// If given, the share of the chosen tests that is scored here.
    pub shard: Option<Shard>,
}

/// The K-th of N shares, counted from 1. Tests are dealt out in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Selection {
    /// The tests that all shards together cover. There is at least one, unless `among` is empty.
    pub fn choose<'a>(&self, suite: &'a Suite) -> Result<Vec<&'a Test>> {
        if suite.tests.is_empty() {
            return Err(Error::no_verdict("the suite has no tests, so there is nothing to score"));
        }
        let mut tests = suite.find(&self.only)?;
        if let Some(among) = &self.among {
            let ids = suite.public_ids();
            let now = ids.earlier();
            let among: BTreeSet<&str> =
                among.iter().flat_map(|id| now.get(id)).map(|id| &**id).collect();
            tests.retain(|test| among.contains(&*ids.of(test)));
        }
        if tests.is_empty() && !self.among.as_ref().is_some_and(BTreeSet::is_empty) {
            return Err(Error::no_verdict("no test is selected, so there is nothing to score"));
        }
        Ok(tests)
    }
}

impl Shard {
    pub fn index(self) -> usize {
        self.index
    }

    pub fn count(self) -> usize {
        self.count
    }

    pub fn take<'a>(self, tests: &[&'a Test]) -> Vec<&'a Test> {
        tests.iter().copied().skip(self.index - 1).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| text.trim().parse().ok();
        text.split_once('/')
            .and_then(|(index, count)| Some(Self { index: number(index)?, count: number(count)? }))
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or_else(|| Error::bad_input("expected K/N with K from 1 to N, such as 1/4"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}
