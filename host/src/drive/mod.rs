//! What moves a goal: the loop, the operator's controls, and the hooks of live sessions.
//!
//! Each operation is a method of [`Goals`](crate::goal::Goals), so every front end runs the same code:
//!
//! ```no_run
//! # use sealgate::{agents::AgentKind, drive::NewGoal, goal::{Goals, Worker}, process::Home};
//! let goals = Goals::new(Home::locate()?, "/usr/local/bin/sealgate".into());
//! let wanted = NewGoal {
//!     packet: Some("/src/app/sealgate.toml".into()),
//!     worker: Some(Worker::agent(AgentKind::Codex)),
//!     ..NewGoal::new("Rename User to Account", "/src/app")
//! };
//! let claim = goals.start(&goals.propose(wanted)?)?;
//! goals.detach(claim)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod actor;
mod completion;
mod control;
mod examiner;
pub mod herdr;
mod hook;
pub mod install;
mod instruction;
mod output;
pub(crate) mod prompt;
mod runner;
mod start;
mod supervise;
mod turn;

pub use control::Amendment;
pub use hook::{Answer, Stopping};
pub use instruction::{Control, Instruction};
pub use runner::Progress;
pub use start::{NewGoal, Proposal};
