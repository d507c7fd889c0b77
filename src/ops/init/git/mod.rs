//! A domain of coding tasks from a repository's own history.
//!
//! Each of its `commits` that changes code and tests is laid out as a task, and where those are too
//! few, `faults` are planted in its latest code. A `survey` runs the tests before and after, and finds
//! those that tell the two apart. Each task that has some gets an `instruction`, and near duplicates
//! are put in `groups`. All is drafted in a hidden folder, so a failure leaves nothing behind.

mod agent;
mod commits;
mod faults;
mod groups;
mod instruction;
mod making;
mod options;
mod runner;
mod survey;
mod task;
mod test_id;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use self::agent::AgentChoices;
pub use self::agent::AgentFlags;
use self::commits::GitRepository;
use self::making::{MadeTasks, TaskMaker};
pub use self::options::GitOptions;
pub use self::runner::TestFlags;
use self::runner::TestRunner;
use self::task::DropReason;
use super::draft::{BRIEF, WrittenDomain, refuse_to_overwrite, toml};
use crate::config::DOMAIN_FILE;
use crate::dataset::balancing_salt;
use crate::domain::{Domain, bundled};
use crate::error::{Error, ErrorContext, Result};
use crate::model::{EXAMPLE_AGENT, Provider};
use crate::ops::session::EvalSession;
use crate::runtime::AppContext;
use crate::store::files::{self, Durability};
use crate::types::{DomainSource, Spending, Split};
use crate::{template, text};

const TASKS: &str = "tasks";

#[derive(Serialize)]
pub struct RepositoryChoices {
    /// How many were looked at, merges aside.
    pub commits: usize,
    /// Of those.
    pub kept: usize,
    pub dropped: BTreeMap<DropReason, usize>,
    /// How many faults were tried, and how many of those became tasks.
    pub faults: usize,
    pub planted: usize,
    /// They count in no task.
    pub flaky_tests: usize,
    /// Tasks that share a split with a near duplicate.
    pub grouped: usize,
    pub splits: BTreeMap<Split, usize>,
    pub runner: &'static str,
    /// The model that wrote the instructions.
    pub writer: Option<String>,
    pub spent: Spending,
    pub agent: Option<AgentChoices>,
    pub model: Option<String>,
}

pub async fn init_from_git(
    context: &AppContext,
    path: &Path,
    options: GitOptions,
) -> Result<WrittenDomain<RepositoryChoices>> {
    options.fixed_model.as_deref().map(Provider::split).transpose()?;
    let project = &context.project;
    let seeds = if options.agent.is_some() { &[][..] } else { &bundled::CODING_SEEDS };
    let seed_folders = Vec::from_iter(seeds.iter().map(|name| format!("seeds/{name}")));
    let taken = seed_folders.iter().map(String::as_str).chain([TASKS]);
    refuse_to_overwrite(project, &Vec::from_iter(taken))?;
    let repository = GitRepository::open(&project.path(path))?;
    let agent = options.agent.as_ref().map(|flags| flags.choices(project, path)).transpose()?;
    let draft =
        tempfile::tempdir_in(files::state_folder(project)?).or_fault("cannot make a draft")?;
    let (tasks, file) = (draft.path().join(TASKS), draft.path().join(DOMAIN_FILE));
    let latest_file = |name: &str| repository.latest(name);
    let runner = TestRunner::choose(&options.tests, &latest_file);
    let has_requirements = runner.write_shared(&options.tests, project, &latest_file, &tasks)?;
    let configure = |salt: &str, agent: Option<&AgentChoices>| {
        let values = json!({
            "example": toml(EXAMPLE_AGENT),
            "salt": toml(salt),
            "model": options.fixed_model.as_deref().map(toml),
            "has_requirements": has_requirements,
            "app": agent.map(AgentChoices::table),
        });
        files::write(
            &file,
            template::render(include_str!("templates/domain.toml"), &values)? + "\n",
        )?;
        Domain::load(project, &DomainSource::File(file.clone()))
    };
    files::write(&draft.path().join(BRIEF), include_str!("templates/brief.md"))?;

    // The latest code stands as the domain's one task while the others are made.
    let latest = repository.lay_out_latest("latest", &runner, &tasks)?;
    latest.write_settings(&options.tests, None, None)?;
    let mut domain = configure("", None)?;
    domain.config.model = Default::default();
    let session = EvalSession::open(domain, Vec::new(), &options.writing, context).await?;
    let evaluator = &session.evaluator;
    let maker = TaskMaker {
        evaluator,
        repository: &repository,
        runner: &runner,
        options: &options,
        folder: &tasks,
    };
    let made = evaluator.meter.control.guard(Box::pin(maker.make(&latest))).await;
    evaluator.sweep().await?;
    let made = made?;
    if made.tasks.is_empty() {
        return Err(none_is_sound(&made));
    }
    files::remove_folder(&latest.folder)?;

    let (groups, writer) = (groups::of(&made.tasks, &runner), options.writing.models.fixed.clone());
    for (task, group) in made.tasks.iter().zip(&groups) {
        task.write_settings(&options.tests, Some(group), writer.as_deref())?;
    }
    let salt = balancing_salt(&Vec::from_iter(groups.iter().map(String::as_str)));
    let domain = configure(&salt, agent.as_ref())?;
    for (name, folder) in seeds.iter().zip(&seed_folders) {
        bundled::seed(&format!("coding/{name}")).write(&project.path(folder), Durability::Kill)?;
    }
    for name in [TASKS, BRIEF, DOMAIN_FILE] {
        fs::rename(draft.path().join(name), project.path(name))
            .or_cannot("write", Path::new(name))?;
    }
    let is_shared = |group: &&String| groups.iter().filter(|other| other == group).count() > 1;
    let splits = [Split::Search, Split::Validation, Split::Test];
    let choices = RepositoryChoices {
        commits: made.kept + made.dropped.values().sum::<usize>(),
        kept: made.kept,
        faults: made.faults,
        planted: made.tasks.len() - made.kept,
        flaky_tests: made.flaky.len(),
        dropped: made.dropped,
        grouped: groups.iter().filter(is_shared).count(),
        splits: splits.map(|split| (split, domain.tasks.of(split).len())).into(),
        runner: runner.name(),
        writer,
        spent: evaluator.meter.ledger.spent(),
        agent,
        model: options.fixed_model,
    };
    let wrote = [DOMAIN_FILE, BRIEF, TASKS].into_iter().chain(seeds.first().map(|_| "seeds"));
    Ok(WrittenDomain { choices, wrote: wrote.collect() })
}

fn none_is_sound(made: &MadeTasks) -> Error {
    let reasons = made.dropped.iter().map(|(reason, count)| format!("{count} {reason}"));
    let commits = match Vec::from_iter(reasons).join(", ") {
        none if none.is_empty() => {
            "it has no commit after its first; if this is a shallow clone, deepen it".to_owned()
        }
        reasons => format!("of its commits, {reasons}"),
    };
    let printed = made
        .failing_output
        .iter()
        .map(|output| format!(" Failing tests printed:\n{}", text::shorten(output.trim(), 1_500)));
    Error::Input(format!(
        "this repository gives no task: {commits}. Say what the tests need with --requirements, \
         --image or --test, or raise --commits.{}",
        printed.collect::<String>()
    ))
}
