//! For `init`: the test runner of each project in a repository, and the files that its results rest on.

use std::collections::BTreeSet;

use toml::Value;

use crate::verdict::Refusal;
use crate::verdict::text::decode;
use crate::workspace::{Selection, View};

const REPORT: &str = "sealgate-junit.xml";
/// Projects in these folders are someone else's, or a test's data.
const NOT_OURS: [&str; 9] =
    ["node_modules", "vendor", "third_party", "fixtures", "testdata", "tests", "test", "examples", "templates"];

/// One kind of project.
struct Kind {
    /// A folder with one of these files is such a project.
    manifests: &'static [&'static str],
    runner: fn(&Folder<'_>) -> Option<Runner>,
    tests: &'static [&'static str],
    /// What decides which tests run. It is listed even where it does not exist, since adding it is a change too.
    settings: &'static [&'static str],
    /// The sources that can switch a test off, and how that reads.
    skips: (&'static str, &'static str),
}

const KINDS: [Kind; 5] = [
    Kind {
        manifests: &["Cargo.toml"],
        runner: cargo,
        tests: &["**/tests/**", "**/tests.rs"],
        settings: &["**/Cargo.toml", "**/.cargo/config*", "**/.config/nextest.toml"],
        skips: ("*.rs", r"#\[ignore\b"),
    },
    Kind {
        manifests: &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"],
        runner: python,
        tests: &["**/tests/**", "test_*.py", "*_test.py"],
        settings: &[
            "**/{pyproject.toml,setup.cfg,tox.ini,conftest.py}",
            "**/{,.}pytest.{ini,toml}",
            "**/{pytest,unittest}.py",
        ],
        skips: (
            "*.py",
            r"\b(mark\.(skip|xfail)|pytest\.(skip|xfail)|unittest\.(skip|expectedFailure)|skipTest|SkipTest)|@(skip|expectedFailure)",
        ),
    },
    Kind {
        manifests: &["package.json"],
        runner: node,
        tests: &["**/{test,tests,__tests__,__snapshots__}/**", "*.{test,spec}.*"],
        settings: &["**/{package.json,.npmrc,.mocharc*}", "{jest,vitest,vite}.{config,setup,workspace}.*"],
        skips: (
            "*.{js,jsx,mjs,cjs,ts,tsx,mts}",
            r"\b((it|test|describe)\.(skip|only|todo)|xit|xdescribe)\(|\{ *(skip|todo|only): *(true|['\x22])",
        ),
    },
    Kind {
        manifests: &["go.mod"],
        runner: |_| Some(Runner::saying("go", "go test -v ./...", r"^--- PASS: ")),
        tests: &["*_test.go", "**/testdata/**"],
        settings: &["**/go.{mod,work}"],
        skips: ("*_test.go", r"\.Skip(f|Now)?\(|\bfunc TestMain\("),
    },
    Kind {
        manifests: &["pom.xml"],
        runner: maven,
        tests: &["**/src/test/**"],
        settings: &["**/pom.xml", "**/.mvn/**"],
        skips: ("*.{java,kt}", r"@(Disabled|Ignore)\b"),
    },
];

/// How one project's tests are run, and how to tell that some did.
struct Runner {
    name: &'static str,
    argv: Vec<String>,
    proof: Proof,
    env: Option<(&'static str, String)>,
    /// Whether it also runs the tests of the projects beneath it.
    covers_members: bool,
}

enum Proof {
    /// A JUnit report, from the project's folder.
    Report(&'static str),
    /// A pattern in its output.
    Output(&'static str),
    ExitCode,
}

impl Runner {
    fn new(name: &'static str, command: &str, proof: Proof) -> Self {
        Self { name, argv: command.split(' ').map(str::to_owned).collect(), proof, env: None, covers_members: false }
    }

    fn saying(name: &'static str, command: &str, pattern: &'static str) -> Self {
        Self::new(name, command, Proof::Output(pattern))
    }
}

/// A project's folder: empty for the root, otherwise with its slash.
struct Folder<'a> {
    view: &'a View,
    paths: &'a [String],
    prefix: &'a str,
}

impl Folder<'_> {
    fn text(&self, name: &str) -> String {
        self.view.read(&format!("{}{name}", self.prefix)).map(|bytes| decode(&bytes).into_owned()).unwrap_or_default()
    }

