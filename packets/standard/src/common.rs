//! Keys and phrases that several checks share.

use std::fmt::{self, Display};

use sealgate_sdk::{EntryKind, Evidence, Faults, Finding, Globs, Result, Status, Workspace, decode};
use serde::Deserialize;

/// How many files a met criterion names.
pub const SAMPLES: usize = 3;

/// The files that a criterion is about.
#[derive(Deserialize)]
pub struct Scope {
    pub files: Globs,
    #[serde(default)]
    allow_empty: bool,
}

impl Scope {
    /// Ends the check if it examined no file.
    pub fn require(&self, examined: usize) -> Result<()> {
        let reason = || format!("no file matches {}", self.files);
        match (examined, self.allow_empty) {
            (1.., _) => Ok(()),
            (0, true) => Err(Finding::met(reason() + ", which is allowed").with([self.examined(0)]).into_error()),
            (0, false) => Err(Finding::unmet(reason())
                .suggest("Add the file or correct the glob. If none is expected, set `allow_empty = true`")
                .into_error()),
        }
    }

    /// As [`Scope::require`], for a check that each file must meet, so that deleting one is no way to.
    pub fn require_each(&self, examined: usize, workspace: &Workspace) -> Result<()> {
        self.require(examined)?;
        if self.allow_empty { Ok(()) } else { require_named(&self.files, workspace) }
    }

    /// Evidence of how much was looked at.
    pub fn examined(&self, files: usize) -> Evidence {
        Evidence::remark(format!("{} matching {}", counted(files, "file"), self.files))
    }

    /// Gives `examine` the text of each file in this call's share. `holds` completes "in 3 files, …".
    pub fn examine_each(
        &self,
        workspace: &Workspace,
        holds: &str,
        mut examine: impl FnMut(&str, &str, &mut Faults) -> Result<()>,
    ) -> Result<Finding> {
        let files = workspace.files_or_none(&self.files)?;
        self.require_each(files.len(), workspace)?;
        let mut faults = Faults::default();
        for (path, bytes) in workspace.read_each(workspace.share(&files)) {
            match bytes {
                Ok(bytes) => examine(path, &decode(&bytes), &mut faults)?,
                Err(error) if error.finding().status == Status::Unmet => {
                    faults.add(|| Evidence::file(path).note("it is a link that leads to no file in the workspace"));
                }
                Err(error) => return Err(error),
            }
        }
        let samples = workspace.share(&files).iter().filter(|path| files[..SAMPLES.min(files.len())].contains(path));
        let met =
            || Finding::met(format!("in {}, {holds}", counted(files.len(), "file"))).with(samples.map(Evidence::file));
        Ok(faults.into_finding().unwrap_or_else(met))
    }
}

/// The paths that a list of globs names outright.
pub fn named(globs: &Globs) -> Vec<String> {
    let plain = globs.iter().filter(|glob| !glob.starts_with('!') && !glob.contains(['*', '?', '[', '{', '\\']));
    let tidy = |glob: &String| glob.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/");
    plain.map(tidy).filter(|path| !path.is_empty()).collect()
}

/// Ends the check if no file is at or beneath a path that the globs name outright.
pub fn require_named(globs: &Globs, workspace: &Workspace) -> Result<()> {
    let (paths, mut faults) = (named(globs), Faults::default());
    for (path, entry) in paths.iter().zip(workspace.probe(&paths)) {
        match entry.map(|entry| entry.kind) {
            None => faults.add(|| Evidence::file(path).note("it does not exist")),
            Some(EntryKind::Directory) if workspace.files_or_none(path.as_str())?.is_empty() => {
                faults.add(|| Evidence::file(path).note("it is an empty folder"));
            }
            Some(_) => {}
        }
    }
    let fix = "Add the file. If it is optional, choose it with a wildcard or with `{a,b}`";
    faults.into_finding().map_or(Ok(()), |unmet| Err(unmet.suggest(fix).into_error()))
}

/// Inclusive bounds.
#[derive(Clone, Copy, Deserialize)]
pub struct Range<T> {
    pub min: Option<T>,
    pub max: Option<T>,
}

impl Range<u64> {
    pub fn holds(&self, value: u64) -> bool {
        self.min.is_none_or(|min| value >= min) && self.max.is_none_or(|max| value <= max)
    }
}

impl<T: Display + PartialEq> Display for Range<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.min, &self.max) {
            (Some(min), Some(max)) if min == max => write!(f, "exactly {min}"),
            (Some(min), Some(max)) => write!(f, "from {min} to {max}"),
            (Some(min), None) => write!(f, "at least {min}"),
            (None, Some(max)) => write!(f, "at most {max}"),
            (None, None) => f.write_str("any number"),
        }
    }
}

/// A count with its noun: `1 file`, `2 matches`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}{}", if noun.ends_with("ch") { "es" } else { "s" }),
    }
}

/// The start of a long text.
pub fn brief(text: impl Display) -> String {
    let mut text = text.to_string();
    if text.len() > 200 {
        text.truncate(text.floor_char_boundary(200));
        text.push('…');
    }
    text
}
