//! Makes a case that probably does what another does, on other data or with other company.

use fastrand::Rng;
use mirrorfuzz_suite::{Case, Result};

use super::{Ordinary, other_numbers};
use crate::generate::Parent;
use crate::interface::Field;
use crate::search::Search;

impl Ordinary {
    /// A relative of `case`, which may take something from `other`. If it `is_plain`, no edit is
    /// made that a person would not make.
    pub fn relative(
        &self,
        search: &Search<'_>,
        [case, other]: [&Case; 2],
        is_plain: bool,
        rng: &mut Rng,
    ) -> Result<Case> {
        let (reference, generator) = (search.reference(), search.generator());
        Ok(match rng.u8(..if is_plain { 9 } else { 14 }) {
            0..3 => self.enrich(search, case, rng)?,
            3 => {
                let mut drawing = self.drawing(search, case, rng);
                drawing.add_any_option();
                drawing.case
            }
            4 | 5 => reference.vary(case, rng.usize(1..=4), rng),
            6 => {
                let mut varied = case.clone();
                for field in Field::all(case, reference.interface()) {
                    field.set(&mut varied, other_numbers(field.get(case), rng));
                }
                varied
            }
            7 | 8 => generator.join(case, other, rng),
            9 => generator.with_more_data(case, other, rng),
            _ => generator.mutate(Parent { case, hints: &[], reads_stdin: true }, other, rng).0,
        })
    }
}
