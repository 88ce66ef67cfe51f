//! `size` and `digest`, from the host's measurements.

use sealgate_sdk::{Check, Evidence, Faults, Finding, Measurement, Result, SizeUnit, Workspace};
use serde::Deserialize;

use crate::common::{Range, SAMPLES, Scope, counted};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Unit {
    #[default]
    Lines,
    Words,
    Bytes,
}

#[derive(Deserialize)]
pub struct Size {
    #[serde(flatten)]
    scope: Scope,
    #[serde(default)]
    unit: Unit,
    #[serde(flatten)]
    range: Range<u64>,
}

impl Check for Size {
    type Config = Self;

    fn decide(Self { scope, unit, range }: Self, workspace: &Workspace) -> Result<Finding> {
        let (unit, noun) = match unit {
            Unit::Lines => (SizeUnit::Lines, "line"),
            Unit::Words => (SizeUnit::Words, "word"),
            Unit::Bytes => (SizeUnit::Bytes, "byte"),
        };
        let files = workspace.measure(&scope.files, unit)?;
        scope.require_each(files.len(), workspace)?;
        let size = |file: &Measurement| counted(file.size, noun);
        let mut faults = Faults::default();
        for file in files.iter().filter(|file| !range.holds(file.size)) {
            faults.add(|| Evidence::file(&file.path).note(format!("it has {}, and needs {range}", size(file))));
        }
        let samples = files.iter().take(SAMPLES).map(|file| Evidence::file(&file.path).note(size(file)));
        let met = Finding::met(format!("in {}, the number of {noun}s is {range}", counted(files.len(), "file")));
        Ok(faults.into_finding().map_or(met.with(samples), |unmet| unmet.suggest("Bring each file into that range")))
    }
}

#[derive(Deserialize)]
pub struct Digest {
    #[serde(flatten)]
    scope: Scope,
    sha256: String,
}

impl Check for Digest {
    type Config = Self;

    fn decide(Self { scope, sha256 }: Self, workspace: &Workspace) -> Result<Finding> {
        let files = workspace.measure(&scope.files, SizeUnit::Bytes)?;
        scope.require_each(files.len(), workspace)?;
        let mut faults = Faults::default();
        for file in files.iter().filter(|file| file.sha256 != sha256) {
            faults.add(|| Evidence::file(&file.path).note(format!("its SHA-256 is {}, not {sha256}", file.sha256)));
        }
        let samples = files.iter().take(SAMPLES).map(|file| Evidence::file(&file.path));
        let met = Finding::met(format!("in {}, the content is the pinned one", counted(files.len(), "file")));
        let fix = "Restore the pinned bytes. Line endings and a byte order mark count";
        Ok(faults.into_finding().map_or(met.with(samples), |unmet| unmet.suggest(fix)))
    }
}
