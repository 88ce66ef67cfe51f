//! `tests` and `coverage`: checks that read the reports of a test run.

pub mod coverage;
pub mod junit;
mod xml;

use std::path::Path;

use sealgate_sdk::{Check, Ending, Evidence, Finding, Globs, Outcome, Result, Workspace, decode};
use serde::Deserialize;

use crate::command::{useful_end, wrong_ending};
use crate::common::{SAMPLES, brief, counted, named, require_named};

/// Where the reports come from.
#[derive(Deserialize)]
struct Source {
    report: Globs,
    #[serde(default)]
    run: bool,
}

/// The reports that were read, and how their command ended.
struct Read {
    paths: Vec<String>,
    outcome: Option<Outcome>,
}

impl Source {
    /// Gives `take` the path and text of each report. One that is missing or malformed ends the check.
    fn read(
        &self,
        workspace: &Workspace,
        mut take: impl FnMut(&str, &str) -> std::result::Result<(), String>,
    ) -> Result<Read> {
        let mut read = Read { paths: Vec::new(), outcome: self.run.then(|| workspace.run("run")).transpose()? };
        let reports = match &mut read.outcome {
            Some(outcome) => outcome.reports.drain(..).map(|report| (report.path, report.content)).collect(),
            None => {
                let paths = workspace.files(&self.report)?;
                require_named(&self.report, workspace)?;
                workspace
                    .read_each(&paths)
                    .map(|(path, bytes)| Ok((path.to_owned(), bytes?)))
                    .collect::<Result<Vec<_>>>()?
            }
        };
        let is_written = |name: &String| reports.iter().any(|(path, _)| Path::new(path).starts_with(name));
        let unwritten = named(&self.report).into_iter().find(|name| !is_written(name)).map(|name| format!("`{name}`"));
        let is_short = reports.is_empty() || unwritten.is_some();
        if let Some(outcome) =
            read.outcome.as_ref().filter(|outcome| is_short || !matches!(outcome.ending, Ending::Exited(_)))
        {
            let wanted = unwritten.unwrap_or_else(|| self.report.to_string());
            let silent = Finding::unmet(format!("this run of the command wrote no report that matches {wanted}"))
                .suggest("Have the command write it there; `report` is a path from the root. One that was there before does not count");
            let unmet = wrong_ending(outcome, 0).unwrap_or_else(|| silent.with(useful_end(&outcome.output)));
            // A wide glob such as `*.xml` takes `pom.xml` too, which may be why the command failed.
            let shipped = workspace.list(&self.report)?.into_iter().filter(|entry| !entry.withheld).take(SAMPLES);
            let note = "`report` matches it, so the command ran without it";
            return Err(unmet.with(shipped.map(|entry| Evidence::file(entry.path).note(note))).into_error());
        }
        for (path, bytes) in reports {
            if let Err(problem) = take(&path, &decode(&bytes)) {
                let malformed = Finding::unmet(format!("{path} {problem}")).with([Evidence::file(path)]);
                return Err(malformed
                    .with(read.failure().into_iter().flat_map(|failure| failure.evidence))
                    .into_error());
            }
            read.paths.push(path);
        }
        Ok(read)
    }
}

impl Read {
    fn failure(&self) -> Option<Finding> {
        wrong_ending(self.outcome.as_ref()?, 0)
    }

    fn samples(&self) -> impl Iterator<Item = Evidence> {
        self.paths.iter().take(SAMPLES).map(Evidence::file)
    }
}

#[derive(Deserialize)]
pub(crate) struct Tests {
    #[serde(flatten)]
    source: Source,
    min: Option<u64>,
    max_skipped: Option<u64>,
}

impl Check for Tests {
    type Config = Self;

    fn decide(Self { source, min, max_skipped }: Self, workspace: &Workspace) -> Result<Finding> {
        let (mut ran, mut failed, mut skipped) = (0, 0, 0u64);
        let (mut failures, mut skips) = (Vec::new(), Vec::new());
        let read = source.read(workspace, |path, text| {
            let report = junit::parse(text).map_err(|problem| format!("is not a JUnit report: {problem}"))?;
            ran += report.passed + report.failed.len() as u64;
            failed += report.failed.len();
            skipped = skipped.saturating_add(report.skipped_in_totals.max(report.skipped.len() as u64));
            let cite = |case: &junit::Case| Evidence::file(path).note(brief(case));
            failures.extend(report.failed.iter().chain(report.suite_faults()).map(cite));
            skips.extend(report.skipped.iter().map(cite));
            Ok(())
        })?;
        if let Some(first) = failures.first().and_then(|evidence| evidence.note.clone()) {
            let reason = match failed {
                0 => format!("no test case failed, but the run did: {first}"),
                _ => format!("{failed} of {} failed, first {first}", counted(ran, "test")),
            };
            return Ok(Finding::unmet(reason).suggest("Fix the code so that these tests pass").with(failures));
        }
        if let Some(failure) = read.failure() {
            return Ok(failure);
        }
        let (min, and_skipped) =
            (min.unwrap_or(1), if skipped > 0 { format!(" ({skipped} skipped)") } else { String::new() });
        let finding = match max_skipped.filter(|&most| skipped > most) {
            Some(most) => Finding::unmet(format!("{} skipped, and at most {most} may be", counted(skipped, "test")))
                .suggest("Make the skipped tests run")
                .with(skips),
            None if ran < min => {
                Finding::unmet(format!("{} ran{and_skipped}, and at least {min} must", counted(ran, "test")))
                    .suggest("Bring back the tests that were removed or skipped, or check what the runner collects")
                    .with(skips)
            }
            None => Finding::met(format!("{} passed{and_skipped}", counted(ran, "test"))),
        };
        Ok(if finding.evidence.is_empty() { finding.with(read.samples()) } else { finding })
    }
}

#[derive(Deserialize)]
pub(crate) struct Coverage {
    #[serde(flatten)]
    source: Source,
    #[serde(default)]
    min: f64,
}

impl Check for Coverage {
    type Config = Self;

    fn decide(Self { source, min }: Self, workspace: &Workspace) -> Result<Finding> {
        let mut lines = coverage::Lines::default();
        let read = source.read(workspace, |_, text| {
            lines.add(text).map_err(|problem| format!("is not an lcov or Cobertura report: {problem}"))
        })?;
        if let Some(failure) = read.failure() {
            return Ok(failure);
        }
        let mut files = lines.files();
        let (covered, total) =
            files.iter().fold((0, 0), |(covered, total), file| (covered + file.covered, total + file.total));
        if total == 0 {
            let empty = Finding::unmet("the coverage report measures no line").with(read.samples());
            return Ok(empty.suggest("Point the coverage tool at the source"));
        }
        // Rounded down, so that a miss never reads as the target.
        let share =
            format!("{}% of lines are covered ({covered} of {total})", (covered * 10_000 / total) as f64 / 100.0);
        if (covered * 100) as f64 / total as f64 >= min {
            return Ok(Finding::met(share).with(read.samples()));
        }
        files.retain(|file| file.covered < file.total);
        files.sort_by_key(|file| std::cmp::Reverse(file.total - file.covered));
        let gaps = files.iter().map(|file| {
            let (missed, first) = (file.total - file.covered, file.first_missed.unwrap_or_default());
            Evidence::remark(format!(
                "{}: {missed} of {} lines not covered, from line {first}",
                brief(&file.name),
                file.total
            ))
        });
        Ok(Finding::unmet(format!("{share}, and {min}% must be"))
            .suggest("Add tests that reach these lines")
            .with(gaps))
    }
}
