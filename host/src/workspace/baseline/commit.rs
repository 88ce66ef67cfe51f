//! A baseline read from git.

use std::path::Path;

use gix::ObjectId;
use gix::objs::tree::EntryKind;

use super::{Baseline, Content, Old, Was};
use crate::verdict::Refusal;
use crate::workspace::git::{self, Checkout, Revision};
use crate::workspace::ignore::{IgnoreFiles, folders_above};
use crate::workspace::{limits, spell, unspell};

impl Baseline {
    /// The merge base of `name` and `HEAD`, in the repository that holds `root`.
    pub fn from_git(root: &Path, name: &str) -> Result<Self, Refusal> {
        let revision = Revision::merge_base(root, name)?;
        let mut baseline = Self {
            id: revision.commit.to_string(),
            entries: Vec::new(),
            ignore_files: IgnoreFiles::new(),
            repositories: Vec::new(),
            snapshot: None,
        };
        for (key, folder) in folders_above(&revision.checkout.prefix) {
            let content = revision.file_from_top(&[folder, b".gitignore"].concat())?;
            baseline.ignore_files.extend(content.map(|content| (key, spell(&content).into_owned())));
        }
        if let Some((_, tree)) = revision.find(&revision.checkout.prefix)?.filter(|(mode, _)| mode.is_tree()) {
            baseline.add_repository(root, revision.repository, tree, "")?;
        }
        // Git orders raw bytes, which differs only where a name is not UTF-8.
        baseline.entries.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(baseline)
    }

    fn add_repository(
        &mut self,
        root: &Path,
        repository: gix::Repository,
        tree: ObjectId,
        folder: &str,
    ) -> Result<(), Refusal> {
        let place = self.repositories.len() as u32;
        self.repositories.push(repository.clone().into_sync());
        TreeReader { baseline: self, root, repository, place, trees: 0 }.add(tree, folder)
    }
}

struct TreeReader<'a> {
    baseline: &'a mut Baseline,
    root: &'a Path,
    repository: gix::Repository,
    place: u32,
    trees: usize,
}

impl TreeReader<'_> {
    fn add(&mut self, tree: ObjectId, folder: &str) -> Result<(), Refusal> {
        self.trees += 1;
        if self.trees + self.baseline.entries.len() > limits::ENTRIES || folder.matches('/').count() > limits::DEPTH {
            return Err(Refusal::broken("the baseline is past the limit of 1,000,000 files or 128 nested folders"));
        }
        let bytes = git::object(&self.repository, tree)?;
        for entry in gix::objs::TreeRefIter::from_bytes(&bytes, tree.kind()) {
            let entry = entry.map_err(|error| {
                Refusal::unavailable(format!("tree {tree} is damaged: {error}"), "Check it with `git fsck`")
            })?;
            let (path, id) = ([folder, &spell(entry.filename)].concat(), entry.oid.to_owned());
            let text = |repository| git::object(repository, id).map(|bytes| spell(&bytes).into_owned());
            let (was, content) = match entry.mode.kind() {
                EntryKind::Tree => {
                    self.add(id, &(path + "/"))?;
                    continue;
                }
                EntryKind::Commit if self.add_submodule(&path, id)? => continue,
                EntryKind::Commit => (Was::Submodule(id), Content::None),
                EntryKind::Link => (Was::Link(text(&self.repository)?), Content::None),
                EntryKind::Blob | EntryKind::BlobExecutable => {
                    if entry.filename == ".gitignore" {
                        self.baseline.ignore_files.insert(folder.to_owned(), text(&self.repository)?);
                    }
                    (Was::Blob(id), Content::Repository(self.place))
                }
            };
            self.baseline.entries.push(Old { path: path.into(), executable: entry.mode.is_executable(), was, content });
        }
        Ok(())
    }

    /// Adds the files of a submodule that is checked out. False if it is not.
    fn add_submodule(&mut self, path: &str, commit: ObjectId) -> Result<bool, Refusal> {
        let folder = self.root.canonicalize().unwrap_or_default().join(unspell(path));
        let is_real = folder.canonicalize().is_ok_and(|real| real == folder);
        let Some(checkout) = Checkout::around(&folder).filter(|found| is_real && found.prefix.is_empty()) else {
            return Ok(false);
        };
        let repository = checkout.open()?;
        let tree = git::tree_of(&repository, commit).map_err(|_| {
            let fix = format!("Run `git -C {} fetch origin {commit}`", shlex::try_quote(path).unwrap_or_default());
            Refusal::unavailable(format!("submodule {path} lacks {commit}, its commit at the baseline"), fix)
        })?;
        self.baseline.add_repository(self.root, repository, tree, &format!("{path}/")).map(|()| true)
    }
}
