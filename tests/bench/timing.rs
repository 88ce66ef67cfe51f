//! Timing whole processes in turns, so that a change in the machine's load touches all alike.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The median time of some runs, and their peak memory.
#[derive(Clone, Copy)]
pub struct Timing {
    pub time: Duration,
    pub megabytes: f64,
}

impl Timing {
    pub fn of(runs: Vec<Self>) -> Self {
        let megabytes = runs.iter().map(|run| run.megabytes).fold(0.0, f64::max);
        Self { time: median(runs.iter().map(|run| run.time).collect()), megabytes }
    }
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:9.1} ms {:5.0} MB", self.time.as_secs_f64() * 1e3, self.megabytes)
    }
}

/// Runs a command once. It must exit with 0 or, for a check that found something, 1.
#[expect(clippy::zombie_processes, reason = "wait4 reaps it, and gives its peak memory too")]
pub fn once(command: &mut Command) -> Timing {
    // A child's peak starts at its parent's, so that is brought down to what is in use now.
    std::fs::write("/proc/self/clear_refs", "5").unwrap();
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (mut status, mut usage) = (0, std::mem::MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are valid, and zeroes are a valid `rusage`.
    let usage = unsafe {
        libc::wait4(child.id() as i32, &mut status, 0, usage.as_mut_ptr());
        usage.assume_init()
    };
    let time = start.elapsed();
    assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) <= 1, "{command:?} ended with status {status}");
    Timing { time, megabytes: usage.ru_maxrss as f64 / 1024.0 }
}

/// Times each command `runs` times after one run to warm up. Making a command is not timed.
pub fn race<const N: usize>(runs: usize, commands: [&dyn Fn() -> Command; N]) -> [Timing; N] {
    let rounds: Vec<[Timing; N]> = (0..=runs).map(|_| commands.map(|command| once(&mut command()))).collect();
    std::array::from_fn(|place| Timing::of(rounds[1..].iter().map(|round| round[place]).collect()))
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Prints how many times faster sealgate is than a peer.
pub fn compare(work: &str, ours: Timing, peer: &str, theirs: Timing) {
    let ratio = theirs.time.as_secs_f64() / ours.time.as_secs_f64();
    println!("{work:<42} {ours} | {peer:<18} {theirs} | {ratio:6.2}x");
}

/// Lets files grow older than one tick of the file clock, as they are in real use.
pub fn settle() {
    std::thread::sleep(Duration::from_millis(120));
}
