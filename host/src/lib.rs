//! Sealed acceptance criteria, verified in a WebAssembly sandbox.

pub mod evidence;
pub mod packet;
pub mod process;
pub mod verdict;
pub mod workspace;
