use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::Failure;
use super::options::Style;
use super::runners::Criteria;
use crate::packet::MANIFEST;
use crate::verdict::text::inert;
use crate::workspace::{Selection, View, ViewOptions};

#[derive(Args)]
pub struct Init {
    /// The workspace
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
    /// How to report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Style,
}

impl Init {
    pub fn run(self) -> Result<ExitCode, Failure> {
        let view = View::open(&self.root, ViewOptions::default())?;
        let (mut manifest, mut next) = (starter(&view)?, String::from("sealgate verify"));
        let tests = Criteria::find(&view)?;
        if !tests.running.is_empty() {
            manifest += &tests.running;
            next += " --allow command";
            if view.root().ancestors().any(|folder| folder.join(".git").exists()) {
                manifest += &tests.protecting;
                next += " --base HEAD";
            }
        }
        let path = self.root.join(MANIFEST);
        let shown = path.strip_prefix(".").unwrap_or(&path).display().to_string();
        std::fs::File::create_new(&path).and_then(|mut file| file.write_all(manifest.as_bytes())).map_err(|error| {
            let exists = error.kind() == io::ErrorKind::AlreadyExists;
            Failure::usage(if exists {
                format!("{shown} is there already: edit it, or remove it first")
            } else {
                format!("{shown} cannot be written: {error}")
            })
        })?;
        self.format
            .print(&json!({ "file": shown, "next": next }), |_| format!("Wrote {}. Run `{next}`.", inert(&shown)))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn starter(view: &View) -> Result<String, Failure> {
    let mut manifest = String::from(
        r#"goal = "The repository is fit to merge"

[[criterion]]
id = "no-secret-files"
check = "absent"
files = ["**/.env", "**/id_rsa", "**/id_ed25519"]
"#,
    );
    if let Some(readme) = view.list(&["/[Rr][Ee][Aa][Dd][Mm][Ee]*".to_owned()])?.first() {
        let files = toml::Value::from(&Selection::escape(&readme.path)[1..]);
        manifest += &format!("\n[[criterion]]\nid = \"readme\"\ncheck = \"exists\"\nfiles = {files}\n");
    }
    Ok(manifest)
}
