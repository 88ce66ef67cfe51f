//! Child processes, and the means to stop work early.

mod home;
mod stop;

pub use home::{Home, NoHome};
pub use stop::Stop;
