//! JUnit XML, which CI systems show test by test.

use std::collections::BTreeMap;

use mirrorfuzz_suite::docs::REPORT_SIGNATURE;
use mirrorfuzz_suite::text::{one_line, printable};
use quick_junit::{NonSuccessKind, Property, Report, TestCase, TestCaseStatus, TestSuite};

use crate::{Error, Result};

/// One test, finding or signal.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// The `testsuite` that it is listed under.
    pub group: String,
    /// Its name, which should be the same from run to run.
    pub name: String,
    pub state: State,
    /// One line on why.
    pub message: String,
    /// The rest, such as a command and a diff, with no styles.
    pub body: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Passed,
    /// The program is at fault.
    Failed,
    /// The harness is at fault.
    Error,
    /// It was set aside, as a known difference is.
    Skipped,
}

/// A whole document. Each `testsuite` carries the `properties`, such as digests.
pub fn render(
    name: &str,
    properties: &[(&str, String)],
    entries: impl IntoIterator<Item = Entry>,
) -> Result<String> {
    let line = |text: &str| one_line(text.as_bytes());
    let mut groups: BTreeMap<String, Vec<TestCase>> = BTreeMap::new();
    for entry in entries {
        let mut status = match entry.state {
            State::Passed => TestCaseStatus::success(),
            State::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            State::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
            State::Skipped => TestCaseStatus::skipped(),
        };
        let body = printable(entry.body.as_bytes());
        status.set_message(line(&entry.message)).set_description(&body);
        let mut case = TestCase::new(line(&entry.name), status);
        case.set_classname(line(&format!("{name}.{}", entry.group)));
        if entry.state == State::Passed && !entry.message.is_empty() {
            case.set_system_out(format!("{}\n{body}", line(&entry.message)));
        }
        groups.entry(entry.group).or_default().push(case);
    }
    let mut report = Report::new(line(name));
    for (group, cases) in groups {
        let mut suite = TestSuite::new(line(&group));
        suite.add_properties(properties.iter().map(|(key, it)| Property::new(line(key), line(it))));
        suite.add_test_cases(cases);
        report.add_test_suite(suite);
    }
    let xml = report.to_string();
    let xml = xml.map_err(|cause| Error::no_verdict(format!("cannot write JUnit: {cause}")))?;
    Ok(xml.replacen("?>", &format!("?>\n{REPORT_SIGNATURE}"), 1))
}
