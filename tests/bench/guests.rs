//! A custom guest beside wasmtime-wasi's own file system, and the library's rate of verdicts.

use std::time::{Duration, Instant};

use sealgate::packet::{Build, Packet};
use sealgate::verify::{Request, Settings, Verifier};
use sealgate_testkit::{Run, guests, project};
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime_wasi::p2::bindings::sync::Command;
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};

use crate::timing::{Timing, compare, once, settle};
use crate::trees::linux;

struct Stock(WasiCtx, ResourceTable);

impl WasiView for Stock {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

/// The stock run is timed inside this process and without compiling, which only favours it.
pub fn std_fs() {
    let wasm = guests::command(env!("CARGO_TARGET_TMPDIR"), "wasm32-wasip2");
    let project = project!();
    project
        .write("guest.wasm", &wasm)
        .criteria(&["check = 'guest'\ncomponent = 'guest.wasm'\nconfig = { do = 'read-sources' }"]);
    let sealgate = || project.command(&["verify", "sealgate.toml", "--root", linux().to_str().unwrap()]);

    let engine = wasmtime::Engine::default();
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker).unwrap();
    let component = Component::new(&engine, &wasm).unwrap();
    let stock = || {
        let (start, output) = (Instant::now(), MemoryOutputPipe::new(4096));
        let mut wasi = WasiCtx::builder();
        wasi.stdin(MemoryInputPipe::new(r#"{"do":"read-sources"}"#)).stdout(output.clone());
        wasi.preopened_dir(linux(), "/", FsPerms::ReadOnly).unwrap();
        let mut store = wasmtime::Store::new(&engine, Stock(wasi.build(), ResourceTable::new()));
        let command = Command::instantiate(&mut store, &component, &linker).unwrap();
        command.wasi_cli_run().call_run(&mut store).unwrap().unwrap();
        (
            Timing { time: start.elapsed(), megabytes: f64::NAN },
            String::from_utf8_lossy(&output.contents()).into_owned(),
        )
    };
    let files = |report: &str| report.split(" files,").next()?.rsplit(' ').next()?.parse::<usize>().ok();
    let (ours, theirs) = (Run::of(&mut sealgate()).exits(0).stdout, stock().1);
    assert_eq!(files(&ours).map(|files| files + 1), files(&theirs), "the tree's own rules ignore one source file");
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..3).map(|_| (once(&mut sealgate()), stock().0)).unzip();
    compare("a guest reads the large tree with std::fs", Timing::of(ours), "wasmtime-wasi", Timing::of(theirs));
}

pub fn library() {
    let project = project!();
    project.write("README.md", "# Hello\n").write("Cargo.toml", "[package]\nname = \"hello\"\n");
    settle();
    let criteria = [
        ("exists", "files = 'README.md'"),
        ("contains", "files = 'README.md'\npattern = '^# Hello'"),
        ("value", "files = 'Cargo.toml'\npath = '$.package.name'\nequals = 'hello'"),
    ];
    // Threads inherit this, and a thread of its own keeps it from the other benchmarks.
    let on_one_core = || {
        let mut first = rustix::thread::CpuSet::new();
        first.set(rustix::thread::sched_getcpu());
        rustix::thread::sched_setaffinity(None, &first).unwrap();
        for (check, keys) in criteria {
            let source = format!("goal = 'Speed'\n[[criterion]]\nid = 'one'\ncheck = '{check}'\n{keys}");
            let packet = Packet::from_source(&source, &project.root(), Build::Never).unwrap();
            let (verifier, request) =
                (Verifier::new(Settings { home: None, ..Settings::default() }), Request::new(project.root()));
            let (start, mut verdicts) = (Instant::now(), 0);
            while start.elapsed() < Duration::from_secs(2) {
                assert!(verifier.verify(&packet, &request).unwrap().verdict.passed());
                verdicts += 1;
            }
            println!(
                "{:<42} {:9.0} verdicts a second on one core",
                format!("the library, `{check}`"),
                f64::from(verdicts) / start.elapsed().as_secs_f64()
            );
        }
    };
    std::thread::scope(|scope| drop(scope.spawn(on_one_core)));
}