    fn files(&self) -> impl Iterator<Item = &str> {
        let first = self.paths.partition_point(|path| path.as_str() < self.prefix);
        self.paths[first..].iter().map_while(|path| path.strip_prefix(self.prefix))
    }
}

fn cargo(folder: &Folder<'_>) -> Option<Runner> {
    let covers_members = folder.text("Cargo.toml").contains("[workspace");
    let command = if covers_members { "cargo test --workspace" } else { "cargo test" };
    Some(Runner { covers_members, ..Runner::saying("cargo", command, r"^test result: ok\. [1-9]") })
}

fn python(folder: &Folder<'_>) -> Option<Runner> {
    let is_test = |path: &&str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py"))
    };
    let tests: Vec<_> = folder.files().filter(is_test).take(50).collect();
    let first = tests.first()?;
    let mut sources = tests.iter().copied().chain(KINDS[1].manifests.iter().copied()).map(|path| folder.text(path));
    let wants_pytest =
        sources.any(|text| text.contains("pytest") || text.lines().any(|line| line.starts_with("def test")));
    if wants_pytest || !folder.text(first).contains("unittest") {
        let runner = Runner::new("pytest", &format!("python3 -m pytest --junitxml={REPORT}"), Proof::Report(REPORT));
        return Some(Runner { covers_members: true, ..runner });
    }
    let mut runner = Runner::saying("unittest", "python3 -m unittest discover", r"^Ran [1-9]\d* tests?");
    // Discovery enters only packages.
    if let Some((top, _)) =
        first.split_once('/').filter(|(top, _)| !folder.files().any(|path| path == format!("{top}/__init__.py")))
    {
        runner.argv.extend(["-s".to_owned(), top.to_owned()]);
    }
    Some(runner)
}

fn node(folder: &Folder<'_>) -> Option<Runner> {
    let package: serde_json::Value = serde_json::from_str(&folder.text("package.json")).ok()?;
    let script = package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    // Further arguments reach only the last command of a script.
    let last = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
    let uses = |word| last.split_whitespace().any(|used| used == word);
    let reporting =
        |options: &str| Runner::new("npm", &format!("npm test -- {options}{REPORT}"), Proof::Report(REPORT));
    let runner = if uses("jest") {
        Runner::saying("npm", "npm test", r"^Tests:.* [1-9]\d* passed")
    } else if last.contains("reporter") {
        Runner::new("npm", "npm test", Proof::ExitCode)
    } else if uses("vitest") {
        reporting("--reporter=default --reporter=junit --outputFile.junit=")
    } else if uses("mocha") {
        reporting("--reporter xunit --reporter-option output=")
    } else if uses("--test") {
        let options = format!("--test-reporter=junit --test-reporter-destination={REPORT}");
        Runner { env: Some(("NODE_OPTIONS", options)), ..Runner::new("npm", "npm test", Proof::Report(REPORT)) }
    } else {
        Runner::new("npm", "npm test", Proof::ExitCode)
    };
    let covers_members = package.get("workspaces").is_some() || !folder.text("pnpm-workspace.yaml").is_empty();
    Some(Runner { covers_members, ..runner })
}

fn maven(_: &Folder<'_>) -> Option<Runner> {
    let runner =
        Runner::new("maven", "mvn --batch-mode --offline test", Proof::Report("**/surefire-reports/TEST-*.xml"));
    Some(Runner { covers_members: true, ..runner })
}

/// The criteria that a repository's tests call for, as TOML.
#[derive(Default)]
pub struct Criteria {
    /// Those that run the tests.
    pub running: String,
    /// Those that need a baseline.
    pub protecting: String,
    ids: BTreeSet<String>,
}

