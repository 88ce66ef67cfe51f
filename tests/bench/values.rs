//! `value` over many YAML and JSON files, beside alint and conftest.

use sealgate_testkit::{Run, project};
use serde_json::json;

use crate::timing::{compare, race, settle};
use crate::trees::{Gate, peer};

pub fn deployment(number: usize, replicas: usize) -> serde_json::Value {
    let variables: Vec<_> =
        (0..6).map(|n| json!({"name": format!("SETTING_{n}"), "value": format!("value-{number}-{n}")})).collect();
    let labels =
        json!({"app": format!("service-{number}"), "tier": "backend", "team": format!("team-{}", number % 17)});
    let container = json!({
        "name": "main", "image": format!("example.invalid/service-{number}:1.{}.0", number % 40), "env": variables,
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "resources": {"limits": {"cpu": "500m", "memory": "256Mi"}, "requests": {"cpu": "100m", "memory": "64Mi"}},
    });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": format!("service-{number}"), "labels": labels},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": {"spec": {"containers": [container]}}},
    })
}

pub fn yaml(value: &serde_json::Value, indent: usize) -> String {
    let line = |lead: &str, value| format!("\n{:indent$}{lead}{}", "", yaml(value, indent + 2));
    match value {
        serde_json::Value::Object(members) => {
            members.iter().map(|(key, value)| line(&format!("{key}:"), value)).collect()
        }
        serde_json::Value::Array(items) => items.iter().map(|item| line("-", item)).collect(),
        serde_json::Value::String(text) => format!(" {text}"),
        scalar => format!(" {scalar}"),
    }
}

pub fn run() {
    let tree = project!();
    for number in 0..2500 {
        let folder = format!("services/s{}", number / 50);
        tree.write(
            format!("{folder}/d{number}.yaml"),
            yaml(&deployment(number, if number == 1234 { 1 } else { 3 }), 0) + "\n",
        );
        tree.write(format!("{folder}/d{number}.json"), format!("{:#}\n", deployment(number, 3)));
    }
    settle();
    let rule = |format: &str| {
        let criterion = format!("check = 'value'\nfiles = '**/*.{format}'\npath = '$.spec.replicas'\nequals = 3");
        (
            criterion,
            json!({"kind": format!("{format}_path_equals"), "paths": format!("**/*.{format}"), "path": "$.spec.replicas", "equals": 3}),
        )
    };
    let rules = [rule("yaml"), rule("json")];
    let gate = Gate::new(
        &tree.root(),
        &[],
        &[],
        &rules.each_ref().map(|(criterion, rule)| (criterion.as_str(), rule.clone())),
    )
    .agreed();
    gate.project
        .write("policy/replicas.rego", "package main\n\ndeny contains \"too few\" if not input.spec.replicas == 3\n");
    let conftest = || {
        let mut command = peer("conftest");
        command.args(["test", "services", "--policy"]).arg(gate.project.path("policy")).current_dir(tree.root());
        command
    };
    Run::of(&mut conftest()).exits(1).says("d1234.yaml").says("1 failure");
    Run::of(&mut gate.sealgate(&[])).exits(1).says("d1234.yaml");
    let [ours, alint, conftest] = race(7, [&|| gate.first_run(&[]), &|| gate.alint(), &conftest]);
    compare("value over 5,000 files", ours, "alint", alint);
    compare("value over 5,000 files", ours, "conftest", conftest);
}
