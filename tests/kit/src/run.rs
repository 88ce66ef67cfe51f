use std::process::{Command, Output};

use serde_json::Value;

/// A finished process, with assertions that show all its output when they fail.
#[derive(Debug)]
pub struct Run {
    /// Its exit code, or -1 after a signal.
    pub code: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    /// Runs a command to its end.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")).into()
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either stream has the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.mentions(text), "no {text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that neither stream has the text.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.mentions(text), "{text:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the status of each criterion of a JSON verdict.
    #[track_caller]
    pub fn finds(self, statuses: &[&str]) -> Self {
        let verdict = self.json();
        let found: Vec<_> = verdict["criteria"].as_array().unwrap().iter().map(|c| c["status"].clone()).collect();
        assert_eq!(found, statuses, "{}", self.stdout);
        self
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}
