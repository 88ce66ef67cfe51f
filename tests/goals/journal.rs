use std::fs;
use std::path::PathBuf;

use sealgate_testkit::{Project, project, repository};
use serde_json::json;

use crate::support::*;

fn journal(project: &Project) -> PathBuf {
    project.home().join("state/journal.db")
}

fn stalled() -> (Project, String) {
    let project = unfinished();
    let status = project.pursue(&[], "true").exits(1).json();
    (project, status["goal"].as_str().unwrap().to_owned())
}

/// No command may accept it, act on it or change it.
fn is_refused(project: &Project, id: &str, said: &str) {
    let before = fs::read(journal(project)).unwrap();
    for act in [
        &["status", id][..],
        &["log", id],
        &["resume", id],
        &["complete", id],
        &["extend", id, "--dry-streak", "9"],
        &["clear", id],
    ] {
        project.goal(act).exits(3).says(said);
    }
    assert_eq!(fs::read(journal(project)).unwrap(), before);
}

#[test]
fn tampering_is_reported_and_left_as_it_is() {
    let (project, id) = stalled();
    let intact = fs::read(journal(&project)).unwrap();
    let edits = [
        "UPDATE events SET body = replace(body, '\"maxEpochs\":20', '\"maxEpochs\":99')",
        "UPDATE events SET body = replace(body, 'changes-requested', 'pass')",
        "DELETE FROM events WHERE seq = 4",
        "DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)",
        "DELETE FROM events",
        "UPDATE events SET seq = 100 WHERE seq = 3",
        "INSERT INTO events (goal, seq, body, hash) SELECT goal, 100, body, hash FROM events WHERE seq = 3",
        "UPDATE goals SET state = 'completed'",
        "DELETE FROM goals",
    ];
    for edit in edits {
        fs::write(journal(&project), &intact).unwrap();
        rusqlite::Connection::open(journal(&project)).unwrap().execute_batch(edit).unwrap();
        is_refused(&project, &id, "tampered");
        project.goal(&["list"]).never_says("\"met\"");
    }
}

#[test]
fn a_tampered_goal_does_not_take_the_others_down() {
    let (project, id) = stalled();
    rusqlite::Connection::open(journal(&project)).unwrap().execute_batch("DELETE FROM events WHERE seq = 2").unwrap();
    met(project.pursue(&[], FIX).exits(0).json(), 1);
    assert_eq!(project.goal(&["list"]).exits(3).says(&id).json().as_array().unwrap().len(), 1);
}

#[test]
fn a_wrecked_or_newer_file_is_left_as_it_is() {
    let (project, id) = stalled();
    rusqlite::Connection::open(journal(&project)).unwrap().pragma_update(None, "user_version", 2).unwrap();
    is_refused(&project, &id, "later sealgate");
    fs::write(journal(&project), "not a database, but long enough to be taken for one").unwrap();
    is_refused(&project, &id, "damaged");
    fs::write(journal(&project), "").unwrap();
    is_refused(&project, &id, "emptied");
}

/// Every later release must open this file. Never make it again: add another beside it.
#[test]
fn the_journal_of_version_1_opens() {
    let project = project!();
    project.write(journal(&project), fs::read(repository().join("tests/fixtures/journal-v1.db")).unwrap());
    let goals = project.goal(&["list", "--all"]).exits(0).json();
    let summary = |goal: &serde_json::Value| {
        json!([goal["worker"]["kind"], goal["state"], goal["stopReason"], goal["rounds"], goal["spent"]["tokens"]])
    };
    let expected = json!([
        ["session", "cancelled", "cancelled", 2, null],
        ["agent", "stalled", "max-tokens", 1, 220],
        ["command", "completed", null, 2, null],
    ]);
    assert_eq!(goals.as_array().unwrap().iter().map(summary).collect::<serde_json::Value>(), expected);
    let open = goals[1]["goal"].as_str().unwrap();
    assert_eq!(project.goal(&["extend", open, "--max-tokens", "500"]).exits(0).json()["remaining"]["tokens"], 280);
}
