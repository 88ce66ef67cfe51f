use sealgate_testkit::{Run, project};

use crate::{NO_NAMESPACES, configure, wrap_bubblewrap};

#[test]
fn doctor_tries_the_sandbox_and_names_the_judge() {
    let project = project!();
    configure(&project, "default_judge = \"local\"\n[judge.local]\nurl = \"http://127.0.0.1:1/v1\"\nmodel = \"small\"");
    let run = project.run(&["doctor", "--format", "json"]).exits(0).says("local (small)");
    assert_eq!(run.json()["confinement"], "overlay");
}

#[test]
fn doctor_gives_the_fix_where_no_sandbox_starts() {
    let project = project!();
    let path = wrap_bubblewrap(&project, NO_NAMESPACES);
    let run = Run::of(project.command(&["doctor", "--judge", "nobody"]).env("PATH", path)).exits(0);
    run.says("no  commands").says("--allow unconfined").says("no judge called `nobody`");
}
