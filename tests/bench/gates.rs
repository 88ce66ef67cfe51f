//! Forbidden patterns, beside alint and ripgrep; and `--base`, beside git.

use std::cell::Cell;
use std::fs;
use std::process::Command;

use sealgate_testkit::{Project, Run, project};
use serde_json::json;

use crate::timing::{compare, race, settle};
use crate::trees::{Gate, linux, sources};

const C_FILES: &[&str] = &["**/*.c", "**/*.h"];

/// What a project might forbid. A few of them do occur in the large tree.
const USUAL: &[&str] = &[
    r"^<<<<<<< ",
    r"\bdbg!\(",
    r"AKIA[0-9A-Z]{16}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----",
    r"ghp_[A-Za-z0-9]{36}",
    r"\bconsole\.log\(",
    r"DO NOT (COMMIT|MERGE)",
    r"\bdebugger;",
    r"\bgets *\(",
    r"\btmpnam\(",
    r"\bmktemp\(",
    r"xox[baprs]-[0-9A-Za-z-]{10,}",
    r"\block_kernel\(\)",
    r"\binit_MUTEX\b",
    r"#include <linux/config\.h>",
    r"\bSPIN_LOCK_UNLOCKED\b",
    r"\bpci_find_device\(",
    r"\binterruptible_sleep_on\(",
    r"__attribute_used__",
    r"http://localhost:[0-9]+",
];

fn owned(patterns: &[&str]) -> Vec<String> {
    patterns.iter().map(|pattern| pattern.to_string()).collect()
}

/// 220 real files, eight patterns, one existence check and one TOML value.
pub fn small() {
    let tree = project!();
    let modest = sources().into_iter().filter(|path| path.starts_with("lib/") || path.starts_with("tools/lib/"));
    let contents = modest.map(|path| (fs::read(linux().join(&path)).unwrap(), path));
    for (content, path) in contents.filter(|(content, _)| content.len() < 40_000).take(217) {
        tree.write(path, content);
    }
    tree.write("README.md", "# Small\n").write(".gitignore", "/target\n").write("target/built", "");
    tree.write("Cargo.toml", "[package]\nname = \"small\"\nedition = \"2024\"\n").commit();
    let more = [
        ("check = 'exists'\nfiles = 'README.md'", json!({"kind": "file_exists", "paths": "README.md"})),
        (
            "check = 'value'\nfiles = 'Cargo.toml'\npath = '$.package.edition'\nequals = '2024'",
            json!({"kind": "toml_path_equals", "paths": "Cargo.toml", "path": "$.package.edition", "equals": "2024"}),
        ),
    ];
    settle();
    let gate = Gate::new(&tree.root(), C_FILES, &owned(&USUAL[..8]), &more).agreed();
    let edits = Cell::new(0);
    let after_editing = |file: &str, line: &str| {
        let path = tree.path(file);
        let text = fs::read_to_string(&path).unwrap();
        let kept = text.split(line).next().unwrap_or_default();
        fs::write(path, format!("{kept}{line}{}\n", edits.replace(edits.get() + 1))).unwrap();
        gate.sealgate(&[])
    };
    let [again, alint] = race(200, [&|| gate.sealgate(&[]), &|| gate.alint()]);
    compare("small gate, repeated", again, "alint", alint);
    let [source, alint] = race(200, [&|| after_editing("lib/argv_split.c", "// Edit "), &|| gate.alint()]);
    compare("small gate, a searched file edited", source, "alint", alint);
    let [toml, alint] = race(200, [&|| after_editing("Cargo.toml", "# Edit "), &|| gate.alint()]);
    compare("small gate, the TOML file edited", toml, "alint", alint);
    let [first, alint] = race(200, [&|| gate.first_run(&[]), &|| gate.alint()]);
    compare("small gate, first run ever", first, "alint", alint);
}

/// Appends to one file of the large tree each time, and puts it back at the end.
struct Editor {
    original: Vec<u8>,
    edits: Cell<usize>,
}

impl Editor {
    const FILE: &str = "kernel/fork.c";

    fn new() -> Self {
        Self { original: fs::read(linux().join(Self::FILE)).unwrap(), edits: Cell::new(0) }
    }

    fn then(&self, command: Command) -> Command {
        let comment = format!("/* {} */\n", self.edits.replace(self.edits.get() + 1));
        fs::write(linux().join(Self::FILE), [&self.original, comment.as_bytes()].concat()).unwrap();
        command
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        fs::write(linux().join(Self::FILE), &self.original).unwrap();
    }
}

