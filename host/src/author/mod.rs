//! Tools for those who write packets: a scaffold to start from, and cases to test a packet on.

mod case;
mod scaffold;
mod script;
mod suite;

pub use case::{Case, CaseError, Expectation};
pub use scaffold::{Language, ScaffoldError, scaffold};
pub use suite::{CaseResult, Suite, SuiteResult};

/// The JSON Schema of `sealgate.toml`.
pub fn packet_schema() -> String {
    format!("{:#}\n", crate::packet::manifest::schema())
}

/// The JSON Schema of what `verify --format json` prints.
pub fn verdict_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(crate::verdict::Verdict).as_value())
}
