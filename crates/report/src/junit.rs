//! Results as JUnit XML.

use std::collections::HashMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::suite::{Results, Standing, TestResult};
use crate::{Argument, Obligation, Status};

impl Results {
    /// An inconclusive test is skipped. A run that is inconclusive as a whole adds an error, so
    /// that it does not look like a pass.
    pub fn junit(&self) -> String {
        let case = |name: String, status| {
            let mut case = TestCase::new(name, status);
            case.set_classname(self.plan.model.as_str());
            case
        };
        let of_test = |result: &TestResult| {
            let mut status = match result.verdict {
                Standing::Pass => TestCaseStatus::success(),
                Standing::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
                Standing::Inconclusive => TestCaseStatus::skipped(),
                Standing::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
            };
            explain(&mut status, &result.reason, &result.text);
            let mut case = case(format!("test {}", result.test), status);
            case.set_time(Duration::from_micros(result.micros));
            case
        };
        let mut suite = TestSuite::new(self.plan.suite.as_str());
        suite.add_test_cases(self.tests.values().map(of_test));
        if let Some(doubt) = self.doubt().filter(|_| self.count(Standing::Fail) == 0) {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
            explain(&mut status, &doubt, "");
            suite.add_test_case(case("the suite as a whole".into(), status));
        }
        document(suite)
    }
}

impl Argument {
    /// A case for each obligation. One that is open is an error, so that it does not look like a
    /// pass; an assumption is skipped.
    pub fn junit(&self) -> String {
        // Of cases with the same name, GitLab keeps only one.
        let mut uses = HashMap::new();
        let case = |(top, own): (&Obligation, &Obligation)| {
            let mut status = match own.status {
                Status::Proved | Status::Reused | Status::Tested => TestCaseStatus::success(),
                Status::Assumed | Status::Skipped => TestCaseStatus::skipped(),
                Status::Open => TestCaseStatus::non_success(NonSuccessKind::Error),
                Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            };
            let summary = format!("{} {}", own.status.word(), own.note);
            let evidence = own.evidence.as_ref().map_or("", |evidence| &evidence.text);
            explain(&mut status, summary.trim_end(), evidence);
            let count: &mut usize = uses.entry((top.claim.clone(), own.claim.clone())).or_default();
            *count += 1;
            let name =
                if *count > 1 { format!("{} ({count})", own.claim) } else { own.claim.clone() };
            let mut case = TestCase::new(name, status);
            case.set_classname(top.claim.as_str()).set_system_out(summary.trim_end());
            case
        };
        let mut suite = TestSuite::new("verify");
        suite.add_test_cases(self.leaves().into_iter().map(case));
        document(suite)
    }
}

/// Jenkins shows the message, and GitLab only the text, so that has the reason too.
fn explain(status: &mut TestCaseStatus, reason: &str, details: &str) {
    let details = anstream::adapter::strip_str(details);
    status.set_message(reason).set_description(format!("{reason}\n{details}").trim_end());
}

fn document(suite: TestSuite) -> String {
    let mut report = Report::new("tioco");
    report.add_test_suite(suite);
    let text = report.to_string().expect("writing to a string does not fail");
    // The library leaves out control characters, but XML forbids these two as well.
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
