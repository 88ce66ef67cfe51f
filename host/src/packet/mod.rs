//! Packets: acceptance criteria sealed into one component with the code that decides them.

mod command;

pub use command::SealedCommand;