impl Criteria {
    pub fn find(view: &View) -> Result<Self, Refusal> {
        let paths: Vec<_> = view.list(&["**".to_owned()])?.into_iter().map(|entry| entry.path).collect();
        let (mut criteria, mut used) = (Self::default(), Vec::new());
        for kind in &KINDS {
            let folder_of = |path: &'_ String| path.rfind('/').map_or(0, |slash| slash + 1);
            let manifests = paths.iter().map(|path| path.split_at(folder_of(path)));
            let folders = manifests.filter(|(_, name)| kind.manifests.contains(name)).map(|(prefix, _)| prefix);
            let mut folders: BTreeSet<_> =
                folders.filter(|prefix| !prefix.split('/').any(|name| NOT_OURS.contains(&name))).collect();
            // Python needs no manifest.
            folders.extend((folders.is_empty() && kind.manifests.contains(&"setup.py")).then_some(""));
            let (before, mut covered) = (criteria.ids.len(), Vec::new());
            for prefix in folders {
                let is_covered = covered.iter().any(|above| prefix.starts_with(above));
                if let Some(runner) =
                    (!is_covered).then(|| (kind.runner)(&Folder { view, paths: &paths, prefix })).flatten()
                {
                    covered.extend(runner.covers_members.then_some(prefix));
                    criteria.run(prefix, runner);
                }
            }
            used.extend((criteria.ids.len() > before).then_some(kind));
        }
        let makefile = Folder { view, paths: &paths, prefix: "" }.text("Makefile");
        let target = ["test", "check"]
            .into_iter()
            .find(|name| makefile.lines().any(|line| line.starts_with(&format!("{name}:"))));
        if let Some(target) = target.filter(|_| used.is_empty()) {
            criteria.run("", Runner::new("make", &format!("make {target}"), Proof::ExitCode));
        }
        if !criteria.running.is_empty() {
            criteria.protect(&used, target.is_some());
        }
        Ok(criteria)
    }

    fn run(&mut self, prefix: &str, runner: Runner) {
        let words = prefix.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.chain([runner.name]).collect::<Vec<_>>().join("-").to_lowercase();
        let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let id = names.find(|id| !self.ids.contains(id)).unwrap_or_default();
        let cwd = prefix.trim_end_matches('/');
        let mut keys = vec![("run", Value::from(runner.argv))];
        keys.extend((!cwd.is_empty()).then(|| ("cwd", cwd.into())));
        keys.extend(
            runner
                .env
                .map(|(name, value)| ("env", Value::Table([(name.to_owned(), value.into())].into_iter().collect()))),
        );
        let check = if matches!(runner.proof, Proof::Report(_)) { "tests" } else { "command" };
        match runner.proof {
            Proof::Report(report) => {
                keys.push(("report", format!("{}{report}", &Selection::escape(prefix)[1..]).into()))
            }
            Proof::Output(pattern) => keys.push(("pattern", pattern.into())),
            Proof::ExitCode => {}
        }
        let text = if cwd.is_empty() { "The tests pass".to_owned() } else { format!("The tests in {cwd} pass") };
        self.running += &table(&id, &text, check, keys);
        self.ids.insert(id);
    }

    fn protect(&mut self, kinds: &[&Kind], makefile: bool) {
        let files = |mut globs: Vec<&str>| {
            let mut seen = BTreeSet::new();
            globs.retain(|glob| seen.insert(*glob));
            vec![("files", Value::from(globs)), ("allow_empty", true.into())]
        };
        let usual = kinds.is_empty().then_some("**/{test,tests}/**");
        let mut tests = files(kinds.iter().flat_map(|kind| kind.tests).copied().chain(usual).collect());
        tests.push(("allow_added", true.into()));
        self.protecting += &table(
            "tests-kept",
            "New tests go in new files, and no test file is edited or removed",
            "unchanged",
            tests,
        );
        if !kinds.is_empty() {
            let mut skips = files(kinds.iter().map(|kind| kind.skips.0).collect());
            skips.push(("pattern", kinds.iter().map(|kind| kind.skips.1).collect::<Vec<_>>().join("|").into()));
            self.protecting += &table("no-new-skips", "No further test is switched off", "no-new", skips);
        }
        let settings = files(
            kinds
                .iter()
                .flat_map(|kind| kind.settings)
                .copied()
                .chain(makefile.then_some("/{GNUmakefile,makefile,Makefile}"))
                .collect(),
        );
        self.protecting += "\n# If the work may add a dependency, take its manifest out of this list.";
        self.protecting += &table("runner-kept", "The test runners' configuration is as it was", "unchanged", settings);
        self.protecting +=
            &table("ignore-files-kept", "The ignore rules are as they were", "unchanged", files(vec!["**/.gitignore"]));
    }
}

fn table(id: &str, text: &str, check: &str, keys: Vec<(&str, Value)>) -> String {
    let keys = [("id", id.into()), ("text", text.into()), ("check", check.into())].into_iter().chain(keys);
    keys.fold("\n[[criterion]]\n".to_owned(), |table, (key, value): (_, Value)| table + &format!("{key} = {value}\n"))
}
