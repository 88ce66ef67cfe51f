//! Reports, receipts and the CI integrations, read and run by outside programs.

mod action;
mod integrations;
mod manual;
mod receipts;
mod reports;

use std::path::{Path, PathBuf};
use std::process::Command;

use sealgate_testkit::{Project, Run, project, repository, tools};

const NO_TODO: &str = "check = 'lacks'\nfiles = 'src/**'\npattern = 'TODO'";
const HAS_README: &str = "check = 'exists'\nfiles = 'README.md'";

/// A project that passes its two criteria.
fn passing() -> Project {
    let project = project!();
    project.criteria(&[NO_TODO, HAS_README]).write("src/a.py", "done = 1\n").write("README.md", "# A\n");
    project
}

/// A program that tests/setup/ci.sh installed.
fn tool(name: &str) -> PathBuf {
    tools().join("ci/bin").join(name)
}

/// Runs one of the readers in outside.py.
fn outside(reader: &str, files: &[&Path]) -> Run {
    Run::of(Command::new(tool("python")).arg(repository().join("tests/ci/outside.py")).arg(reader).args(files))
}
