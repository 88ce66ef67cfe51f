//! Sealed acceptance criteria, verified in a WebAssembly sandbox.
//!
//! A [`packet::Packet`] holds criteria and the code that decides them. A [`verify::Verifier`] runs
//! it against a read-only view of a workspace, and forms a [`verdict::Verdict`].
//!
//! ```
//! use sealgate::packet::{Build, Packet};
//! use sealgate::verify::{Request, Settings, Verifier};
//!
//! let workspace = tempfile::tempdir()?;
//! std::fs::write(workspace.path().join("README.md"), "# Hello\n")?;
//!
//! let manifest = r#"
//!     goal = "Be documented"
//!     criterion = [{ id = "titled", check = "contains", files = "README.md", pattern = "^# " }]
//! "#;
//! let packet = Packet::from_source(manifest, workspace.path(), Build::Never)?;
//! let verifier = Verifier::new(Settings::default());
//! let verdict = verifier.verify(&packet, &Request::new(workspace.path()))?.verdict;
//! assert!(verdict.passed());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agents;
mod author;
mod cli;
mod dashboard;
mod drive;
pub mod evidence;
mod goal;
pub mod packet;
mod process;
pub mod receipt;
pub mod report;
mod sandbox;
pub mod verdict;
pub mod verify;
mod workspace;

/// For the binary and this repository's own tests. Any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::agents::{AgentKind, Usage};
    pub use crate::cli::main;
    pub use crate::drive::NewGoal;
    pub use crate::goal::*;
    pub use crate::process::{Exit, Finished, find_program};
    pub use crate::workspace::{Query, Tally, ViewOptions};
}
