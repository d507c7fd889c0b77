//! A domain of coding tasks from a repository's own history.
//!
//! It is drafted in a hidden folder and proven there, so a failure leaves nothing behind.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::commits::GitRepository;
use super::draft::{BRIEF, WrittenDomain, refuse_to_overwrite, toml};
use crate::config::DOMAIN_FILE;
use crate::dataset::balancing_salt;
use crate::domain::{Domain, bundled};
use crate::error::{Error, ErrorContext, Result};
use crate::model::EXAMPLE_AGENT;
use crate::model::Provider;
use crate::ops::oracle::{OracleCheck, prove};
use crate::ops::session::{EvalOptions, EvalSession};
use crate::runtime::{AppContext, Project};
use crate::store::files::{self, Durability};
use crate::types::{Budget, DomainSource, ModelChoice, Split};
use crate::{template, text};

const TASKS: &str = "tasks";
const SEEDS: [&str; 2] = ["solo", "trio"];

/// The names that projects give to what their tests need.
const TEST_GROUPS: [&str; 3] = ["test", "tests", "testing"];

/// Which commits to try, and how their tests are run.
pub struct CommitOptions {
    pub commits: usize,
    /// In place of pytest.
    pub test: Option<String>,
    pub image: Option<String>,
    pub requirements: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct RepositoryChoices {
    pub commits: usize,
    pub kept: usize,
    pub pass_before: usize,
    pub fail_after: usize,
    pub splits: BTreeMap<Split, usize>,
    pub model: Option<String>,
}

pub async fn init_from_git(
    context: &AppContext,
    path: &Path,
    options: &CommitOptions,
    model: Option<&str>,
) -> Result<WrittenDomain<RepositoryChoices>> {
    model.map(Provider::split).transpose()?;
    let project = &context.project;
    let seeds = SEEDS.map(|name| format!("seeds/{name}"));
    refuse_to_overwrite(project, &[TASKS, &seeds[0], &seeds[1]])?;
    let draft =
        tempfile::tempdir_in(files::state_folder(project)?).or_fault("cannot make a draft")?;
    let (tasks, file) = (draft.path().join(TASKS), draft.path().join(DOMAIN_FILE));
    let has_requirements =
        options.lay_out(project, &GitRepository::open(&project.path(path))?, &tasks)?;
    let configure = |salt: &str| {
        let values = json!({"agent": toml(EXAMPLE_AGENT), "salt": toml(salt), "model": model.map(toml), "has_requirements": has_requirements});
        files::write(
            &file,
            template::render(include_str!("templates/commits/domain.toml"), &values)? + "\n",
        )?;
        Domain::load(project, &DomainSource::File(file.clone()))
    };
    files::write(&draft.path().join(BRIEF), include_str!("templates/commits/brief.md"))?;

    let mut domain = configure("")?;
    // The proof calls no model, so it needs no key.
    domain.config.model = Default::default();
    let unpaid = EvalOptions {
        domain: None,
        models: ModelChoice::default(),
        budget: Budget::None,
        no_docker: false,
        no_cache: false,
    };
    let proofs =
        prove(&EvalSession::open(domain, Vec::new(), &unpaid, context).await?.evaluator).await?;
    let (dropped, kept): (Vec<_>, Vec<_>) = proofs.iter().partition(|proof| proof.is_unsound());
    if kept.is_empty() {
        return Err(none_is_sound(&proofs));
    }
    dropped.iter().try_for_each(|proof| files::remove_folder(&tasks.join(&proof.id)))?;
    let domain = configure(&balancing_salt(&Vec::from_iter(kept.iter().map(|check| &*check.id))))?;

    for (name, folder) in SEEDS.iter().zip(&seeds) {
        bundled::seed(&format!("coding/{name}")).write(&project.path(folder), Durability::Kill)?;
    }
    for name in [TASKS, BRIEF, DOMAIN_FILE] {
        fs::rename(draft.path().join(name), project.path(name))
            .or_cannot("write", Path::new(name))?;
    }
    let pass_before = dropped.iter().filter(|proof| !proof.fails_untouched).count();
    let splits = [Split::Search, Split::Validation, Split::Test];
    let choices = RepositoryChoices {
        commits: proofs.len(),
        kept: kept.len(),
        pass_before,
        fail_after: dropped.len() - pass_before,
        splits: splits.map(|split| (split, domain.tasks.of(split).len())).into(),
        model: model.map(str::to_owned),
    };
    Ok(WrittenDomain { choices, wrote: vec![DOMAIN_FILE, BRIEF, "seeds", TASKS] })
}

impl CommitOptions {
    /// Writes a folder for each commit, and what they share. Says whether they need packages.
    fn lay_out(&self, project: &Project, repository: &GitRepository, tasks: &Path) -> Result<bool> {
        let commits = repository.commits_with_tests(self.commits)?;
        if commits.is_empty() {
            return Err(Error::Input(
                "no recent commit changes both code and a test file; if this is a shallow clone, deepen it".into(),
            ));
        }
        for commit in commits {
            let task = tasks.join(commit.name());
            repository.lay_out(&commit, &task)?;
            let values =
                json!({"kind": toml(commit.kind()), "image": self.image.as_deref().map(toml)});
            files::write(
                &task.join("task.toml"),
                template::render(include_str!("templates/commits/task.toml"), &values)? + "\n",
            )?;
        }
        let script = template::render(
            include_str!("templates/commits/test.sh"),
            &json!({"command": self.test}),
        )?;
        files::write(&tasks.join("shared/test.sh"), script + "\n")?;
        if self.test.is_none() {
            files::write(
                &tasks.join("shared/verify.py"),
                include_str!("templates/commits/verify.py"),
            )?;
        }
        let requirements = match &self.requirements {
            Some(file) => text::read(&project.path(file))
                .or_input(format_args!("cannot read {}", file.display()))?,
            None if self.image.is_some() || self.test.is_some() => return Ok(false),
            None => requirements_of(repository),
        };
        files::write(&tasks.join("requirements.txt"), requirements).map(|()| true)
    }
}

/// Names of packages only: pip's options and paths would have it read more than the user expects.
fn requirements_of(repository: &GitRepository) -> String {
    let project: serde_json::Value =
        toml::from_str(&repository.latest("pyproject.toml")).unwrap_or_default();
    let groups = [&project["project"]["optional-dependencies"], &project["dependency-groups"]];
    let lists = groups.into_iter().flat_map(|group| TEST_GROUPS.map(|name| &group[name]));
    let lists =
        lists.chain([&project["project"]["dependencies"]]).filter_map(|list| list.as_array());
    let listed = repository.latest("requirements.txt");
    let named = lists
        .flatten()
        .filter_map(|package| package.as_str())
        .chain(listed.lines())
        .chain(["pytest"]);
    let is_name =
        |line: &&str| line.starts_with(char::is_alphanumeric) && !line.contains(['/', '\n']);
    let named: BTreeSet<_> =
        named.filter(is_name).map(|line| line.trim_end_matches([' ', '\\'])).collect();
    named.into_iter().flat_map(|line| [line, "\n"]).collect()
}

fn none_is_sound(proofs: &[OracleCheck]) -> Error {
    let failing =
        proofs.iter().find(|proof| proof.reference_passes == Some(false)).or(proofs.first());
    Error::Input(format!(
        "of {}, none has tests that fail before it and pass after. Say what the tests need with \
         --requirements, --image or --test, or raise --commits. {}",
        text::count(proofs.len(), "commit"),
        failing.and_then(|proof| proof.problem.as_deref()).unwrap_or_default()
    ))
}
