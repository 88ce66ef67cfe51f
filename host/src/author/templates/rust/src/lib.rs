//! Each page starts with a heading.

use sealgate_sdk::{Check, Evidence, Finding, Globs, Result, Workspace, export_check};

/// The criterion's `config` table in sealgate.toml.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    files: Globs,
}

struct Titles;

impl Check for Titles {
    type Config = Config;

    fn decide(config: Config, workspace: &Workspace) -> Result<Finding> {
        let pages = workspace.files(&config.files)?;
        let mut untitled = Vec::new();
        for page in &pages {
            if !workspace.text(page)?.starts_with("# ") {
                untitled.push(Evidence::file(page));
            }
        }
        if untitled.is_empty() {
            let titles = pages.iter().map(|page| Evidence::line(page, 1));
            return Ok(Finding::met("every page has a title").with(titles));
        }
        let reason = format!("no title in {} of {} pages", untitled.len(), pages.len());
        let fix = "Start each page with `# Its title`";
        Ok(Finding::unmet(reason).with(untitled).suggest(fix))
    }
}

export_check!(Titles);

#[cfg(test)]
mod tests {
    use sealgate_sdk::testing::{Memory, json};
    use sealgate_sdk::{Evidence, Status};

    use super::Titles;

    #[test]
    fn only_the_untitled_page_is_cited() {
        let workspace = Memory::new().file("a.md", "# A\n").file("b.md", "B\n");
        let finding = workspace.decide::<Titles>(json!({"files": "*.md"}));
        assert_eq!(finding.status, Status::Unmet);
        assert_eq!(finding.evidence, [Evidence::file("b.md")]);
    }
}
