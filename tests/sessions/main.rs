//! Goals inside live sessions: the hooks, the pi extension, and installing them.

mod agents;
mod hooks;
mod install;
#[path = "../goals/support.rs"]
mod support;
mod typed;
