//! The dashboard, in real Chromium and over plain sockets.

mod browser;
mod guards;

use std::fs;

use sealgate_testkit::{Project, project};

/// Waits for the test to leave a script beside the workspace, and runs it as its turn.
const WORKER: &str = r#"echo "<u>Working</u> in epoch $SEALGATE_EPOCH"
until [ -e "$PWD.turn" ]; do [ -d "$PWD" ] || exit; sleep 0.05; done
mv "$PWD.turn" "$PWD.taken" && . "$PWD.taken""#;

/// A project with no `done.txt` yet, whose operator has a workflow named `scripted`.
fn project() -> Project {
    let project = project!();
    project.criteria(&["check = 'exists'\nfiles = 'done.txt'"]);
    fs::create_dir_all(project.home().join("config")).unwrap();
    fs::write(project.outside("worker.sh"), WORKER).unwrap();
    let workflow = format!("[workflow.scripted]\nargv = ['sh', '{}']", project.outside("worker.sh").display());
    fs::write(project.home().join("config/config.toml"), workflow).unwrap();
    project
}
