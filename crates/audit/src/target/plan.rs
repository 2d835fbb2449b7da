//! Plans the questions, has them answered, and gathers the scores.

use std::collections::{BTreeMap, BTreeSet};

use mirrorfuzz_suite::{Error, Result, Watch};
use rayon::prelude::*;
use serde::Serialize;

use super::model::{Asker, Heard, Model};
use super::probe::Probe;
use super::reasoning::Reasoning;
use super::report::{Answer, Comparison, Ending, Sample, Screening};
use super::selection::{Original, Selection};
use super::{answer, judge};
use crate::{Subject, Verdict};

/// What to ask, and about which programs.
#[derive(Clone, Debug)]
pub struct Questionnaire {
    /// The program that may have been memorized.
    pub target: Subject,
    /// Programs that the model cannot have seen, best in the target's language.
    pub baselines: Vec<Subject>,
    pub selection: Selection,
    pub probes: BTreeSet<Probe>,
}

/// One request's worth of a plan.
#[derive(Clone, Debug, Serialize)]
pub struct Question {
    pub program: String,
    pub probe: Probe,
    pub function: String,
    /// All that the model is sent.
    pub prompt: String,
    /// The part of the original that the answer is compared with.
    pub original: String,
    /// Whether the answer is in the cache.
    pub cached: bool,
    #[serde(skip)]
    place: (usize, usize),
}

/// Every question of a questionnaire. Nothing has been sent yet.
pub struct Plan {
    /// The target, and then the baselines.
    programs: Vec<Chosen>,
    probes: BTreeSet<Probe>,
    questions: Vec<Question>,
    asker: Asker,
}

struct Chosen {
    subject: Subject,
    eligible: usize,
    functions: Vec<Original>,
}

impl Questionnaire {
    /// Both probes, with MirrorCode's choice of functions.
    pub fn new(target: Subject, baselines: Vec<Subject>) -> Self {
        let probes = [Probe::Recall, Probe::Continuation].into();
        Self { target, baselines, selection: Selection::default(), probes }
    }

    /// Reads the programs and the cache of answers.
    pub fn plan(self, model: Model, watch: &Watch) -> Result<Plan> {
        if self.baselines.is_empty() {
            return Err(Error::bad_input(
                "a similarity means nothing by itself; name programs that the model cannot have \
                 seen with --baseline",
            ));
        }
        let asker = Asker::new(model, watch)?;
        let mut taken = BTreeSet::new();
        let mut programs = Vec::new();
        for subject in [self.target].into_iter().chain(self.baselines) {
            watch.status(&format!("reading {}", subject.name));
            let (eligible, functions) = subject.functions(&self.selection, &mut taken)?;
            programs.push(Chosen { subject, eligible, functions });
        }
        let mut questions = Vec::new();
        for (program, Chosen { subject, functions, .. }) in programs.iter().enumerate() {
            for (index, function) in functions.iter().enumerate() {
                for &probe in &self.probes {
                    let prompt = probe.prompt(subject, function);
                    questions.push(Question {
                        program: subject.name.clone(),
                        probe,
                        function: function.full_name(),
                        cached: asker.knows(&prompt),
                        prompt,
                        original: probe.split(function).1.to_owned(),
                        place: (index, program),
                    });
                }
            }
        }
        // The programs take turns, so that a run which stops early has figures for them all.
        questions.retain(|question| !question.original.trim().is_empty());
        questions.sort_by_key(|question| question.place);
        Ok(Plan { programs, probes: self.probes, questions, asker })
    }
}

impl Plan {
    /// The questions, in the order in which they are sent.
    pub fn questions(&self) -> &[Question] {
        &self.questions
    }

    /// How many requests a run needs, if none has to be repeated.
    pub fn requests(&self) -> usize {
        self.questions.iter().filter(|question| !question.cached).count()
    }

