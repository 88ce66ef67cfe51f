//! The command line: one file for each command, each a thin caller of the library.

mod failure;
mod options;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use failure::Failure;

/// Is this work really done? Sealed acceptance criteria, verified in a sandbox.
#[derive(Parser)]
#[command(name = "sealgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

impl Command {
    fn run(self) -> Result<ExitCode, Failure> {
        match self {}
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(Failure::report)
}
