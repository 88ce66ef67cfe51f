//! The workspaces that benchmarks run on, and the same rules written for each tool.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use sealgate_testkit::{Project, Run, tools};
use serde_json::json;

static SEALGATE: LazyLock<PathBuf> = LazyLock::new(|| fresh_copy(env!("CARGO_BIN_EXE_sealgate").as_ref()));
static ALINT: LazyLock<PathBuf> = LazyLock::new(|| fresh_copy(&tools().join("alint/bin/alint")));

/// How a program came into the page cache changes its start by a millisecond, so both are timed as just installed.
fn fresh_copy(program: &Path) -> PathBuf {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join(program.file_name().unwrap());
    std::fs::copy(program, &copy).unwrap();
    copy
}

pub fn linux() -> PathBuf {
    tools().join("linux")
}

pub fn peer(name: &str) -> Command {
    Command::new(if name == "alint" { ALINT.clone() } else { tools().join("peers/bin").join(name) })
}

/// The large tree's C files and headers, in order.
pub fn sources() -> Vec<String> {
    let listed = Run::of(peer("rg").args(["--files", "-g", "*.[ch]"]).current_dir(linux())).exits(0).stdout;
    listed.lines().map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The same rules for sealgate and alint, kept outside the tree that they check.
pub struct Gate {
    pub project: Project,
    root: PathBuf,
    globs: Vec<String>,
    pub patterns: Vec<String>,
}

impl Gate {
    /// Each pattern is forbidden. `more` holds further rules, as each tool writes them.
    pub fn new(root: &Path, globs: &[&str], patterns: &[String], more: &[(&str, serde_json::Value)]) -> Self {
        let (mut criteria, mut rules) = (Vec::new(), Vec::new());
        for pattern in patterns {
            criteria.push(format!("check = 'lacks'\nfiles = {globs:?}\npattern = '''{pattern}'''"));
            rules.push(json!({"kind": "file_content_forbidden", "paths": globs, "pattern": format!("(?m){pattern}")}));
        }
        criteria.extend(more.iter().map(|(criterion, _)| criterion.to_string()));
        rules.extend(more.iter().map(|(_, rule)| rule.clone()));
        for (rule, number) in rules.iter_mut().zip(1..) {
            (rule["id"], rule["level"]) = (format!("c{number}").into(), "error".into());
        }
        let project = Project::new(&*SEALGATE);
        project.criteria(&criteria.iter().map(String::as_str).collect::<Vec<_>>());
        project.write("alint.yml", json!({"version": 1, "rules": rules}).to_string());
        project.write("patterns", patterns.iter().fold(String::new(), |all, pattern| all + pattern + "\n"));
        Self {
            project,
            root: root.to_owned(),
            globs: globs.iter().map(|glob| glob.to_string()).collect(),
            patterns: patterns.to_vec(),
        }
    }

    pub fn sealgate(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.command(&["verify", "sealgate.toml", "--root"]);
        command.arg(&self.root).args(arguments);
        command
    }

    /// As on a CI runner: nothing is remembered, and the cache is written.
    pub fn first_run(&self, arguments: &[&str]) -> Command {
        if self.project.home().exists() {
            std::fs::remove_dir_all(self.project.home()).unwrap();
        }
        self.sealgate(arguments)
    }

    pub fn alint(&self) -> Command {
        let mut command = peer("alint");
        command.arg("check").arg("--config").arg(self.project.path("alint.yml")).current_dir(&self.root);
        command
    }

    fn rg(&self) -> Command {
        let mut command = peer("rg");
        command.args(["--hidden", "--no-require-git", "--text"]).current_dir(&self.root);
        self.globs.iter().fold(&mut command, |command, glob| command.args(["-g", glob]));
        command
    }

    /// The floor: all the patterns in one pass, without telling them apart or hashing.
    pub fn ripgrep(&self) -> Command {
        let mut command = self.rg();
        command.args(["--count", "-f"]).arg(self.project.path("patterns"));
        command
    }

    /// Stops the benchmark unless alint fails the same rules, and ripgrep counts the same lines.
    pub fn agreed(self) -> Self {
        let verdict = Run::of(&mut self.sealgate(&["--format", "json"])).json();
        let theirs = Run::of(self.alint().args(["--format", "json"])).json();
        let mut differences = String::new();
        for (place, finding) in verdict["criteria"].as_array().unwrap().iter().enumerate() {
            let results = theirs["results"].as_array().unwrap();
            let failed = results.iter().any(|result| result["id"] == finding["id"] && result["passed"] == false);
            if finding["status"] != if failed { "unmet" } else { "met" } {
                writeln!(differences, "alint disagrees with {finding}").unwrap();
            }
            if let Some(pattern) = self.patterns.get(place).filter(|_| failed) {
                let counts = Run::of(self.rg().args(["--count", "--no-filename", "-e", pattern, "."])).stdout;
                let lines: u64 = counts.lines().map(|count| count.parse::<u64>().unwrap()).sum();
                if lines != finding["evidence"].as_array().unwrap().len() as u64 + finding["more"].as_u64().unwrap() {
                    writeln!(differences, "ripgrep counts {lines} where {}", finding["reason"]).unwrap();
                }
            }
        }
        assert!(differences.is_empty(), "{differences}");
        self
    }
}
