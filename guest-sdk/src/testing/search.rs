//! A search as the WIT specifies it, the plain way.

use std::collections::HashSet;

use super::facts::invalid;
use crate::bindings::sealgate::packet::types::Error;
use crate::{FileTally, Hit, Query, SearchResult, Tally, decode};

pub(super) fn search(query: &Query, files: &[(&str, &[u8])]) -> Result<SearchResult, Error> {
    let pattern = regex::RegexBuilder::new(&query.pattern).multi_line(true).build().map_err(invalid)?;
    let (mut hits, mut unmatched, mut per_file, mut seen) = (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
    for &(path, bytes) in files {
        let (text, before) = (decode(bytes), hits.len());
        let lines: Vec<_> = text.split('\n').collect();
        let (mut line, mut counted_to, mut last_line) = (1, 0, None);
        // No line starts where the text ends.
        let ends_in_a_line = !text.is_empty() && !text.ends_with('\n');
        for found in pattern.find_iter(&text).filter(|found| found.start() < text.len() || ends_in_a_line) {
            line += text[counted_to..found.start()].matches('\n').count();
            counted_to = found.start();
            let counts = match query.tally {
                Tally::Files => last_line.is_none(),
                Tally::Lines => last_line != Some(line),
                Tally::Matches => true,
                Tally::Distinct => seen.insert(found.as_str().to_owned()),
            };
            last_line = Some(line);
            if counts {
                let (excerpt, text) = (lines[line - 1].into(), found.as_str().into());
                hits.push(Hit { path: path.into(), line: line as u32, excerpt, text });
            }
        }
        match last_line {
            Some(_) => per_file.push(FileTally { path: path.into(), count: (hits.len() - before) as u64 }),
            None => unmatched.push(path.into()),
        }
    }
    let (count, matching_files) = (hits.len() as u64, per_file.len() as u32);
    hits.truncate(query.limit as usize);
    unmatched.truncate(query.limit as usize);
    per_file.retain(|_| query.per_file);
    Ok(SearchResult { files: files.len() as u32, matching_files, count, hits, unmatched, per_file })
}
