//! Child processes, the means to stop work early, and the operator's own folders and configuration.

mod config;
mod home;
mod job;
mod keeper;
mod stop;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use config::{CommandsConfig, Config, ConfigError, JudgeConfig, JudgeKind, Workflow};
pub use home::{Home, NoHome};
pub use job::{Exit, Finished, Job};
pub use stop::Stop;

/// The first program of that name on sealgate's own `PATH`. Relative entries are passed over,
/// because they would let a workspace supply the program.
pub fn find_program(name: &str) -> Option<PathBuf> {
    programs(name).next()
}

/// Like [`find_program`], for a program that is trusted: one that the workspace supplies is passed over.
pub fn find_program_outside(name: &str, root: &Path) -> Option<PathBuf> {
    let outside = |path: &Path| path.canonicalize().is_ok_and(|real| !real.starts_with(root));
    programs(name).find(|program| outside(program) && program.parent().is_some_and(outside))
}

fn programs(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders
        .into_iter()
        .filter(|folder| folder.is_absolute())
        .map(move |folder| folder.join(name))
        .filter(|path| is_program(path))
}

pub(crate) fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// A limit in bytes, in the largest unit of which it has at least one.
pub(crate) fn size(bytes: u64) -> String {
    let step = (bytes.max(1).ilog2() / 10).min(3);
    let amount = format!("{:.1}", bytes as f64 / (1u64 << (10 * step)) as f64);
    format!("{} {}", amount.trim_end_matches(".0"), ["bytes", "KiB", "MiB", "GiB"][step as usize])
}

/// Parses `90s`, `5m`, `1h 30m`, or a bare number of seconds. Zero and over a year are refused.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    const YEAR: Duration = Duration::from_secs(366 * 24 * 3600);
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    match parsed.map_err(|error| format!("{error}; write it as in 90s, 5m or 2h"))? {
        duration if duration.is_zero() || duration > YEAR => Err("it must be more than zero and at most a year".into()),
        duration => Ok(duration),
    }
}
