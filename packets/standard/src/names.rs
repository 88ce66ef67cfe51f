//! `exists` and `absent`, which look at names alone.

use sealgate_sdk::{Check, EntryKind, Evidence, Finding, Globs, Result, Workspace};
use serde::Deserialize;

use crate::common::{SAMPLES, Scope, counted};

#[derive(Deserialize)]
pub struct Exists {
    #[serde(flatten)]
    scope: Scope,
    min: Option<usize>,
}

impl Check for Exists {
    type Config = Self;

    fn decide(Self { scope, min }: Self, workspace: &Workspace) -> Result<Finding> {
        let mut found = workspace.list(&scope.files)?;
        found.retain(|entry| entry.kind != EntryKind::BrokenLink);
        scope.require(found.len())?;
        let reason = format!("found {} matching {}", counted(found.len(), "file"), scope.files);
        let samples = found.iter().take(SAMPLES).map(|entry| Evidence::file(&entry.path));
        let finding = match min.filter(|&min| found.len() < min) {
            Some(min) => Finding::unmet(format!("{reason}, and need at least {min}")).suggest("Add the missing files"),
            None => Finding::met(reason),
        };
        Ok(finding.with(samples).out_of(found.len() as u64))
    }
}

pub struct Absent;

impl Check for Absent {
    type Config = Scope;

    fn decide(scope: Scope, workspace: &Workspace) -> Result<Finding> {
        // As in `.gitignore`, `*.egg-info` forbids a folder of that name too.
        let beneath = |glob: &String| {
            let (not, name) = glob.split_at(usize::from(glob.starts_with('!')));
            (!name.contains('/') && name.contains(['*', '?'])).then(|| format!("{not}**/{name}/**"))
        };
        let globs =
            Globs(scope.files.iter().flat_map(|glob| [glob.clone()].into_iter().chain(beneath(glob))).collect());
        let found = workspace.list(&globs)?;
        if found.is_empty() {
            // This blocks the check if a link to an ignored folder hides a match.
            workspace.files_or_none(globs)?;
            return Ok(Finding::met(format!("no file matches {}", scope.files)).with([scope.examined(0)]));
        }
        Ok(Finding::unmet(format!("found {} matching {}", counted(found.len(), "file"), scope.files))
            .suggest(if found.len() == 1 { "Remove it" } else { "Remove them" })
            .with(found.into_iter().map(|entry| Evidence::file(entry.path))))
    }
}
