//! What the goal loop adds to a worker's own time, and how its commands bear 10,000 stored goals.

use std::fs::File;
use std::process::Command;
use std::time::Duration;

use rusqlite::{Connection, params};
use sealgate::verdict::Digest;
use sealgate_testkit::{Project, project};

use crate::timing::{Timing, compare, race, settle};

const EPOCHS: u32 = 100;
const STORED: u32 = 10_000;
const WORK: &str = "date +%N > src/work.txt";

/// 200 source files in git, and three criteria of which one is never met.
fn repository() -> Project {
    let project = project!();
    for file in 0..200 {
        project.write(format!("src/part{}/file{file}.py", file % 10), "def work():\n    return 1\n".repeat(80));
    }
    project.write("tests/test_all.py", "# TODO\n").criteria(&[
        "check = 'lacks'\nfiles = '*.py'\npattern = 'TODO'",
        "check = 'exists'\nfiles = 'src/**'",
        "check = 'unchanged'\nfiles = 'tests/**'",
    ]);
    project.commit();
    settle();
    project
}

fn goal_run(project: &Project, epochs: u32) -> Command {
    let epochs = epochs.to_string();
    project.command(&[
        "goal",
        "run",
        "Finish",
        "--packet",
        "sealgate.toml",
        "--max-epochs",
        &epochs,
        "--",
        "sh",
        "-c",
        WORK,
    ])
}

pub fn run() {
    epoch();
    stored();
}

fn epoch() {
    let project = repository();
    let shell_loop = |check: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("for _ in $(seq {EPOCHS}); do sh -c '{WORK}'; {check}; done")]);
        shell.current_dir(project.root()).env("SEALGATE_HOME", project.home());
        shell
    };
    let verify = format!("{} verify --base HEAD", env!("CARGO_BIN_EXE_sealgate"));
    let [one, many, bare, checked] = race(
        5,
        [&|| goal_run(&project, 1), &|| goal_run(&project, EPOCHS + 1), &|| shell_loop(":"), &|| shell_loop(&verify)],
    );
    let each = |whole: Timing, less: Duration| Timing { time: whole.time.saturating_sub(less) / EPOCHS, ..whole };
    compare(
        "overhead of an epoch, 200 files",
        each(many, one.time + bare.time),
        "sh loop + verify",
        each(checked, bare.time),
    );
    println!("{:<42} {one}", "a whole goal of one epoch");
}

/// Stores copies of the one goal that is there under new ids, since running that many takes minutes.
fn multiply(project: &Project) {
    let mut journal = Connection::open(project.home().join("state/journal.db")).unwrap();
    let journal = journal.transaction().unwrap();
    let bodies: Vec<String> = {
        let mut query = journal.prepare("SELECT body FROM events ORDER BY seq").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    for number in 1..STORED {
        let id = &Digest::of(number.to_le_bytes()).hex()[..12];
        let mut head = Digest::of(format!("sealgate journal 1\n{id}"));
        for (body, seq) in bodies.iter().zip(1u32..) {
            head = Digest::of([&head.0[..], &seq.to_be_bytes(), body.as_bytes()].concat());
            let sql = "INSERT INTO events (goal, seq, body, hash) VALUES (?, ?, ?, ?)";
            journal.prepare_cached(sql).unwrap().execute(params![id, seq, body, head.hex()]).unwrap();
        }
        let sql = "INSERT INTO goals (id, seq, head, state, root, session, busy, cleared)
            SELECT ?, seq, ?, state, root, session, busy, cleared FROM goals WHERE number = 1";
        journal.execute(sql, params![id, head.hex()]).unwrap();
    }
    journal.commit().unwrap();
}

fn stored() {
    let project = repository();
    goal_run(&project, 3).output().unwrap();
    multiply(&project);
    project.run(&["goal", "list"]).exits(0).says(&format!("of {STORED}"));
    project.write("../stop.json", r#"{"session_id": "another", "cwd": "/", "stop_hook_active": false}"#);
    let hook = || {
        let mut hook = project.command(&["hook", "stop", "--agent", "claude"]);
        hook.stdin(File::open(project.outside("stop.json")).unwrap());
        hook
    };
    let goal = |arguments: &[&str]| project.command(&[&["goal"], arguments].concat());
    let timings = race(
        21,
        [&|| goal(&["list"]), &|| goal(&["list", "--format", "json"]), &|| goal(&["status"]), &hook, &|| {
            project.command(&["--version"])
        }],
    );
    let names = ["goal list", "goal list --format json", "goal status", "hook stop, another session", "--version"];
    for (name, timing) in names.iter().zip(timings) {
        println!("{:<42} {timing}", format!("{name}, {STORED} goals"));
    }
}
