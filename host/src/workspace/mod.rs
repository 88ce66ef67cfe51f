//! The read-only view of a workspace, its baseline, and the record of what was read.

mod baseline;
mod cache;
mod choice;
mod content;
mod disk;
mod git;
mod ignore;
mod ledger;
pub(crate) mod limits;
mod linked;
mod movement;
mod name;
mod record;
mod resolve;
mod search;
mod secrets;
mod selection;
mod view;
mod walk;

pub use baseline::{Baseline, Change, ChangeKind, Comparison};
pub use cache::Cache;
pub(crate) use choice::Choice;
pub(crate) use content::Reader;
pub use content::{Measurement, SizeUnit};
pub(crate) use disk::open_plain;
pub(crate) use git::Revision;
pub(crate) use name::join;
pub use name::{spell, unspell};
pub use record::{Drift, DriftKind, Record, Recorded, RecordedKind};
pub(crate) use resolve::{Found, Lost};
pub use search::{Hit, OwnSource, Query, SearchResult, Tally};
pub(crate) use search::{Pattern, excerpt};
pub(crate) use secrets::{is_dependency_folder, looks_secret};
pub use selection::{InvalidGlob, Selection};
pub use view::{Entry, EntryKind, View, ViewOptions};
