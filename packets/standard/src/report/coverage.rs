//! Line coverage from lcov and Cobertura reports, merged by file and line.

use std::collections::BTreeMap;

use super::xml::{Step, walk};

/// Whether each measured line was reached, in any report so far.
#[derive(Debug, Default)]
pub struct Lines(BTreeMap<Name, BTreeMap<u64, bool>>);

/// A file as a report names it, with the folder that the report says the name is from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    written: String,
    base: String,
}

/// The coverage of one file.
#[derive(Debug, PartialEq, Eq)]
pub struct File {
    /// Its name in the reports.
    pub name: String,
    /// How many of its lines were reached.
    pub covered: u64,
    /// How many were measured.
    pub total: u64,
    /// The first that was not reached.
    pub first_missed: Option<u64>,
}

impl Lines {
    /// Merges in a report of either format, or says what is wrong with it.
    pub fn add(&mut self, text: &str) -> Result<(), String> {
        match text.trim_start().chars().next() {
            None => Err("it is empty".to_owned()),
            Some('<') => self.add_cobertura(text),
            Some(_) => self.add_lcov(text),
        }
    }

    /// Each file that has a measured line.
    pub fn files(mut self) -> Vec<File> {
        // lcov names a file from where the tool ran. If only one Cobertura file is written the same, it is that one.
        let mut bases = BTreeMap::<_, Vec<_>>::new();
        self.0
            .keys()
            .filter(|name| !name.base.is_empty())
            .for_each(|name| bases.entry(name.written.clone()).or_default().push(name.base.clone()));
        let mut merged = BTreeMap::<String, (String, BTreeMap<u64, bool>)>::new();
        while let Some((Name { written, base }, lines)) = self.0.pop_first() {
            let base = match bases.get(&written).map(Vec::as_slice) {
                Some([only]) => only,
                _ => &base,
            };
            let (_, all) =
                merged.entry(tidy(&format!("{base}/{written}"))).or_insert_with(|| (written, BTreeMap::new()));
            lines.into_iter().for_each(|(line, reached)| *all.entry(line).or_default() |= reached);
        }
        let file = |(name, lines): (String, BTreeMap<u64, bool>)| File {
            name,
            covered: lines.values().filter(|&&reached| reached).count() as u64,
            total: lines.len() as u64,
            first_missed: lines.iter().find(|(_, reached)| !**reached).map(|(&line, _)| line),
        };
        merged.into_values().map(file).filter(|file| file.total > 0).collect()
    }

    fn merge(&mut self, written: &str, base: &str, lines: &mut Vec<(u64, bool)>) {
        let absolute = written.starts_with(['/', '\\']) || written.get(1..2) == Some(":");
        let name = Name { written: tidy(written), base: if absolute { String::new() } else { tidy(base) } };
        let all = self.0.entry(name).or_default();
        lines.drain(..).for_each(|(line, reached)| *all.entry(line).or_default() |= reached);
    }

    fn add_lcov(&mut self, text: &str) -> Result<(), String> {
        let (mut file, mut lines, mut records) = (None, Vec::new(), 0);
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            let at = |problem: &str| format!("{problem} (line {number})");
            if let Some(name) = line.strip_prefix("SF:") {
                file.replace(name).map_or(Ok(()), |_| Err(at("a record starts before the last has ended")))?;
            } else if let Some(data) = line.strip_prefix("DA:") {
                file.ok_or_else(|| at("a DA line belongs to no file"))?;
                let mut fields = data.split(',');
                lines.push(measured(fields.next(), fields.next()).map_err(|problem| at(&problem))?);
            } else if line == "end_of_record" {
                file.take().into_iter().for_each(|name| self.merge(name, "", &mut lines));
                records += 1;
            }
        }
        match (file, records) {
            (Some(_), _) => Err("it ends in the middle of a record".to_owned()),
            (None, 0) => Err("it has no lcov record".to_owned()),
            (None, _) => Ok(()),
        }
    }

    fn add_cobertura(&mut self, text: &str) -> Result<(), String> {
        let (mut sources, mut in_source) = (Vec::<String>::new(), false);
        let (mut file, mut lines) = (None::<String>, Vec::new());
        walk(text, &["coverage"], |step| {
            match step {
                Step::Open(element) => match element.name() {
                    "source" => {
                        in_source = true;
                        sources.push(String::new());
                    }
                    "class" => {
                        file = Some(element.attribute("filename")?.ok_or("a class has no `filename`")?.into_owned())
                    }
                    "line" if file.is_some() => {
                        lines.push(measured(
                            element.attribute("number")?.as_deref(),
                            element.attribute("hits")?.as_deref(),
                        )?);
                    }
                    "line" => return Err("a line belongs to no class".to_owned()),
                    _ => {}
                },
                Step::Text(text) if in_source => {
                    sources.last_mut().into_iter().for_each(|source| source.push_str(text.trim()))
                }
                Step::Close("source") => in_source = false,
                Step::Close("class") => {
                    let base = if let [only] = &sources[..] { only.as_str() } else { "" };
                    file.take().into_iter().for_each(|name| self.merge(&name, base, &mut lines));
                }
                _ => {}
            }
            Ok(())
        })
    }
}

/// A line's number and whether it was reached. Counts overflow and come as floats, so any number will do.
fn measured(number: Option<&str>, hits: Option<&str>) -> Result<(u64, bool), String> {
    let number = number.and_then(|number| number.trim().parse().ok()).ok_or("a line has no number")?;
    let hits = hits.and_then(|hits| hits.trim().parse::<f64>().ok()).filter(|hits| hits.is_finite());
    Ok((number, hits.ok_or("a line has no count of hits")? > 0.0))
}

/// One spelling for a path, whatever its separators and dots.
fn tidy(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")) {
        if name != ".." || names.pop_if(|last| *last != "..").is_none() {
            names.push(name);
        }
    }
    names.join("/")
}
