//! Layering between the top-level modules of a Rust crate.
//!
//! A pattern cannot tell `super::super::cli` or `crate::{a, cli::b}` from a comment or a string, so this parses.

mod paths;

use sealgate_sdk::{Check, Evidence, Faults, Finding, Result, Workspace, export_check};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    /// The folder of lib.rs or main.rs.
    source: String,
    /// From the lowest to the highest.
    layers: Vec<String>,
}

struct Layering;

impl Check for Layering {
    type Config = Config;

    fn decide(Config { source, layers }: Config, workspace: &Workspace) -> Result<Finding> {
        let source = source.trim_start_matches("./").trim_end_matches('/');
        let top = ["lib.rs", "main.rs", "bin/"].map(|name| format!("!{source}/{name}"));
        let files = workspace.files([&format!("{source}/**/*.rs"), &top[0], &top[1], &top[2]].map(String::as_str))?;
        let height = |module: &str| layers.iter().position(|layer| layer == module);

        let mut faults = Faults::default();
        for path in &files {
            let module = module_of(path.strip_prefix(source).unwrap_or(path));
            let layer = module[0].clone();
            let Some(own) = height(&layer) else {
                faults.add(|| Evidence::file(path).note(format!("`{layer}` is not among the layers")));
                continue;
            };
            match syn::parse_file(&workspace.text(path)?) {
                Err(error) => faults.add(|| Evidence::file(path).note(format!("it does not parse: {error}"))),
                Ok(file) => {
                    for (used, line) in paths::top_level_names(&file, module) {
                        let fault = match height(&used) {
                            Some(other) if other <= own => continue,
                            Some(_) => format!("`{layer}` uses `{used}`, which is above it"),
                            None => format!("`{layer}` uses `{used}` from the crate root, which is above every layer"),
                        };
                        faults.add(|| Evidence::line(path, line).note(fault));
                    }
                }
            }
        }
        Ok(match faults.into_finding() {
            Some(unmet) => unmet.suggest("Move what is shared down into a lower layer"),
            None => Finding::met("no module uses one above it").with(files.into_iter().map(Evidence::file)),
        })
    }
}

/// `/a/b.rs` and `/a/b/mod.rs` both hold the module `a::b`.
fn module_of(path: &str) -> Vec<String> {
    let path = path.trim_start_matches('/');
    let path = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")).unwrap_or(path);
    path.split('/').map(str::to_owned).collect()
}

export_check!(Layering);
