//! `schema`: documents against a JSON Schema that is sealed in, with the files it refers to.

use std::collections::HashMap;

use jsonschema::{Retrieve, Uri};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sealgate_sdk::{Check, Finding, Plan, Result, Workspace};
use serde::Deserialize;
use serde_json::Value;

use crate::common::{Scope, brief};
use crate::document::{self, Locator};

#[derive(Deserialize)]
pub struct Schema {
    #[serde(flatten)]
    scope: Scope,
    /// The main one among `schemas`.
    schema: String,
    /// By path from the manifest's folder.
    schemas: Sealed,
}

#[derive(Deserialize)]
struct Sealed(HashMap<String, Value>);

impl Retrieve for Sealed {
    fn retrieve(&self, uri: &Uri<String>) -> std::result::Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        let path = percent_decode_str(uri.path().as_str()).decode_utf8_lossy();
        let by_path = self.0.get(path.trim_start_matches('/')).filter(|_| uri.scheme().as_str() == "sealed");
        let by_id = || {
            self.0
                .values()
                .find(|schema| schema["$id"].as_str().is_some_and(|id| id.trim_end_matches('#') == uri.as_str()))
        };
        Ok(by_path.or_else(by_id).ok_or("only files beside the schema are sealed in, and nothing is fetched")?.clone())
    }
}

impl Check for Schema {
    type Config = Self;

    fn decide(Self { scope, schema, schemas }: Self, workspace: &Workspace) -> Result<Finding> {
        let main = schemas.0.get(&schema).cloned().unwrap_or_default();
        let names: Vec<String> =
            schema.split('/').map(|name| utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()).collect();
        let options =
            jsonschema::options().with_base_uri(format!("sealed:///{}", names.join("/"))).with_retriever(schemas);
        let validator = options.build(&main).map_err(|error| {
            Finding::failed(format!("{schema} is not a usable JSON Schema: {}", brief(error)))
                .suggest("Correct the schema")
                .into_error()
        })?;
        scope.examine_each(workspace, &format!("every document is valid under {schema}"), |path, text, faults| {
            let locator = Locator::new(path, text);
            document::each(path, text, faults, |number, document, faults| {
                for error in
                    (!validator.is_valid(document)).then(|| validator.iter_errors(document)).into_iter().flatten()
                {
                    let pointer = error.instance_path().as_str();
                    let place = if pointer.is_empty() { String::new() } else { format!("at {pointer}, ") };
                    let is_whole = error.instance().is_object() || error.instance().is_array();
                    let problem = || if is_whole { brief(error.masked()) } else { brief(&error) };
                    faults.add(|| locator.evidence(number, pointer).note(place + &problem()));
                }
            });
            Ok(())
        })
    }

    fn plan(config: Self) -> Plan {
        Plan::divide(config.scope.files)
    }
}
