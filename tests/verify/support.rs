use std::sync::LazyLock;
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use sealgate::packet::{Build, Packet};
use sealgate::verdict::Verdict;
use sealgate::verify::{Home, Request, Settings, Verifier};
use sealgate_testkit::{Project, Run, guests};
use serde_json::Value;

pub const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

pub static COMPONENT: LazyLock<Vec<u8>> = LazyLock::new(|| guests::component(SCRATCH));
pub static COMMAND: LazyLock<Vec<u8>> = LazyLock::new(|| guests::command(SCRATCH, "wasm32-wasip2"));

/// Verifies a criterion for each `config` of the test guest, from a manifest outside the workspace.
pub fn act(project: &Project, configs: &[&str], arguments: &[&str]) -> Run {
    Run::of(&mut act_command(project, "", configs, arguments))
}

/// `top` holds further top-level keys of the manifest.
pub fn act_command(project: &Project, top: &str, configs: &[&str], arguments: &[&str]) -> std::process::Command {
    let table = |(config, n)| {
        format!(
            "[[criterion]]\nid = 'c{n}'\ncheck = 'guest'\ncomponent = 'guest.wasm'\nrun = ['true']\nconfig = {{ {config} }}\n"
        )
    };
    let tables: String = configs.iter().zip(1..).map(table).collect();
    project
        .write("../packet/guest.wasm", &*COMPONENT)
        .write("../packet/sealgate.toml", format!("goal = 'Act'\n{top}\n{tables}"));
    let mut command = project.command(&[&["verify", "../packet", "--format", "json"], arguments].concat());
    command.env("SEALGATE_HOME", compiled_home());
    command
}

/// A home in which the test guest is compiled once for all tests.
pub fn compiled_home() -> &'static str {
    static HOME: LazyLock<String> = LazyLock::new(|| {
        let (project, home) = (sealgate_testkit::project!(), format!("{SCRATCH}/compiled-home"));
        project
            .write("guest.wasm", &*COMPONENT)
            .criteria(&["check = 'guest'\ncomponent = 'guest.wasm'\nconfig = { do = 'walk' }"]);
        Run::of(project.command(&["verify", "--timeout", "10m"]).env("SEALGATE_HOME", &home)).exits(0);
        home
    });
    &HOME
}

/// One finding of a JSON verdict.
pub fn finding(run: &Run, place: usize) -> Value {
    run.json()["criteria"][place].clone()
}

/// The `path:line` of each piece of evidence of one finding.
pub fn places(run: &Run, place: usize) -> Vec<String> {
    let spell = |evidence: &Value| {
        let line = evidence["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
        Some(format!("{}{line}", evidence["path"].as_str()?))
    };
    finding(run, place)["evidence"].as_array().unwrap().iter().filter_map(spell).collect()
}

/// The verifier that the binary uses, for tests that need thousands of verdicts or their own evidence.
pub fn library(home: Option<Home>) -> Verifier {
    Verifier::new(Settings { home, compiler: env!("CARGO_BIN_EXE_sealgate").into() })
}

pub fn verdict(verifier: &Verifier, project: &Project, manifest: &str) -> Verdict {
    let packet = Packet::from_source(manifest, &project.root(), Build::Never).unwrap();
    verifier.verify(&packet, &Request::new(project.root())).unwrap().verdict
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 200, ..Config::default() }
}

/// Lets file stamps grow old enough to be relied on.
pub fn settle() {
    std::thread::sleep(Duration::from_millis(80));
}
