//! The host's functions as a trait, so that a check can also run against something else.

use crate::bindings::sealgate::packet::types::Error;
use crate::bindings::sealgate::packet::{baseline, commands, judge, workspace};
use crate::{Brief, Comparison, Entry, Measurement, Outcome, Query, Ruling, SearchResult, SizeUnit};

pub(crate) trait Host {
    fn list(&self, files: &[String]) -> Result<Vec<Entry>, Error>;
    fn files(&self, globs: &[String]) -> Result<Vec<String>, Error>;
    fn probe(&self, paths: &[String]) -> Vec<Option<Entry>>;
    fn read(&self, paths: &[String]) -> Vec<Result<Vec<u8>, Error>>;
    fn measure(&self, files: &[String], unit: SizeUnit) -> Result<Vec<Measurement>, Error>;
    fn search(&self, query: &Query) -> Result<SearchResult, Error>;
    fn changes(&self, files: &[String]) -> Result<Comparison, Error>;
    fn read_baseline(&self, path: &str) -> Result<Vec<u8>, Error>;
    fn search_baseline(&self, query: &Query) -> Result<SearchResult, Error>;
    fn run(&self, name: &str) -> Result<Outcome, Error>;
    fn ask(&self, brief: &Brief) -> Result<Ruling, Error>;
}

/// The component's imports.
pub(crate) struct Imports;

impl Host for Imports {
    fn list(&self, files: &[String]) -> Result<Vec<Entry>, Error> {
        workspace::list(files)
    }

    fn files(&self, globs: &[String]) -> Result<Vec<String>, Error> {
        workspace::files(globs)
    }

    fn probe(&self, paths: &[String]) -> Vec<Option<Entry>> {
        workspace::probe(paths)
    }

    fn read(&self, paths: &[String]) -> Vec<Result<Vec<u8>, Error>> {
        workspace::read(paths)
    }

    fn measure(&self, files: &[String], unit: SizeUnit) -> Result<Vec<Measurement>, Error> {
        workspace::measure(files, unit)
    }

    fn search(&self, query: &Query) -> Result<SearchResult, Error> {
        workspace::search(query)
    }

    fn changes(&self, files: &[String]) -> Result<Comparison, Error> {
        baseline::changes(files)
    }

    fn read_baseline(&self, path: &str) -> Result<Vec<u8>, Error> {
        baseline::read(path)
    }

    fn search_baseline(&self, query: &Query) -> Result<SearchResult, Error> {
        baseline::search(query)
    }

    fn run(&self, name: &str) -> Result<Outcome, Error> {
        commands::run(name)
    }

    fn ask(&self, brief: &Brief) -> Result<Ruling, Error> {
        judge::ask(brief)
    }
}
