//! The read-only view of a workspace, its baseline, and the record of what was read.

/// The files that git would ship.
pub struct View;
