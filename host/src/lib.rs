//! Sealed acceptance criteria, verified in a WebAssembly sandbox.

pub mod agents;
#[doc(hidden)]
pub mod cli;
pub mod evidence;
pub mod packet;
pub mod process;
pub mod verdict;
pub mod workspace;
