//! JSON, YAML and TOML files as JSON values.

mod lenient;
mod locate;

use sealgate_sdk::{Evidence, Faults};
use serde::de::DeserializeOwned;
use serde_json::Value;

use lenient::Lenient;
pub use locate::Locator;

/// A file that cannot be read as data.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Malformed {
    /// What is wrong.
    pub problem: String,
    /// Where, if the parser says.
    pub line: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    /// With comments and trailing commas, as in `tsconfig.json`.
    Json,
    Yaml,
    Toml,
}

impl Format {
    fn of(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next()?.to_ascii_lowercase();
        match (name.as_str(), name.rsplit('.').next()?) {
            (_, "json" | "jsonc" | "geojson" | "ipynb" | "webmanifest" | "sarif" | "code-workspace")
            | ("composer.lock" | "pipfile.lock" | "flake.lock" | "deno.lock" | "bun.lock", _)
            | (".babelrc" | ".eslintrc" | ".swcrc", _) => Some(Self::Json),
            (_, "yaml" | "yml" | "cff") | (".clang-format" | ".clang-tidy" | ".prettierrc" | "pubspec.lock", _) => {
                Some(Self::Yaml)
            }
            (_, "toml") | ("cargo.lock" | "poetry.lock" | "uv.lock" | "pdm.lock" | "pipfile", _) => Some(Self::Toml),
            _ => None,
        }
    }
}

/// The documents in a file that are not empty. Its name says what format it has.
pub fn parse(path: &str, text: &str) -> Result<Vec<Value>, Malformed> {
    let mut documents: Vec<Value> = if Format::of(path) == Some(Format::Toml) {
        read::<toml::Table>(path, text)?
            .into_iter()
            .filter(|table| !table.is_empty())
            .map(|table| from_toml(table.into()))
            .collect()
    } else {
        read::<Lenient>(path, text)?.into_iter().map(|document| document.0).collect()
    };
    documents.retain(|document| !(document.is_null() && Format::of(path) == Some(Format::Yaml)));
    Ok(documents)
}

fn read<T: DeserializeOwned>(path: &str, text: &str) -> Result<Vec<T>, Malformed> {
    let malformed = |format: &str, problem: &str, line: Option<usize>| {
        // The line is given apart, and a parser's advice on its own options is of no use here.
        let problem =
            [" at line ", ", set "].iter().fold(problem, |problem, tail| problem.split(tail).next().unwrap_or(problem));
        let line = line.map(|line| line.clamp(1, text.lines().count().max(1)) as u32);
        Malformed { problem: format!("it is not valid {format}: {}", problem.trim()), line }
    };
    match Format::of(path) {
        Some(Format::Json) => {
            let strict = serde_json::from_str(text).map(|document| vec![document]);
            let lenient = |_| {
                let mut plain = text.to_owned();
                json_strip_comments::strip(&mut plain)
                    .map_err(|_| malformed("JSON", "a comment or a string never ends", None))?;
                let documents = (!plain.trim().is_empty()).then(|| serde_json::from_str(&plain)).into_iter();
                documents
                    .collect::<Result<_, _>>()
                    .map_err(|error| malformed("JSON", &error.to_string(), Some(error.line())))
            };
            strict.or_else(lenient)
        }
        Some(Format::Yaml) => {
            serde_saphyr::from_multiple_with_options(text, yaml_options(text.len())).map_err(|error| {
                malformed(
                    "YAML",
                    &error.without_snippet().to_string(),
                    error.location().map(|place| place.line() as usize),
                )
            })
        }
        Some(Format::Toml) => toml::from_str(text).map(|document| vec![document]).map_err(|error| {
            let line = error
                .span()
                .map(|span| text.as_bytes()[..span.start].iter().filter(|&&byte| byte == b'\n').count() + 1);
            malformed("TOML", error.message(), line)
        }),
        None => Err(Malformed {
            problem: "its name does not end in .json, .jsonc, .yaml, .yml or .toml".into(),
            line: None,
        }),
    }
}

/// YAML 1.2, in which `no` and `on` are text. Only what aliases add is limited: the rest is in the file.
fn yaml_options(bytes: usize) -> serde_saphyr::Options {
    let mut budget = serde_saphyr::Budget::default();
    budget.max_events = budget.max_events.saturating_add(bytes.saturating_mul(2));
    budget.max_nodes = budget.max_nodes.saturating_add(bytes);
    budget.max_total_scalar_bytes = budget.max_total_scalar_bytes.saturating_add(bytes);
    (budget.max_documents, budget.max_aliases, budget.max_anchors, budget.max_merge_keys) =
        (bytes + 1, bytes, bytes, bytes);
    (budget.max_depth, budget.enforce_alias_anchor_ratio) = (128, false);
    let mut options = serde_saphyr::Options::default();
    options.budget = Some(budget);
    options.ignore_binary_tag_for_string = true;
    options.leading_zero_numbers_as_strings = false;
    (options.strict_booleans, options.allow_numeric_underscores, options.lowercase_radix_prefixes_only) =
        (true, false, true);
    (options.emit_comments, options.with_snippet) = (false, false);
    options.non_finite_float_policy = serde_saphyr::NonFiniteFloatPolicy::AsString;
    options
}

fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(number) => number.to_string().to_lowercase().into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, from_toml(value))).collect(),
    }
}

/// Gives `examine` each document of a file with its number. A malformed file is a fault, and so is
/// one with no document, in which nothing could be checked.
pub(crate) fn each(path: &str, text: &str, faults: &mut Faults, mut examine: impl FnMut(usize, &Value, &mut Faults)) {
    match parse(path, text) {
        Ok(documents) if documents.is_empty() => faults.add(|| Evidence::file(path).note("it is empty")),
        Ok(documents) => documents.iter().enumerate().for_each(|(number, document)| examine(number, document, faults)),
        Err(Malformed { problem, line }) => faults.add(|| Evidence { line, ..Evidence::file(path).note(problem) }),
    }
}
