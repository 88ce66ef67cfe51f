use std::process::Command;

use crate::Run;

/// Inside [`offline`], an empty file system of 16 MiB for a test to fill.
pub const SMALL_DISK: &str = "/var/tmp/small";

const INSIDE: &str = "SEALGATE_TEST_OFFLINE";

/// Runs the body of the calling test where loopback is the only network.
///
/// The test binary starts again under bubblewrap with this one test selected, so servers and agents
/// that the body starts share a network of their own, and nothing that they leave running outlives it.
pub fn offline(body: impl FnOnce()) {
    if is_offline() {
        return body();
    }
    let thread = std::thread::current();
    let mut again = Command::new("bwrap");
    again.args(["--dev-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]);
    // Codex lets its sandbox write to /tmp, so projects and homes go elsewhere.
    again.args(["--tmpfs", "/var/tmp"]).env("TMPDIR", "/var/tmp").env(INSIDE, "1");
    again.args(["--size", "16777216", "--tmpfs", SMALL_DISK]);
    again.arg(std::env::current_exe().unwrap());
    again.args([thread.name().expect("call this on the test's own thread"), "--exact", "--include-ignored"]);
    let run = Run::of(again.arg("--nocapture")).exits(0).says("1 passed");
    eprint!("{}", run.stderr);
}

pub(crate) fn is_offline() -> bool {
    std::env::var_os(INSIDE).is_some()
}
