//! What a packet's author uses: `new`, `test`, the SDK's test workspace, tracing, schemas and the examples.

mod cases;
mod debugging;
mod examples;
mod languages;
mod memory;
mod schemas;

use std::path::Path;
use std::process::Command;

use sealgate_testkit::{Run, tools};

/// Runs a command with the component tools on its `PATH`, and one cargo target folder for all guests.
fn build(mut command: Command) -> Run {
    let own = command.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH").map(Into::into));
    let rest = own.or(std::env::var_os("PATH")).unwrap();
    let folders = ["componentize-py/bin", "jco/node_modules/.bin"].map(|folder| tools().join(folder));
    command.env("PATH", std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&rest))).unwrap());
    Run::of(command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests")))
}
