use serde_json::json;

use crate::stand_in::{OnPrompt, World, closed_event, status_event};
use crate::{DONE, Desk, MAIN, eventually};

#[test]
fn a_goal_goes_from_evidence_to_completion_by_the_pinned_session() {
    let desk = Desk::new();
    desk.project.criteria(&[DONE, "check = \"lacks\"\nfiles = \"notes.txt\"\npattern = 'TODO'"]).write("notes.txt", "");
    let desk = desk.start(&[]);
    let status = desk.status();
    assert_eq!(
        (&status["state"], &status["epoch"], &status["worker"]["terminal"]),
        (&json!("active"), &json!(1), &json!(MAIN))
    );

    desk.project.write("notes.txt", "TODO \x1b[201~\x03");
    desk.as_session("other", "checkpoint").exits(2);
    assert_eq!(desk.as_session("main", "checkpoint").exits(0).json()["state"], "armed");
    desk.as_session("main", "complete").exits(2);
    desk.settle();
    let prompt = desk.prompted(1, MAIN);
    assert!(
        prompt.contains("epoch 2") && prompt.contains("notes.txt:1") && prompt.contains("goal checkpoint"),
        "{prompt}"
    );

    desk.project.write("notes.txt", "").write("done.txt", "");
    desk.settle();
    assert!(desk.prompted(2, MAIN).contains("goal complete"));
    desk.linger();
    desk.reaches("awaiting-completion");
    desk.as_session("other", "complete").exits(2);
    assert_eq!(desk.as_session("main", "complete").exits(0).json()["met"], true);

    let chips = || -> Vec<_> {
        desk.world().calls("pane.report_metadata").iter().map(|call| call["tokens"]["goal"].clone()).collect()
    };
    eventually("the last chip", || (chips().last() == Some(&json!("✓ Achieved"))).then_some(()));
    assert!(chips().contains(&json!("● Pursuing 2/20")));
    assert!(desk.world().closed.is_empty());
}

#[test]
fn only_working_and_then_idle_is_a_settle() {
    let desk = Desk::new().start(&[]);
    desk.as_session("main", "checkpoint").exits(0);
    for status in ["working", "blocked", "unknown"] {
        desk.world().set(MAIN, status);
        desk.linger();
        assert_eq!(desk.status()["state"], "armed", "while {status}");
    }
    desk.world().set(MAIN, "idle");
    desk.prompted(1, MAIN);
}

#[test]
fn a_session_that_was_never_seen_working_is_prompted_and_not_verified() {
    let desk = Desk::new();
    desk.settle();
    let desk = desk.start(&[]);
    assert!(desk.prompted(1, MAIN).contains("epoch 1 "));
    desk.goal("rebind", &["--agent", "codex", "--session", "other"]).exits(0);
    assert!(desk.prompted(2, "term_other").contains("epoch 1 "));
}

#[test]
fn a_verdict_waits_for_a_busy_agent_and_then_stalls() {
    let desk = Desk::new();
    desk.world().set(MAIN, "blocked");
    sealgate_testkit::Run::of(&mut desk.starter(&["--wake-timeout", "2s"])).exits(1).says("wake-timeout");
    assert!(desk.world().prompts.is_empty());
}

#[test]
fn a_moved_pane_is_followed_and_its_old_address_left_alone() {
    let desk = Desk::new().start(&[]);
    desk.world().relocate(MAIN, "w2:p1");
    desk.world().relocate("term_other", "w1:p1");
    desk.linger();
    desk.reaches("active");
    desk.settle();
    desk.prompted(1, MAIN);
}

#[test]
fn replayed_events_change_nothing() {
    let desk = Desk::new();
    desk.world().history = vec![closed_event("w1:p1"), closed_event("w1:p1")];
    let desk = desk.start(&[]);
    for status in ["working", "done", "idle"] {
        desk.world().emit(&status_event("w1:p1", status));
    }
    desk.linger();
    assert!(!desk.world().calls("events.subscribe").is_empty());
    assert_eq!(desk.reaches("active")["epoch"], 1);
}

#[track_caller]
fn loses_its_identity(change: fn(&mut World), cause: &str) {
    let desk = Desk::new().start(&[]);
    {
        let mut world = desk.world();
        world.set(MAIN, "idle");
        change(&mut world);
    }
    assert!(desk.stalls("identity-lost").contains(cause));
    assert!(desk.world().prompts.is_empty());
}

#[test]
fn a_replaced_session_stalls() {
    loses_its_identity(|world| world.pane(MAIN).session = Some("new".into()), "replaced by codex session new");
    loses_its_identity(|world| world.pane(MAIN).agent = Some("claude"), "replaced by claude");
}

#[test]
fn a_closed_pane_stalls() {
    loses_its_identity(|world| world.close(MAIN), "closed");
}

#[test]
fn a_missing_or_ambiguous_session_stalls() {
    loses_its_identity(|world| world.pane(MAIN).session = None, "no longer shows");
    loses_its_identity(|world| world.pane("term_other").session = Some("main".into()), "ambiguous");
}

