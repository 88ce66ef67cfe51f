//! The shell examples of the manual, run as they stand.

use sealgate_testkit::{Run, code_blocks};

use crate::passing;

#[test]
fn the_examples_for_ci_and_receipts_work() {
    for page in ["docs/ci.md", "docs/receipts.md"] {
        let project = passing();
        project.commit().git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
        let script = code_blocks(page, "sh").concat();
        Run::of(project.shell(&script).env("HOME", project.outside("user"))).exits(0).says("pass");
    }
}
