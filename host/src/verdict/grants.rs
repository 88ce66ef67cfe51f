use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What the operator allows beyond reading the files that git would ship. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    /// Sealed commands may run, confined.
    pub command: bool,
    /// Sealed questions may go to the judge.
    pub judge: bool,
    /// Commands may use the network.
    pub network: bool,
    /// Where no sandbox can start, commands may run without one.
    pub unconfined: bool,
    /// Globs of ignored or secret-looking files whose content may be read.
    pub read: Vec<String>,
    /// Names of the variables that commands inherit.
    pub env: Vec<String>,
    /// Further folders that commands may read.
    pub paths: Vec<PathBuf>,
}
