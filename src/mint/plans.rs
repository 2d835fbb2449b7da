//! Plans for programs that write files: a second step that works on what the first left.

use mirrorfuzz_engine::interface::{Field, Slot};
use mirrorfuzz_engine::search::Traits;
use mirrorfuzz_oracle::Entry;
use rayon::prelude::*;

use super::Minter;
use super::prove::{Proof, Proven};
use super::side::Which;
use crate::{Case, Result};

/// How many second steps are tried after each first.
const TRIES: usize = 4;

impl Minter<'_> {
    /// Adds at most `room` visible plans whose second step depends on the first.
    pub(super) fn add_plans(&mut self, room: usize) -> Result<()> {
        let readers = Vec::from_iter(self.side(Which::Visible).models());
        let writers: Vec<&Proven> = readers
            .iter()
            .copied()
            .filter(|proven| written(proven).is_some())
            .take(room * 2)
            .collect();
        let plan = |(index, writer): (usize, &&Proven)| -> Result<Option<Proof>> {
            let mut rng = self.rng("plan", index);
            for attempt in 0..TRIES {
                let next = match attempt {
                    0 if rng.bool() => {
                        let (files, attributes) = Default::default();
                        Some(Case { files, attributes, ..writer.first.case.clone() })
                    }
                    _ => self.reading(&readers[rng.usize(..readers.len())].first.case, writer),
                };
                let Some(next) = next.filter(|next| self.search.admits(next)) else { continue };
                let proof = self.follow(writer, &next)?;
                let Some(second) = proof.as_ref().ok().and_then(|plan| plan.second.as_ref()) else {
                    return Ok(Some(proof));
                };
                let Case { files, attributes, .. } = writer.first.case.clone();
                let alone = self.reference().run(&Case { files, attributes, ..next })?;
                if second.expected.end.is_success() && alone.outcome != second.expected {
                    return Ok(Some(proof));
                }
            }
            Ok(None)
        };
        let proofs: Vec<Option<Proof>> =
            writers.par_iter().enumerate().map(plan).collect::<Result<_>>()?;
        let mut added = 0;
        for proof in proofs.into_iter().flatten() {
            added += usize::from(added < room && self.add(Which::Visible, proof));
        }
        Ok(())
    }

    /// The plan in which `next`, which brings no files of its own, follows `first`.
    pub(super) fn follow(&self, first: &Proven, next: &Case) -> Result<Proof> {
        let proof = self.prove_unchanged(&first.after_first(next))?;
        Ok(proof.map(|mut second| {
            second.first.case = next.clone();
            let mut edges = [first.edges.as_slice(), &second.edges].concat();
            edges.sort_unstable();
            edges.dedup();
            let traits = Traits { fuel: first.traits.fuel.max(second.traits.fuel), ..first.traits };
            Proven {
                second: Some(second.first),
                edges,
                traits,
                shows: Vec::new(),
                label: None,
                ..first.clone()
            }
        }))
    }

    /// `model`, reading the file that `writer` wrote in place of its own input.
    fn reading(&self, model: &Case, writer: &Proven) -> Option<Case> {
        let fields = Field::all(model, self.reference().interface());
        if fields.iter().any(|field| matches!(field.slot, Slot::File(_))) {
            return None;
        }
        let mut next = Case { env: model.env.clone(), ..Case::default() };
        next.args.extend(model.args.iter().filter(|arg| model.file_named(arg).is_none()).cloned());
        next.args.push(written(writer)?.to_vec());
        Some(next)
    }
}

/// The path of a file into which a test writes something.
fn written(proven: &Proven) -> Option<&[u8]> {
    let mut changes = proven.first.expected.changes.iter();
    changes
        .find(|(_, change)| matches!(change, Some(Entry::File(contents)) if !contents.is_empty()))
        .map(|(path, _)| path.as_bytes())
}
