//! Finds the ways to give a program its own output, as a decoder is given an encoder's.

use mirrorfuzz_oracle::Entry;
use mirrorfuzz_suite::{Case, Outcome, Result};
use rayon::prelude::*;
use strum::VariantArray;

use super::Search;
use crate::generate::library::Kind;
use crate::generate::pick;
use crate::interface::{Ending, Field, Takes};

/// Bounds on the flags that are tried on the program's own output, and on those outputs.
const MAX_FLAGS: usize = 64;
const MAX_READERS: usize = 10;
const MAX_OUTPUTS: usize = 16;
/// How many outputs a writer outside the scope makes, and the sizes of what it makes them from.
const STOCK: usize = 96;
const STOCK_SIZES: [usize; 4] = [300, 2 << 10, 6 << 10, 14 << 10];

/// Two cases, of which the second takes what the first gives, as a decoder does an encoder's output.
#[derive(Clone, Debug)]
pub struct RoundTrip {
    pub writer: Case,
    pub reader: Case,
    /// The flag that makes the program read its own output.
    pub flag: usize,
    /// What the writer has made already. Only one outside the scope has any, since it may need far
    /// more than the search's limits allow.
    pub stock: Vec<Vec<u8>>,
}

/// What a run made: the first file that it wrote, with its name, or else what it printed.
pub fn product(outcome: &Outcome) -> (Option<&[u8]>, &[u8]) {
    let mut written = outcome.changes.iter().filter_map(|(path, entry)| match entry {
        Some(Entry::File(contents)) if !contents.is_empty() => {
            Some((Some(path.as_bytes()), &contents[..]))
        }
        _ => None,
    });
    written.next().unwrap_or((None, &outcome.stdout))
}

impl Search<'_> {
    pub fn round_trips(&self) -> &[RoundTrip] {
        &self.round_trips
    }

    /// Finds the flags with which the program refuses a plain case's input, but takes what it has
    /// itself made of that input. No mutation would arrive at a compressed stream or a syntax tree.
    pub(super) fn seed_round_trips(&mut self) -> Result<()> {
        let interface = self.reference().interface();
        let Some((base, _)) = self.bases_with_data().next() else { return Ok(()) };
        let switches = (0..interface.flags.len())
            .filter(|&flag| interface.flags[flag].takes == Takes::Nothing);
        let with_switch = |flag: usize| {
            let (mut case, rng) = (base.clone(), &mut self.rng("round trip", flag as u64));
            interface.insert_option(&mut case, interface.spell_plainly(flag, None, rng), rng);
            (case, Some(flag))
        };
        let mut cases = Vec::from_iter(
            [(base.clone(), None)].into_iter().chain(switches.take(MAX_FLAGS).map(with_switch)),
        );
        cases.retain(|(case, _)| self.admits(case));
        let run = |case: &Case| -> Result<(Ending, Outcome)> {
            let outcome = self.run_sized(case)?.outcome;
            Ok((interface.conventions.ending(case, &outcome), outcome))
        };
        let runs: Vec<(Ending, Outcome)> =
            cases.par_iter().map(|(case, _)| run(case)).collect::<Result<_>>()?;
        let (mut writers, mut refused) = (Vec::<(&Case, &[u8])>::new(), Vec::new());
        for ((case, flag), (ending, outcome)) in cases.iter().zip(&runs) {
            let output = product(outcome).1;
            let is_new = !output.is_empty() && writers.iter().all(|(_, other)| *other != output);
            match ending {
                Ending::Answer if is_new && !interface.describes_itself(output) => {
                    writers.push((case, output))
                }
                Ending::Error if outcome.end.exit_code().is_some() => {
                    refused.extend(flag.map(|flag| (case, flag)))
                }
                _ => {}
            }
        }
        let try_outputs = |&(case, flag): &(&Case, usize)| -> Result<Option<RoundTrip>> {
            for &(writer, output) in writers.iter().take(MAX_OUTPUTS) {
                let mut reader = case.clone();
                Field::data(case, interface)
                    .inspect(|field| field.set(&mut reader, output.to_vec()));
                if run(&reader)?.0 == Ending::Answer {
                    return Ok(Some(RoundTrip {
                        writer: writer.clone(),
                        reader,
                        flag,
                        stock: Vec::new(),
                    }));
                }
            }
            Ok(None)
        };
        refused.truncate(MAX_READERS);
        let found: Vec<Option<RoundTrip>> =
            refused.par_iter().map(try_outputs).collect::<Result<_>>()?;
        let led = self.led_round_trip()?;
        self.round_trips = found.into_iter().flatten().chain(led).collect();
        self.add_seeds(self.round_trips.iter().map(|trip| trip.reader.clone()).collect());
        Ok(())
    }

    /// Where the scope keeps to a decoder, as with `-d`, the program without that flag may still
    /// write its input. The writer is no test, so the scope does not bind it.
    fn led_round_trip(&self) -> Result<Option<RoundTrip>> {
        let (reference, interface) = (self.reference(), self.reference().interface());
        let led = Case::with_args(reference.scope().leading_args.iter().map(String::as_str));
        let [flag] = interface.flags_of(&led)[..] else { return Ok(None) };
        let is_switch = |&it: &usize| it != flag && interface.flags[it].takes == Takes::Nothing;
        let switches = Vec::from_iter((0..interface.flags.len()).filter(is_switch));
        let undone = |index: usize| -> Result<Option<[Case; 2]>> {
            let mut rng = self.rng("stock", index as u64);
            let kind = Kind::VARIANTS[index % Kind::VARIANTS.len()];
            let stdin = kind.sample(STOCK_SIZES[index % STOCK_SIZES.len()], &mut rng);
            let switch = pick(&switches, &mut rng).filter(|_| index > 0 && rng.bool());
            let args = switch.map(|&switch| interface.spell_as_shown(switch, None));
            let writer = Case { args: args.unwrap_or_default(), stdin, ..Case::default() };
            let reader = Case { stdin: reference.run(&writer)?.outcome.stdout, ..led.clone() };
            let is_undone = reader.stdin != writer.stdin
                && self.admits(&reader)
                && self.run_sized(&reader)?.outcome.stdout == writer.stdin;
            Ok(is_undone.then_some([writer, reader]))
        };
        let Some([writer, reader]) = undone(0)? else { return Ok(None) };
        let pairs: Vec<_> = (0..STOCK).into_par_iter().map(undone).collect::<Result<_>>()?;
        let stock = pairs.into_iter().flatten().map(|[_, reader]| reader.stdin).collect();
        Ok(Some(RoundTrip { writer, reader, flag, stock }))
    }
}
