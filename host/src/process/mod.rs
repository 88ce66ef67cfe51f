//! Child processes, the means to stop work early, and the operator's own folders and configuration.

mod config;
mod home;
mod job;
mod keeper;
mod stop;

use std::path::{Path, PathBuf};

pub use config::{Config, ConfigError, JudgeConfig, JudgeKind, Workflow};
pub use home::{Home, NoHome};
pub use job::{Exit, Finished, Job};
pub use stop::Stop;

/// The first program of that name on sealgate's own `PATH`. Relative entries are passed over,
/// because they would let a workspace supply the program.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|candidate| is_program(candidate))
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
