//! JUnit XML, in the many dialects that runners write.

use std::fmt;

use super::xml::{Element, Step, walk};

/// What one report says. Tests are counted from its cases, never from its totals.
#[derive(Debug, Default)]
pub struct Report {
    /// How many cases passed.
    pub passed: u64,
    /// The cases that failed or had an error.
    pub failed: Vec<Case>,
    /// The cases that did not run.
    pub skipped: Vec<Case>,
    /// How many its totals say were skipped. Some runners write no case for those.
    pub skipped_in_totals: u64,
    outside_cases: Vec<Case>,
    in_totals: Option<Case>,
}

/// A test or a suite, and what the runner said of it.
#[derive(Debug, Default)]
pub struct Case {
    name: String,
    message: String,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.name, if self.message.is_empty() { "" } else { ": " }, self.message)
    }
}

impl Report {
    /// The failures that no case shows: those of a whole suite, or only in the totals.
    pub fn suite_faults(&self) -> impl Iterator<Item = &Case> {
        let explained = !self.failed.is_empty() || !self.outside_cases.is_empty();
        self.outside_cases.iter().chain(self.in_totals.iter().filter(move |_| !explained))
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fate {
    Passed,
    Skipped,
    Failed,
}

/// A suite that is still open, and the skips in its own totals and in those of the suites within it.
struct Suite {
    name: String,
    own_skips: u64,
    inner_skips: u64,
}

#[derive(Default)]
struct Parser {
    report: Report,
    cases: Vec<(Case, Fate)>,
    suites: Vec<Suite>,
    in_failure: bool,
}

/// Reads a report, or says what is wrong with it.
pub fn parse(text: &str) -> Result<Report, String> {
    let mut parser = Parser::default();
    walk(text, &["testsuites", "testsuite"], |step| {
        match step {
            Step::Open(element) => parser.open(&element)?,
            Step::Text(text) => parser.text(text),
            Step::Close(name) => parser.close(name),
        }
        Ok(())
    })?;
    Ok(parser.report)
}

fn first_line(text: &str) -> String {
    crate::common::brief(text.trim_start().lines().next().unwrap_or_default().trim_end())
}

impl Parser {
    fn open(&mut self, element: &Element<'_>) -> Result<(), String> {
        let text = |name| Ok::<_, String>(first_line(&element.attribute(name)?.unwrap_or_default()));
        match element.name() {
            "testsuites" | "testsuite" => {
                let total = |name| match text(name)? {
                    value if value.is_empty() => Ok(0),
                    value => value.parse::<u64>().map_err(|_| format!("`{name}` is \"{value}\", which is no count")),
                };
                let name = Some(text("name")?).filter(|name| !name.is_empty()).unwrap_or_else(|| "a suite".to_owned());
                let faults = total("failures")?.saturating_add(total("errors")?);
                if faults > 0 {
                    let message = format!("its totals have {faults} failed or in error");
                    self.report.in_totals = Some(Case { name: name.clone(), message });
                }
                self.suites.push(Suite { name, own_skips: total("skipped")?.max(total("disabled")?), inner_skips: 0 });
            }
            "testcase" => {
                let (class, name) = (text("classname")?, text("name")?);
                let name = match (class.as_str(), name.as_str()) {
                    ("", "") => "a test with no name".to_owned(),
                    (only, "") | ("", only) => only.to_owned(),
                    (class, name) if name.starts_with(class) => name.to_owned(),
                    (class, name) => format!("{class}::{name}"),
                };
                let fate = |word: String| match word.to_ascii_lowercase().as_str() {
                    "fail" | "failed" | "failure" | "error" | "errored" | "timedout" | "panicked" => Fate::Failed,
                    "skip" | "skipped" | "disabled" | "notrun" | "ignored" | "pending" | "suppressed" => Fate::Skipped,
                    _ => Fate::Passed,
                };
                let (status, result) = (fate(text("status")?), fate(text("result")?));
                self.cases.push((Case { name, message: String::new() }, if status > result { status } else { result }));
            }
            "failure" | "error" => {
                let message = text("message")?;
                self.in_failure = true;
                match self.cases.last_mut() {
                    Some((case, Fate::Failed)) if !case.message.is_empty() => {}
                    Some((case, fate)) => (case.message, *fate) = (message, Fate::Failed),
                    None => {
                        let name = self.suites.last().map(|suite| suite.name.clone()).unwrap_or_default();
                        self.report.outside_cases.push(Case { name, message });
                    }
                }
            }
            "skipped" => {
                if let Some((case, fate)) = self.cases.last_mut().filter(|(_, fate)| *fate != Fate::Failed) {
                    (case.message, *fate) = (text("message")?, Fate::Skipped);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        let case = self.cases.last_mut().map(|(case, _)| case).or(self.report.outside_cases.last_mut());
        if let Some(case) = case.filter(|case| self.in_failure && case.message.is_empty()) {
            case.message = first_line(text);
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            "failure" | "error" => self.in_failure = false,
            "testcase" => match self.cases.pop() {
                Some((case, Fate::Failed)) => self.report.failed.push(case),
                Some((case, Fate::Skipped)) => self.report.skipped.push(case),
                Some((_, Fate::Passed)) => self.report.passed += 1,
                None => {}
            },
            "testsuites" | "testsuite" => {
                let skips = self.suites.pop().map_or(0, |suite| suite.own_skips.max(suite.inner_skips));
                let sum =
                    self.suites.last_mut().map_or(&mut self.report.skipped_in_totals, |outer| &mut outer.inner_skips);
                *sum = sum.saturating_add(skips);
            }
            _ => {}
        }
    }
}