#[test]
fn an_unconfirmed_write_stalls_and_is_never_sent_again() {
    for mishap in [OnPrompt::HangUp, OnPrompt::Stall, OnPrompt::ReachAnother] {
        let desk = Desk::new().start(&[]);
        desk.world().on_prompt = mishap;
        desk.settle();
        desk.stalls("unconfirmed-delivery");
        assert_eq!(desk.status()["delivery"]["state"], "unconfirmed");
        assert!(desk.written(1, MAIN).contains("epoch 2 "));

        // That epoch is spent, and only the operator goes on.
        desk.world().on_prompt = OnPrompt::StartWork;
        desk.settle();
        desk.as_session("main", "resume").exits(2);
        desk.goal("resume", &[]).exits(0);
        assert!(desk.prompted(2, MAIN).contains("epoch 3 "));
    }
}

#[test]
fn a_restart_of_herdr_stalls_until_the_operator_rebinds() {
    let desk = Desk::new().start(&[]);
    desk.world().go_down();
    desk.linger();
    desk.reaches("active");
    {
        let mut world = desk.world();
        world.set(MAIN, "idle");
        (world.pane(MAIN).terminal, world.down) = ("term_restored".into(), false);
    }
    assert!(desk.stalls("identity-lost").contains("term_restored"));
    desk.goal("rebind", &["--agent", "codex", "--session", "nobody"]).exits(2);
    desk.goal("rebind", &["--agent", "codex", "--session", "main"]).exits(0);
    desk.goal("resume", &[]).exits(0);
    desk.prompted(1, "term_restored");
    desk.goal("log", &[]).says("rebound");
}

#[test]
fn a_herdr_that_stays_away_or_speaks_otherwise_stalls() {
    let desk = Desk::new().start(&["--wake-timeout", "10s"]);
    desk.world().go_down();
    assert!(desk.stalls("identity-lost").contains("does not answer"));

    let desk = Desk::new().start(&[]);
    desk.world().unknown = "agent.list";
    assert!(desk.stalls("failed").contains("invalid_request"));
}

#[test]
fn a_killed_watcher_is_replaced_and_misses_no_settle() {
    let desk = Desk::new().start(&[]);
    desk.kill_watcher();
    desk.as_session("main", "checkpoint").exits(0).says("watcher");
    desk.kill_watcher();
    desk.settle();
    desk.revive();
    desk.prompted(1, MAIN);
    desk.kill_watcher();
    desk.goal("resume", &[]).exits(0);
    desk.linger();
    assert!(desk.written(1, MAIN).contains("epoch 2 "));
}

#[test]
fn a_watcher_killed_in_mid_prompt_does_not_send_it_again() {
    let desk = Desk::new().start(&[]);
    desk.world().on_prompt = OnPrompt::NeverAnswer;
    desk.settle();
    desk.written(1, MAIN);
    desk.kill_watcher();
    desk.settle();
    desk.revive();
    desk.stalls("unconfirmed-delivery");
    desk.written(1, MAIN);
}

#[test]
fn each_bound_is_a_stall_that_the_worker_cannot_lift() {
    let desk = Desk::new().start(&["--max-epochs", "1"]);
    desk.settle();
    desk.stalls("max-epochs");
    sealgate_testkit::Run::of(&mut desk.agent("main", &["goal", "extend", "--max-epochs", "9"]))
        .exits(2)
        .says("operator");
    desk.goal("resume", &[]);
    desk.stalls("max-epochs");
    assert!(desk.world().prompts.is_empty());
    assert_eq!(desk.world().calls("pane.report_metadata").last().unwrap()["tokens"]["goal"], "⚠ Stalled · max-epochs");

    for bound in ["deadline", "settle-timeout"] {
        let desk = Desk::new();
        let started = sealgate_testkit::Run::of(&mut desk.starter(&[&format!("--{bound}"), "2s"])).json();
        desk.goal.set(started["goal"].as_str().unwrap().into()).unwrap();
        desk.stalls(bound);
    }
}

#[test]
fn work_after_the_pass_is_not_completed() {
    let desk = Desk::new().start(&[]);
    desk.project.write("done.txt", "");
    desk.settle();
    desk.prompted(1, MAIN);
    desk.project.remove("done.txt");
    desk.as_session("main", "complete").exits(3);
    desk.stalls("workspace-moved");
}

#[test]
fn a_journal_repaired_by_hand_is_refused() {
    let desk = Desk::new().start(&["--max-epochs", "1"]);
    desk.settle();
    desk.stalls("max-epochs");
    let journal = rusqlite::Connection::open(desk.project.home().join("state/journal.db")).unwrap();
    let triggers: Vec<String> = {
        let mut query = journal.prepare("SELECT name FROM sqlite_master WHERE type = 'trigger'").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().flatten().collect()
    };
    triggers.iter().for_each(|name| journal.execute_batch(&format!("DROP TRIGGER {name}")).unwrap());
    journal.execute_batch("DELETE FROM events WHERE id = (SELECT max(id) FROM events)").unwrap();
    desk.goal("resume", &[]).exits(3).says("tampered");
    assert!(desk.world().prompts.is_empty());
}
