//! What the end-to-end tests share: throwaway projects, and the real binary run inside them.

mod agents;
pub mod guests;
mod model;
mod offline;
mod project;
mod run;
mod served;
pub mod server;

use std::path::{Path, PathBuf};

pub use agents::Agents;
pub use model::{ModelServer, Reply};
pub use offline::{SMALL_DISK, offline};
pub use project::Project;
pub use run::Run;
pub use served::{Response, Served};

/// A new, empty [`Project`] that runs the binary under test.
#[macro_export]
macro_rules! project {
    () => {
        $crate::Project::new(env!("CARGO_BIN_EXE_sealgate"))
    };
}

/// The root of this repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the kit is two folders down")
}

/// Where `tests/setup` installs outside programs.
pub fn tools() -> PathBuf {
    std::env::var_os("SEALGATE_TEST_TOOLS").map_or_else(|| repository().join("target/tools"), PathBuf::from)
}

/// A folder of public test data, if `SEALGATE_CORPUS` says where that is.
pub fn corpus(folder: &str) -> Option<PathBuf> {
    let found = std::env::var_os("SEALGATE_CORPUS").map(|corpus| Path::new(&corpus).join(folder));
    if found.is_none() {
        eprintln!("SEALGATE_CORPUS is not set, so the {folder} data is not tested");
    }
    found
}

/// The fenced blocks in one language of a page of this repository, so that a test can run its examples.
pub fn code_blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let fence = format!("\n```{language}\n");
    let blocks: Vec<_> = text.split(&fence).skip(1).map(|rest| rest.split_once("```").unwrap().0.to_owned()).collect();
    assert!(!blocks.is_empty(), "{page} has no {language} example");
    blocks
}
