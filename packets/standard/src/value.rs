//! `value`: a condition on what a JSONPath selects.

use std::cmp::Ordering;

use regex::{Regex, RegexBuilder};
use sealgate_sdk::{Check, Finding, Plan, Result, Workspace};
use serde::Deserialize;
use serde_json::{Number, Value as Json};
use serde_json_path::JsonPath;

use crate::common::{Range, Scope, brief};
use crate::document::{self, Locator};

#[derive(Deserialize)]
pub struct Value {
    #[serde(flatten)]
    scope: Scope,
    path: String,
    equals: Option<Json>,
    one_of: Option<Vec<Json>>,
    matches: Option<String>,
    min: Option<Number>,
    max: Option<Number>,
}

impl Check for Value {
    type Config = Self;

    fn decide(config: Self, workspace: &Workspace) -> Result<Finding> {
        let query = JsonPath::parse(&config.path)?;
        let regex =
            config.matches.as_ref().map(|pattern| RegexBuilder::new(pattern).multi_line(true).build()).transpose()?;
        let holds = format!("`{}` is {}", config.path, config.wanted());
        config.scope.examine_each(workspace, &holds, |path, text, faults| {
            let locator = Locator::new(path, text);
            document::each(path, text, faults, |number, document, faults| {
                let selected = query.query(document);
                if selected.is_empty() {
                    faults.add(|| locator.evidence(number, "").note(format!("`{}` selects nothing", config.path)));
                } else if selected.iter().all(|value| config.accepts(value, regex.as_ref())) {
                    return;
                }
                for node in
                    query.query_located(document).iter().filter(|node| !config.accepts(node.node(), regex.as_ref()))
                {
                    let note =
                        || format!("`{}` is {}, and must be {}", node.location(), brief(node.node()), config.wanted());
                    faults.add(|| locator.evidence(number, &node.location().to_json_pointer()).note(note()));
                }
            });
            Ok(())
        })
    }

    fn plan(config: Self) -> Plan {
        Plan::divide(config.scope.files)
    }
}

impl Value {
    fn accepts(&self, value: &Json, regex: Option<&Regex>) -> bool {
        let within = |bound: &Option<Number>, outside: Ordering| {
            bound.as_ref().is_none_or(|bound| value.as_number().is_some_and(|number| compare(number, bound) != outside))
        };
        self.equals.as_ref().is_none_or(|wanted| equal(value, wanted))
            && self.one_of.as_ref().is_none_or(|wanted| wanted.iter().any(|wanted| equal(value, wanted)))
            && regex.is_none_or(|regex| value.as_str().is_some_and(|text| regex.is_match(text)))
            && within(&self.min, Ordering::Less)
            && within(&self.max, Ordering::Greater)
    }

    fn wanted(&self) -> String {
        let range = Range { min: self.min.as_ref(), max: self.max.as_ref() };
        let conditions = [
            self.equals.as_ref().map(brief),
            self.one_of.as_ref().map(|values| format!("one of {}", brief(Json::from(values.clone())))),
            self.matches.as_ref().map(|pattern| format!("text that matches `{pattern}`")),
            range.min.or(range.max).map(|_| format!("a number, {range}")),
        ];
        conditions.into_iter().flatten().collect::<Vec<_>>().join(" and ")
    }
}

/// As `==`, except that 1 and 1.0 are the same number.
fn equal(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => compare(a, b).is_eq(),
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}

/// Exact, also for integers that a double cannot hold.
fn compare(a: &Number, b: &Number) -> Ordering {
    let double = |number: &Number| number.as_f64().unwrap_or_default();
    let whole = |number: &Number| number.as_i128().unwrap_or_else(|| double(number) as i128);
    double(a).partial_cmp(&double(b)).unwrap_or(Ordering::Equal).then_with(|| whole(a).cmp(&whole(b)))
}