pub fn large() {
    let gate = Gate::new(&linux(), C_FILES, &owned(USUAL), &[]).agreed();
    let verbs = [
        "alloc", "free", "register", "probe", "reset", "flush", "enable", "lookup", "attach", "update", "submit",
        "parse",
    ];
    let nouns = [
        "legacy", "oldapi", "unsafe", "compat2", "nolock", "bigmem", "v1only", "rawptr", "stale", "shim", "dummy9",
        "hack", "tmpbuf", "noirq2", "kludge",
    ];
    let retired = verbs.iter().flat_map(|verb| nouns.iter().map(move |noun| format!(r"\b{noun}_{verb}_dev\(")));
    let many = Gate::new(&linux(), C_FILES, &owned(USUAL).into_iter().chain(retired).collect::<Vec<_>>(), &[]);
    // A pass also looks at every file once more, so it is the slower answer.
    let verdict = Run::of(&mut gate.sealgate(&["--format", "json"])).json();
    let met = gate
        .patterns
        .iter()
        .zip(verdict["criteria"].as_array().unwrap())
        .filter(|(_, finding)| finding["status"] == "met");
    let passing = Gate::new(&linux(), C_FILES, &met.map(|(pattern, _)| pattern.clone()).collect::<Vec<_>>(), &[]);

    let editor = Editor::new();
    let [cold, edited, cold_many, cold_pass, edited_pass, alint, alint_pass, floor] = race(
        5,
        [
            &|| gate.first_run(&[]),
            &|| editor.then(gate.sealgate(&[])),
            &|| many.first_run(&[]),
            &|| passing.first_run(&[]),
            &|| editor.then(passing.sealgate(&[])),
            &|| gate.alint(),
            &|| passing.alint(),
            &|| gate.ripgrep(),
        ],
    );
    compare("large tree, nothing remembered", cold, "alint", alint);
    compare("large tree, nothing remembered", cold, "ripgrep, one pass", floor);
    compare("large tree, one file edited", edited, "alint", alint);
    compare("200 criteria", cold_many, "20 criteria", cold);
    let passes = format!("the {} that pass", passing.patterns.len());
    compare(&format!("{passes}, nothing remembered"), cold_pass, "alint", alint_pass);
    compare(&format!("{passes}, one file edited"), edited_pass, "alint", alint_pass);
}

pub fn base() {
    let tree = project!();
    Run::of(Command::new("cp").arg("-a").arg(linux().join(".")).arg(tree.root())).exits(0);
    // The tree's own rules ignore its `.gitignore` files, which upstream tracks all the same.
    for arguments in [&["init", "-q"][..], &["add", "-Af"], &["commit", "-qm", "Linux"], &["gc", "-q"]] {
        tree.git(arguments);
    }
    tree.write(Editor::FILE, "edited\n");
    let rules = [("check = 'only-changed'\nfiles = 'kernel/**'", json!({}))];
    let gate = Gate::new(&tree.root(), &[], &[], &rules);
    Run::of(&mut gate.sealgate(&["--base", "HEAD"])).exits(0).says("1 file changed");
    let status = || {
        let mut git = Command::new("git");
        git.args(["status", "--porcelain"]).current_dir(tree.root());
        git
    };
    let [first, again, git] =
        race(5, [&|| gate.first_run(&["--base", "HEAD"]), &|| gate.sealgate(&["--base", "HEAD"]), &status]);
    compare("--base on the large tree", again, "git status", git);
    compare("--base, nothing remembered", first, "git status", git);
}

/// Other kinds of pattern and of tree.
pub fn unusual() {
    let drivers = linux().join("drivers/net");
    let kinds: [(&str, &[&str]); 3] = [
        (
            "case-insensitive",
            &[
                r"(?i)\bpassw(or)?d *= *'",
                r"(?i)do not ship",
                r"(?i)\bwtf\b",
                r"(?i)lorem ipsum",
                r"(?i)api[_-]?secret",
                r"(?i)\bhunter2\b",
                r"(?i)remove before flight",
                r"(?i)\bfixme: *later",
            ],
        ),
        (
            "no literal",
            &[
                r"[0-9a-f]{64}",
                r"[A-Z]{30,}",
                r"[ \t]{90}[a-z]",
                r"[0-9]{3}-[0-9]{2}-[0-9]{4}[a-z]",
                r"[a-z]{40}",
                r"[!?]{6}",
                r"[A-Za-z0-9+/]{100}=",
                r"[;,]{4}",
            ],
        ),
        (
            "many hits",
            &[
                r"\bstruct\b",
                r"\breturn\b",
                r"\bif \(",
                r"\bstatic\b",
                r"#define",
                r"\bNULL\b",
                r"\bgoto\b",
                r"\bconst\b",
            ],
        ),
    ];
    for (kind, patterns) in kinds {
        versus_alint(&format!("{kind}, drivers/net"), &Gate::new(&drivers, C_FILES, &owned(patterns), &[]).agreed());
    }

    let text = fs::read_to_string(linux().join("kernel/sched/core.c")).unwrap();
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let tiny = generated(100_000, |number| lines[number % 9000..][..6].concat());
    versus_alint("100,000 tiny files", &Gate::new(&tiny.root(), C_FILES, &owned(USUAL), &[]).agreed());
    let huge = generated(4, |_| text.repeat((200 << 20) / text.len()));
    versus_alint("four files of 200 MB", &Gate::new(&huge.root(), C_FILES, &owned(USUAL), &[]).agreed());
}

fn generated(files: usize, content: impl Fn(usize) -> String) -> Project {
    let tree = project!();
    for number in 0..files {
        tree.write(format!("d{}/f{number}.c", number / 100), content(number));
    }
    settle();
    tree
}

fn versus_alint(work: &str, gate: &Gate) {
    let [cold, again, alint] = race(3, [&|| gate.first_run(&[]), &|| gate.sealgate(&[]), &|| gate.alint()]);
    compare(work, cold, "alint", alint);
    compare("    again", again, "alint", alint);
}
