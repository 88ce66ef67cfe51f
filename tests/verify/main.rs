//! `seal`, `inspect` and `verify`, through the real binary.

mod baseline;
mod cache;
mod checks;
mod documents;
mod forged;
mod limits;
mod manifest;
mod sandbox;
mod sealing;
mod search;
mod support;
mod text;
mod view;
