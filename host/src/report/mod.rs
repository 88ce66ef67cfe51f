//! A verdict written out for people and for other programs.

mod human;

pub use human::human;
