use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::{ModelServer, Project, Run, tools};

/// The real Codex, Claude Code and pi, with a throwaway home that points them at a [`ModelServer`].
pub struct Agents<'a> {
    project: &'a Project,
    model: String,
}

impl<'a> Agents<'a> {
    /// Writes each agent's configuration. It must be called inside [`crate::offline`].
    pub fn new(project: &'a Project, model: &ModelServer) -> Self {
        assert!(crate::offline::is_offline(), "agents run only inside `offline`");
        assert!(tools().join("agents/.installed").exists(), "run tests/setup/agents.sh first");
        let agents = Self { project, model: model.url() };
        let api = format!("{}/v1", agents.model);
        let codex = format!(
            "model_provider = \"mock\"\ncheck_for_update_on_startup = false\n\n\
             [model_providers.mock]\nname = \"mock\"\nbase_url = \"{api}\"\nwire_api = \"responses\"\n\
             env_key = \"MOCK_API_KEY\"\nrequest_max_retries = 0\nstream_max_retries = 0\n\n\
             [analytics]\nenabled = false\n\n[feedback]\nenabled = false\n\n\
             [features]\nplugins = false\napps = false\n"
        );
        let cost = json!({"input": 1, "output": 10, "cacheRead": 0, "cacheWrite": 0});
        let provider = json!({
            "baseUrl": api, "api": "openai-completions", "apiKey": "made-up", "models": [{"id": "m1", "cost": cost}],
        });
        let settings = json!({"defaultProvider": "mock", "defaultModel": "m1", "retry": {"enabled": false}});
        let write = |path: &str, content: String| project.write(agents.home().join(path), content);
        write(".codex/config.toml", codex);
        write(".pi/agent/models.json", json!({"providers": {"mock": provider}}).to_string());
        write(".pi/agent/settings.json", settings.to_string());
        fs::create_dir_all(agents.home().join(".claude")).unwrap();
        agents
    }

    /// The agents' `HOME`.
    pub fn home(&self) -> PathBuf {
        self.project.outside("user")
    }

    /// The binary under test, with the agents' environment and no other.
    pub fn sealgate(&self, arguments: &[&str]) -> Command {
        self.prepared(self.project.command(arguments))
    }

    /// Runs the binary under test to its end.
    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.sealgate(arguments))
    }

    /// `codex`, `claude` or `pi`, set up to run in the workspace.
    pub fn cli(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(tools().join("agents/node_modules/.bin").join(program));
        command.args(arguments).current_dir(self.project.root()).stdin(Stdio::null());
        self.prepared(command)
    }

    fn prepared(&self, mut command: Command) -> Command {
        let path = format!("{0}/agents/node_modules/.bin:{0}/node/bin:/usr/bin:/bin", tools().display());
        command.env_clear().env("PATH", path).env("HOME", self.home()).env("SEALGATE_HOME", self.project.home());
        command.env("ANTHROPIC_BASE_URL", &self.model).env("ANTHROPIC_API_KEY", "made-up");
        command.env("MOCK_API_KEY", "made-up").env("CLAUDE_CODE_MAX_RETRIES", "0").env("PI_TELEMETRY", "0");
        let switches = [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_AUTOUPDATER",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_TELEMETRY",
            "PI_OFFLINE",
            "PI_SKIP_VERSION_CHECK",
        ];
        command.envs(switches.map(|name| (name, "1")));
        command
    }
}
