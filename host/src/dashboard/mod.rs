//! The dashboard: a local web page that shows goals live, and controls them through the same code as the command line.

mod assets;
mod board;
mod control;
mod detail;
mod events;
mod forms;
mod guard;
mod routes;
mod server;
mod source;

pub use server::Dashboard;
