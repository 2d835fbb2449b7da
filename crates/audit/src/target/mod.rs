//! Asks whether a model has memorized a target.
//!
//! The model writes functions of the target, and of baseline programs that it cannot have seen.
//! Each answer is compared with the original, and the target's mean with the baselines'.

mod answer;
mod judge;
mod model;
mod plan;
mod probe;
mod reasoning;
mod report;
mod selection;
mod similarity;

pub use judge::Estimate;
pub use model::{Api, Model, Requests};
pub use plan::{Plan, Question, Questionnaire};
pub use probe::Probe;
pub use report::{Answer, Comparison, Contamination, Ending, Sample, Screening};
pub use selection::Selection;
