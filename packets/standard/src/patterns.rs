//! `contains`, `lacks` and `count`. The host searches, so that all of them share one pass.

use sealgate_sdk::{Check, Evidence, Finding, Plan, Query, Result, Tally, Workspace};
use serde::Deserialize;

use crate::common::{Range, SAMPLES, Scope, counted};

#[derive(Deserialize)]
pub struct Contains {
    #[serde(flatten)]
    scope: Scope,
    pattern: String,
    #[serde(default)]
    any: bool,
}

impl Contains {
    fn query(&self) -> Query {
        Query::new(&self.scope.files, &self.pattern).tally(Tally::Files)
    }
}

impl Check for Contains {
    type Config = Self;

    fn decide(config: Self, workspace: &Workspace) -> Result<Finding> {
        let found = workspace.search(&config.query())?;
        match config.any {
            true => config.scope.require(found.files as usize)?,
            false => config.scope.require_each(found.files as usize, workspace)?,
        }
        let (lacking, files, pattern) =
            (found.files - found.matching_files, counted(found.files, "file"), config.pattern);
        if lacking == 0 || (config.any && found.matching_files > 0) {
            let hits = found.hits.into_iter().take(SAMPLES).map(Evidence::from);
            let reason = format!("`{pattern}` matches in {} of {files}", found.matching_files);
            return Ok(Finding::met(reason).with(hits).out_of(found.matching_files.into()));
        }
        Ok(Finding::unmet(format!("`{pattern}` has no match in {lacking} of {files}"))
            .suggest(if config.any { "Add matching text to one of them" } else { "Add matching text to each" })
            .with(found.unmatched.into_iter().map(Evidence::file))
            .out_of(lacking.into()))
    }

    fn plan(config: Self) -> Plan {
        Plan::search(config.query())
    }
}

#[derive(Deserialize)]
pub struct Lacks {
    #[serde(flatten)]
    scope: Scope,
    pattern: String,
}

impl Check for Lacks {
    type Config = Self;

    fn decide(Self { scope, pattern }: Self, workspace: &Workspace) -> Result<Finding> {
        let found = workspace.search(&Query::new(&scope.files, &pattern))?;
        scope.require(found.files as usize)?;
        if found.count == 0 {
            let reason = format!("`{pattern}` has no match in {}", counted(found.files, "file"));
            return Ok(Finding::met(reason).with([scope.examined(found.files as usize)]));
        }
        let (lines, files) = (counted(found.count, "line"), counted(found.matching_files, "file"));
        Ok(Finding::unmet(format!("`{pattern}` matches {lines} in {files}"))
            .suggest("Remove or rewrite each match")
            .with(found.hits.into_iter().map(Evidence::from))
            .out_of(found.count))
    }

    fn plan(Self { scope, pattern }: Self) -> Plan {
        Plan::search(Query::new(scope.files, pattern))
    }
}

#[derive(Deserialize)]
pub struct Count {
    #[serde(flatten)]
    scope: Scope,
    pattern: String,
    #[serde(flatten)]
    range: Range<u64>,
    #[serde(default)]
    distinct: bool,
}

impl Count {
    fn query(&self) -> Query {
        Query::new(&self.scope.files, &self.pattern).tally(if self.distinct { Tally::Distinct } else { Tally::Matches })
    }
}

impl Check for Count {
    type Config = Self;

    fn decide(config: Self, workspace: &Workspace) -> Result<Finding> {
        let found = workspace.search(&config.query())?;
        config.scope.require(found.files as usize)?;
        let matches = counted(found.count, if config.distinct { "distinct match" } else { "match" });
        let reason = format!("`{}` has {matches} in {}", config.pattern, counted(found.files, "file"));
        let hits = found.hits.into_iter().map(Evidence::from);
        if config.range.holds(found.count) {
            let examined = (found.count == 0).then(|| config.scope.examined(found.files as usize));
            return Ok(Finding::met(reason).with(hits.take(SAMPLES).chain(examined)).out_of(found.count));
        }
        let too_few = config.range.min.is_some_and(|min| found.count < min);
        Ok(Finding::unmet(format!("{reason}, and needs {}", config.range))
            .suggest(if too_few { "Add more" } else { "Remove some" })
            .with(hits)
            .out_of(found.count))
    }

    fn plan(config: Self) -> Plan {
        Plan::search(config.query())
    }
}
