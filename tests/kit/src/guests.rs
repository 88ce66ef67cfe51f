//! The guests in `tests/guests`, built from source when first wanted.

use std::path::Path;
use std::process::Command;

use crate::{Run, repository};

fn build(folder: &str, package: &str, target: &str, file: &str) -> Vec<u8> {
    let folder = Path::new(folder).join("guests");
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["build", "-q", "--locked", "-p", package, "--target", target, "--target-dir"]).arg(&folder);
    Run::of(cargo.env_remove("RUSTFLAGS").current_dir(repository())).exits(0);
    std::fs::read(folder.join(target).join("debug").join(file)).unwrap()
}

/// The SDK guest, which does what its `config` says. `folder` keeps the build.
pub fn component(folder: &str) -> Vec<u8> {
    build(folder, "sealgate-test-guests", "wasm32-wasip2", "sealgate_test_guests.wasm")
}

/// The plain WASI command, which does what its input says, for `wasm32-wasip2` or `wasm32-wasip1`.
pub fn command(folder: &str, target: &str) -> Vec<u8> {
    let built = tempfile::tempdir_in(folder).unwrap();
    let (source, output) = (repository().join("tests/guests/src/command.rs"), built.path().join("command.wasm"));
    let flags = ["--edition=2024", "-O", "-Cstrip=debuginfo", "--target", target, "-o"];
    Run::of(Command::new("rustc").args(flags).arg(&output).arg(source)).exits(0);
    std::fs::read(output).unwrap()
}
