//! The standard checks: an ordinary guest, with no privilege that another lacks.

mod changes;
mod command;
mod common;
pub mod document;
mod judge;
mod links;
mod measures;
mod names;
mod patterns;
mod report;
mod schema;
mod value;

sealgate_sdk::export_check! {
    "exists" => names::Exists,
    "absent" => names::Absent,
    "contains" => patterns::Contains,
    "lacks" => patterns::Lacks,
    "count" => patterns::Count,
    "size" => measures::Size,
    "digest" => measures::Digest,
    "value" => value::Value,
    "schema" => schema::Schema,
    "links" => links::Links,
    "unchanged" => changes::Unchanged,
    "only-changed" => changes::OnlyChanged,
    "no-new" => changes::NoNew,
    "command" => command::Command,
    "tests" => report::Tests,
    "coverage" => report::Coverage,
    "judge" => judge::Judge,
}
