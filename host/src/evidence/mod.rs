//! Facts that files alone cannot give: what a command did, and what a judge thinks.
//!
//! The verifier takes both as traits, so a test or an embedding program can supply its own.

mod command;
mod judge;

use std::path::PathBuf;
use std::time::Duration;

pub use self::command::NativeCommands;
pub use self::judge::{ChosenJudge, choose_judge};
pub(crate) use self::judge::{LUNA, Paper};
use crate::packet::SealedCommand;
use crate::process::Stop;
use crate::verdict::{Confinement, Evidence, Grants, Refusal};
pub use crate::workspace::View;

/// The surroundings of one command or one question.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// The workspace. Its `read` refuses whatever the packet may not see.
    pub view: &'a View,
    /// What the operator allows.
    pub grants: &'a Grants,
    /// Files and folders that must stay out of sight wherever they are: keys, sealgate's own state.
    pub private: &'a [PathBuf],
    /// How long it may take.
    pub timeout: Duration,
    /// Ends it sooner.
    pub stop: &'a Stop,
}

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// By itself, with this exit code.
    Exited(i32),
    /// By this signal.
    Signalled(i32),
    /// It was ended after this long.
    TimedOut(Duration),
    /// It was ended at another limit, which the text names.
    OverLimit(String),
}

/// What a command did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandOutcome {
    /// How it ended.
    pub ending: Ending,
    /// Standard output and standard error as one text.
    pub output: String,
    /// The path and content of each matching report that this run wrote, in path order.
    pub reports: Vec<(String, Vec<u8>)>,
    /// How it was held in. A scripted result has none.
    pub confinement: Option<Confinement>,
}

/// Runs sealed commands. The verifier has already checked the `command` grant.
pub trait Commands: Send + Sync {
    /// Runs one, leaving the workspace as it was. A command that cannot start is a refusal.
    fn run(&self, command: &SealedCommand, scene: Scene<'_>) -> Result<CommandOutcome, Refusal>;
}

/// What a judge is asked, and shown.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    /// The packet's goal.
    pub goal: &'a str,
    /// The sealed question.
    pub question: &'a str,
    /// The files that the guest gathered. Each can be read through the scene's view.
    pub files: &'a [String],
    /// The title and text of each of the guest's notes.
    pub notes: &'a [(String, String)],
    /// In a goal, what the worker last reported. The judge is then shown the changes too.
    pub worker_result: Option<&'a str>,
}

/// A judge's answer. The verifier checks its citations again before a guest sees them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// Whether the answer to the question is yes.
    pub met: bool,
    /// Why.
    pub reason: String,
    /// What to do about it.
    pub suggestion: Option<String>,
    /// Places in the view or, with an excerpt and no path, in the worker's result.
    pub citations: Vec<Evidence>,
}

/// An independent model. The verifier has already checked the `judge` grant.
pub trait Judge: Send + Sync {
    /// Whether it could be asked, found out without a model call.
    fn ready(&self) -> Result<(), Refusal>;

    /// Answers one question.
    fn rule(&self, case: Case<'_>, scene: Scene<'_>) -> Result<Ruling, Refusal>;
}
