//! A workspace in memory, for testing a check natively with `cargo test`. It needs the feature `testing`.
//!
//! Globs and patterns mean what they do in the host. There are no links or ignore rules, `std::fs` is your real disk,
//! and evidence is not checked: `sealgate test` covers those.

mod facts;
mod search;
#[allow(dead_code, reason = "this is the host's own file, and the host uses more of it")]
mod selection;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use serde_json::json;

use crate::{Check, Ending, Finding, Outcome, Report, Ruling, Workspace, adapter};

type Tree = BTreeMap<String, Vec<u8>>;

/// Files, and optionally a baseline and the results of commands and the judge.
#[derive(Clone, Default)]
pub struct Memory {
    files: Tree,
    withheld: BTreeSet<String>,
    baseline: Option<Tree>,
    outcomes: BTreeMap<String, Outcome>,
    ruling: Option<Ruling>,
    /// The first fact that was missing, which blocks the criterion whatever the check goes on to answer.
    missing: Rc<Cell<Option<String>>>,
}

impl Memory {
    /// An empty workspace with no baseline.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a file.
    pub fn file(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.files.insert(path.into(), content.as_ref().into());
        self
    }

    /// Removes a file.
    pub fn remove(mut self, path: &str) -> Self {
        self.files.remove(path);
        self
    }

    /// Adds a file whose name is seen and whose content is not granted, as with an untracked `.env`.
    pub fn withheld(mut self, path: &str) -> Self {
        self.withheld.insert(path.into());
        self.file(path, "")
    }

    /// Makes the files so far the baseline. What follows is the change.
    pub fn commit(self) -> Self {
        Self { baseline: Some(self.files.clone()), ..self }
    }

    /// Sets how the command of this name exits, what it prints, and the path and content of each report it writes.
    pub fn command(mut self, name: &str, exit: i32, output: &str, reports: &[(&str, &str)]) -> Self {
        let reports = reports.iter().map(|&(path, content)| Report { path: path.into(), content: content.into() });
        let outcome = Outcome { ending: Ending::Exited(exit), output: output.into(), reports: reports.collect() };
        self.outcomes.insert(name.into(), outcome);
        self
    }

    /// Sets the judge's answer.
    pub fn ruling(self, ruling: Ruling) -> Self {
        Self { ruling: Some(ruling), ..self }
    }

    /// Decides one criterion whose `config` table is this JSON.
    pub fn decide<C: Check>(&self, config: serde_json::Value) -> Finding {
        let run = Self { missing: Rc::default(), ..self.clone() };
        let finding = adapter::decide_in::<C>(&run.workspace(), &config.to_string());
        match run.missing.take() {
            Some(cause) if finding.status < crate::Status::Blocked => Finding::blocked(cause),
            _ => finding,
        }
    }

    /// The workspace as a check is given it, for testing a helper function.
    pub fn workspace(&self) -> Workspace {
        Workspace::new(Box::new(self.clone()), 0, 1)
    }
}
