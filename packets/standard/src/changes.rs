//! `unchanged`, `only-changed` and `no-new`, which compare with the baseline.

use std::collections::{HashMap, HashSet};

use sealgate_sdk::{
    Change, ChangeKind, Check, Evidence, Finding, Globs, MOST_EVIDENCE, Query, Result, Tally, Workspace,
};
use serde::Deserialize;

use crate::common::{Scope, counted};

fn evidence(change: Change) -> Evidence {
    Evidence::file(change.path).note(match change.kind {
        ChangeKind::Added => "added",
        ChangeKind::Removed => "removed",
        ChangeKind::Modified => "modified",
        ChangeKind::Mode => "its executable bit changed",
    })
}

#[derive(Deserialize)]
pub struct Unchanged {
    #[serde(flatten)]
    scope: Scope,
    #[serde(default)]
    allow_added: bool,
}

impl Check for Unchanged {
    type Config = Self;

    fn decide(Self { scope, allow_added }: Self, workspace: &Workspace) -> Result<Finding> {
        let mut compared = workspace.changes(&scope.files)?;
        scope.require(compared.files as usize)?;
        compared.changes.retain(|change| !(allow_added && change.kind == ChangeKind::Added));
        let files = counted(compared.files, "file");
        if compared.changes.is_empty() {
            let how = if allow_added { "edited or removed" } else { "changed" };
            return Ok(
                Finding::met(format!("of {files}, none was {how}")).with([scope.examined(compared.files as usize)])
            );
        }
        Ok(Finding::unmet(format!("{} of {files} changed since the baseline", compared.changes.len()))
            .suggest("Put each back as it was")
            .with(compared.changes.into_iter().map(evidence)))
    }
}

pub struct OnlyChanged;

impl Check for OnlyChanged {
    type Config = Scope;

    fn decide(scope: Scope, workspace: &Workspace) -> Result<Finding> {
        let all = workspace.changes("**")?;
        let allowed: HashSet<String> =
            workspace.changes(&scope.files)?.changes.into_iter().map(|change| change.path).collect();
        let strays: Vec<Change> = all.changes.into_iter().filter(|change| !allowed.contains(&change.path)).collect();
        if strays.is_empty() {
            let reason = format!("{} changed, and none outside {}", counted(allowed.len(), "file"), scope.files);
            return Ok(
                Finding::met(reason).with([Evidence::remark(format!("{} compared", counted(all.files, "file")))])
            );
        }
        Ok(Finding::unmet(format!("{} outside {} changed", counted(strays.len(), "file"), scope.files))
            .suggest("Put each back as it was")
            .with(strays.into_iter().map(evidence)))
    }
}

#[derive(Deserialize)]
pub struct NoNew {
    #[serde(flatten)]
    scope: Scope,
    pattern: String,
}

impl Check for NoNew {
    type Config = Self;

    fn decide(Self { scope, pattern }: Self, workspace: &Workspace) -> Result<Finding> {
        let compared = workspace.changes(&scope.files)?;
        scope.require(compared.files as usize)?;
        let query = |files: Globs| Query::new(files, &pattern).tally(Tally::Matches);
        let mut suspects = workspace.search(&query(scope.files.clone()).limit(0).per_file())?.per_file;
        let changed: HashSet<&str> = compared.changes.iter().map(|change| change.path.as_str()).collect();
        // A name that leads through a link has whatever is new in the file that it leads to.
        let entries = workspace.probe(&suspects.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
        let mut is_link = entries.into_iter().map(|entry| entry.is_some_and(|entry| entry.target.is_some()));
        suspects.retain(|file| is_link.next() == Some(true) || changed.contains(file.path.as_str()));
        let paths = Globs::exactly(suspects.iter().map(|file| file.path.as_str()));
        let before = workspace.search_baseline(&query(paths).limit(0).per_file())?;
        let before: HashMap<&str, u64> = before.per_file.iter().map(|file| (file.path.as_str(), file.count)).collect();
        let growth = suspects.iter().map(|file| {
            (&file.path, file.count.saturating_sub(before.get(file.path.as_str()).map_or(0, |&count| count)))
        });
        let grown: Vec<(&String, u64)> = growth.filter(|&(_, growth)| growth > 0).collect();
        if grown.is_empty() {
            let reason = format!("`{pattern}` has no new match in {}", counted(compared.files, "file"));
            return Ok(Finding::met(reason).with([scope.examined(compared.files as usize)]));
        }

        let total: u64 = grown.iter().map(|(_, growth)| growth).sum();
        let reason = format!("`{pattern}` has {} in {}", counted(total, "new match"), counted(grown.len(), "file"));
        let mut finding = Finding::unmet(reason).suggest("Remove or rewrite each new match");
        for (path, _) in grown.into_iter().take(MOST_EVIDENCE) {
            let query = query(Globs::exactly([path.as_str()])).limit(u32::MAX);
            finding = finding.with(new_lines(workspace, &query)?);
        }
        Ok(finding.out_of(total))
    }
}

/// The hits in a file whose lines it did not have at the baseline.
fn new_lines(workspace: &Workspace, query: &Query) -> Result<Vec<Evidence>> {
    let mut old = HashMap::<String, usize>::new();
    for hit in workspace.search_baseline(query)?.hits {
        *old.entry(hit.excerpt).or_default() += 1;
    }
    let mut hits = workspace.search(query)?.hits;
    hits.retain(|hit| old.get_mut(&hit.excerpt).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
    Ok(hits.into_iter().map(Evidence::from).collect())
}
