use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A native command as a packet seals it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SealedCommand {
    /// The program and its arguments. Never empty.
    pub argv: Vec<String>,
    /// The folder it runs in, beneath the root. Empty for the root itself.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cwd: String,
    /// Literal variables.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Globs, from the root, of the reports that it writes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reports: Vec<String>,
}
