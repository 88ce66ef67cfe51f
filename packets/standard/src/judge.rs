//! `judge`: the files go to the operator's model, and its checked ruling is the answer.

use sealgate_sdk::{Brief, Check, Finding, Globs, Result, Status, Workspace};
use serde::Deserialize;

use crate::common::require_named;

#[derive(Deserialize)]
pub struct Judge {
    files: Option<Globs>,
    #[serde(default)]
    allow_empty: bool,
}

impl Check for Judge {
    type Config = Self;

    fn decide(Self { files, allow_empty }: Self, workspace: &Workspace) -> Result<Finding> {
        let files = match files {
            Some(globs) if allow_empty => workspace.files_or_none(globs)?,
            Some(globs) => {
                workspace.files(&globs).and_then(|files| require_named(&globs, workspace).map(|()| files))?
            }
            None => Vec::new(),
        };
        let ruling = workspace.ask(&Brief { files, notes: Vec::new() })?;
        let finding = Finding::new(if ruling.met { Status::Met } else { Status::Unmet }, ruling.reason);
        Ok(Finding { suggestion: ruling.suggestion, ..finding }.with(ruling.citations))
    }
}