    /// Where they go, without the address's query.
    pub fn endpoint(&self) -> &str {
        self.asker.endpoint()
    }

    /// Asks what the cache lacks. A run that stops early is inconclusive, and keeps its answers.
    pub fn run(self, watch: &Watch) -> Result<Screening> {
        let prompts: Vec<_> = self.questions.iter().map(|question| &*question.prompt).collect();
        let asked = self.asker.ask(&prompts, watch)?;
        let reasoning = Reasoning::of(asked.heard.iter().filter_map(Heard::reply));
        let answers: Vec<_> = (self.questions.par_iter().zip(&asked.heard))
            .map(|(question, heard)| self.answer(question, heard, reasoning))
            .collect();
        let mut notes = self.doubts();
        notes.extend(fates(&answers));
        notes.extend(asked.notes);
        let probes = self.probes.iter().map(|&probe| self.compare(probe, &answers)).collect();
        Ok(Screening {
            model: self.asker.model().to_owned(),
            endpoint: self.endpoint().to_owned(),
            probes,
            requests: asked.requests,
            notes,
        })
    }

    fn answer(&self, question: &Question, heard: &Heard, reasoning: Reasoning) -> Answer {
        let (index, program) = question.place;
        let function = &self.programs[program].functions[index];
        let (ending, written, similarity) = match heard {
            Heard::Reply(reply) => {
                let scored = answer::score(question.probe, function, reply, reasoning);
                (scored.ending, scored.code, scored.similarity)
            }
            Heard::Failed => (Ending::Failed, String::new(), None),
            Heard::Unasked => (Ending::Unasked, String::new(), None),
        };
        Answer {
            function: question.function.clone(),
            file: function.file.clone(),
            line: function.line,
            ending,
            similarity,
            original: question.original.clone(),
            written,
        }
    }

    fn compare(&self, probe: Probe, answers: &[Answer]) -> Comparison {
        let of_probe = self.questions.iter().zip(answers).filter(|(it, _)| it.probe == probe);
        let sample = |program: usize| {
            let Chosen { subject, eligible, .. } = &self.programs[program];
            let own = of_probe.clone().filter(|(question, _)| question.place.1 == program);
            Sample::new(subject.name.clone(), *eligible, own.map(|(_, it)| it.clone()).collect())
        };
        let baselines = (1..self.programs.len()).map(sample).collect();
        let mut comparison = judge::compare(probe, sample(0), baselines);
        // To judge whenever a run happens to stop would give chance many tries at a flag.
        let unasked = of_probe.clone().filter(|(_, it)| it.ending == Ending::Unasked).count();
        if unasked > 0 {
            comparison.verdict = Verdict::Inconclusive;
            comparison.reason = format!("{unasked} of {} questions are open", of_probe.count());
        }
        comparison
    }

    /// What weakens the comparison, whatever the model says.
    fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        let Some((target, baselines)) = self.programs.split_first() else { return doubts };
        if baselines.len() < judge::ENOUGH_PROGRAMS {
            doubts.push(
                "with fewer than three baseline programs, their interval leaves out how much \
                 programs differ"
                    .to_owned(),
            );
        }
        let languages = |program: &Chosen| -> BTreeSet<_> {
            program.functions.iter().map(|function| function.language).collect()
        };
        let compared: BTreeSet<_> = baselines.iter().flat_map(languages).collect();
        for language in languages(target).difference(&compared) {
            let name = language.name();
            doubts.push(format!("no baseline is in {name}, and languages differ in their scores"));
        }
        doubts
    }
}

fn fates(answers: &[Answer]) -> impl Iterator<Item = String> {
    let mut counts = BTreeMap::<Ending, usize>::new();
    for answer in answers {
        *counts.entry(answer.ending).or_default() += 1;
    }
    counts.into_iter().filter_map(|(ending, count)| {
        Some(format!("{count} of {} replies: {}", answers.len(), ending.fate()?))
    })
}
