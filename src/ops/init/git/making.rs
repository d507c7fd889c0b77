//! Tries commits, and then faults, until there are enough tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};

use super::commits::{Commit, GitRepository};
use super::faults::PlantedFault;
use super::instruction::InstructionWriter;
use super::options::GitOptions;
use super::runner::{TestRunner, project_name};
use super::survey::{TestChange, TestSurvey};
use super::task::{DraftTask, DropReason, lines};
use crate::containers::TaskContainers;
use crate::dataset::TaskFolder;
use crate::dataset::VerifierMode::Separate;
use crate::error::{Error, ErrorContext, Result};
use crate::evaluate::Evaluator;
use crate::store::{FileTree, files};

/// Each takes a CPU or more.
const AT_ONCE: usize = 3;

/// Tests that catch fewer than one fault in this many are not worth more tries.
const FAULTS_PER_TASK: usize = 8;

const EXPECTED: &str = "tests/expected.txt";

/// Faulty code may never end. Its tests get this long, by what they took on sound code.
fn timeout_after(sound: Duration) -> Duration {
    Duration::from_secs(20) + 3 * sound
}

pub struct TaskMaker<'a> {
    pub evaluator: &'a Evaluator,
    pub repository: &'a GitRepository,
    pub runner: &'a TestRunner,
    pub options: &'a GitOptions,
    /// Where the tasks go.
    pub folder: &'a Path,
}

#[derive(Default)]
pub struct MadeTasks {
    pub tasks: Vec<DraftTask>,
    /// How many of those are commits.
    pub kept: usize,
    pub dropped: BTreeMap<DropReason, usize>,
    /// How many were tried.
    pub faults: usize,
    pub flaky: BTreeSet<String>,
    /// Of the first tests that failed where they should have passed.
    pub failing_output: Option<String>,
}

/// A commit or a fault that has been tried.
struct TriedTask {
    task: DraftTask,
    dropped: Option<DropReason>,
    flaky: BTreeSet<String>,
}

impl TaskMaker<'_> {
    /// `latest` is the code that faults are planted in.
    pub async fn make(&self, latest: &DraftTask) -> Result<MadeTasks> {
        self.refuse_own_release(latest).await?;
        let mut made = MadeTasks::default();
        self.add_commits(&mut made).await?;
        made.kept = made.tasks.len();
        if self.options.plants_faults && self.lacking(&made) > 0 {
            self.add_faults(latest, &mut made).await?;
        }
        Ok(made)
    }

    async fn refuse_own_release(&self, latest: &DraftTask) -> Result<()> {
        let installed = self.containers()?.package_names(&latest.read()?).await?;
        let own = project_name(&|name| self.repository.latest(name));
        own.filter(|name| installed.contains(name)).map_or(Ok(()), |name| {
            Err(Error::Input(format!(
                "the tests' packages bring in a release of `{name}`, this project, where an agent \
                 could read the solutions; list packages that do not need it in --requirements"
            )))
        })
    }

    /// In waves of as many as are lacking, so that no instruction is written in vain.
    async fn add_commits(&self, made: &mut MadeTasks) -> Result<()> {
        let (mut history, mut left) =
            (self.repository.history()?.into_iter(), self.options.commits);
        loop {
            let mut wave = Vec::new();
            while wave.len() < self.lacking(made).min(left)
                && let Some(id) = history.next()
            {
                match self.repository.commit(id, self.runner)? {
                    Ok(commit) => wave.push(commit),
                    Err(reason) => *made.dropped.entry(reason).or_default() += 1,
                }
            }
            left -= wave.len();
            let reasons = self.try_all(wave, |commit| self.try_commit(commit), made).await?;
            reasons
                .iter()
                .flatten()
                .for_each(|reason| *made.dropped.entry(*reason).or_default() += 1);
            // Where the tests lack what they need, older commits will fare no better.
            let is_hopeless = made.tasks.is_empty()
                && reasons.iter().all(|it| *it == Some(DropReason::FailAfter));
            if reasons.is_empty() || is_hopeless {
                return Ok(());
            }
        }
    }

    async fn add_faults(&self, latest: &DraftTask, made: &mut MadeTasks) -> Result<()> {
        let began = Instant::now();
        let sound =
            TestSurvey::from(self.containers()?.test_untouched(&latest.read()?, Separate).await?);
        if sound.passing().next().is_none() {
            made.failing_output.get_or_insert(sound.output);
            return Ok(());
        }
        let (timeout, files) = (timeout_after(began.elapsed()), self.repository.files("HEAD")?);
        let faults = PlantedFault::all_in(files, &latest.folder.join("environment"));
        let mut faults = faults.into_iter().take(FAULTS_PER_TASK * self.lacking(made));
        loop {
            let wave = Vec::from_iter(faults.by_ref().take(self.lacking(made)));
            made.faults += wave.len();
            if self
                .try_all(wave, |fault| self.try_fault(fault, &sound, timeout), made)
                .await?
                .is_empty()
            {
                return Ok(());
            }
        }
    }

    /// Keeps those that are sound, and says why each other is not.
    async fn try_all<T, F: Future<Output = Result<TriedTask>>>(
        &self,
        wave: Vec<T>,
        attempt: impl Fn(T) -> F,
        made: &mut MadeTasks,
    ) -> Result<Vec<Option<DropReason>>> {
        let (mut tried, mut reasons) =
            (stream::iter(wave).map(attempt).buffered(AT_ONCE), Vec::new());
        while let Some(TriedTask { task, dropped, flaky }) = tried.try_next().await? {
            made.flaky.extend(flaky);
            reasons.push(dropped);
            if dropped.is_none() {
                let place = format!("Task {} of {}", made.tasks.len() + 1, self.options.tasks);
                self.evaluator.meter.events.notice(format!("{place}: {}", task.name()));
                made.tasks.push(task);
                continue;
            }
            files::remove_folder(&task.folder)?;
            if dropped == Some(DropReason::FailAfter) {
                made.failing_output.get_or_insert(task.output);
            }
        }
        Ok(reasons)
    }

    async fn try_commit(&self, commit: Commit) -> Result<TriedTask> {
        let task = self.repository.lay_out(commit, self.runner, self.folder)?;
        task.write_settings(&self.options.tests, None, None)?;
        let (containers, mut folder, began) = (self.containers()?, task.read()?, Instant::now());
        let after = TestSurvey::from(containers.test_reference(&folder, Separate).await?);
        folder.tests.timeout = Some(timeout_after(began.elapsed()));
        let before = match after.passing().next() {
            Some(_) => TestSurvey::from(containers.test_untouched(&folder, Separate).await?),
            None => TestSurvey::default(),
        };
        let change = after.change_from(&before);
        let mut dropped = match after.is_late || before.is_late {
            true => Some(DropReason::TooSlow),
            false => after.why_no_task(&change),
        };
        // Tests that do not build give no survey, but neither do those that crash.
        if dropped.is_none() && before.is_empty() {
            let fails = self.fails_untouched(&folder, &change.expected).await?;
            dropped = (!fails).then_some(DropReason::PassBefore);
        }
        match dropped {
            None => self.finish(DraftTask { output: before.output, ..task }, change).await,
            dropped => Ok(TriedTask {
                task: DraftTask { output: after.output, ..task },
                dropped,
                flaky: change.flaky,
            }),
        }
    }

    /// `sound` is the survey of the code without it.
    async fn try_fault(
        &self,
        fault: PlantedFault,
        sound: &TestSurvey,
        timeout: Duration,
    ) -> Result<TriedTask> {
        let mut task = self.repository.lay_out_latest(&fault.name(), self.runner, self.folder)?;
        task.code_diff = plant(&fault, &task.folder)?;
        task.write_settings(&self.options.tests, None, None)?;
        let (containers, mut folder) = (self.containers()?, task.read()?);
        folder.tests.timeout = Some(timeout);
        let missed = |task| {
            Ok(TriedTask { task, dropped: Some(DropReason::PassBefore), flaky: BTreeSet::new() })
        };
        // Most faults go unnoticed, and one run shows that.
        if !self.fails_untouched(&folder, sound.passing()).await? {
            return missed(task);
        }
        let faulty = TestSurvey::from(containers.test_untouched(&folder, Separate).await?);
        let change = sound.change_from(&faulty);
        // One that breaks most tests stops the code from building or loading, and the error names its line.
        if change.fail_to_pass.is_empty()
            || change.fail_to_pass.len() > change.expected.len().div_ceil(2)
        {
            return missed(task);
        }
        self.finish(DraftTask { output: faulty.output, ..task }, change).await
    }

    /// Whether one of these tests fails, within its time, where no work is done.
    async fn fails_untouched(
        &self,
        task: &TaskFolder,
        tests: impl IntoIterator<Item = &String>,
    ) -> Result<bool> {
        let expected = task.path.join(EXPECTED);
        files::write(&expected, lines(tests))?;
        let tested = self.containers()?.test_untouched(task, Separate).await?;
        std::fs::remove_file(&expected).or_cannot("remove", &expected)?;
        Ok(tested.is_ok_and(|grade| grade.score < 1.0 && !grade.is_late))
    }

    async fn finish(&self, task: DraftTask, change: TestChange) -> Result<TriedTask> {
        let TestChange { fail_to_pass, expected, flaky } = change;
        let task = DraftTask { fail_to_pass, ..task };
        files::write(&task.folder.join(EXPECTED), lines(expected))?;
        let writer = InstructionWriter::of(&task)?;
        let instruction = writer.write(self.evaluator).await?;
        if let Ok(instruction) = &instruction {
            files::write(&task.folder.join("instruction.md"), instruction)?;
        }
        // An issue says what a planted fault does, so the tests that show it can be hidden.
        if task.is_planted() && self.evaluator.menu.fixed.is_some() {
            for name in writer.files_of_fixed_tests().filter(|name| self.runner.is_a_test(name)) {
                let path = task.folder.join("environment").join(name);
                std::fs::remove_file(&path).or_cannot("remove", &path)?;
            }
        }
        Ok(TriedTask { dropped: instruction.err(), task, flaky })
    }

    fn lacking(&self, made: &MadeTasks) -> usize {
        self.options.tasks.saturating_sub(made.tasks.len())
    }

    fn containers(&self) -> Result<&TaskContainers> {
        let containers = self.evaluator.containers.as_ref();
        containers.ok_or_else(|| Error::Fault("the drafted domain has no containers".into()))
    }
}

/// In a task of the latest code, whose solution then restores the file. Returns that solution's diff.
fn plant(fault: &PlantedFault, task: &Path) -> Result<String> {
    let [planted, restored] =
        ["environment", "solution/files"].map(|it| task.join(it).join(&fault.path));
    let sound = std::fs::read_to_string(&planted).or_cannot("read", &planted)?;
    let faulty = fault.planted_in(&sound);
    files::write(&restored, &sound)?;
    // Both keep the file's own permissions.
    let copied = std::fs::copy(&planted, &restored).and_then(|_| std::fs::write(&planted, &faulty));
    copied.or_cannot("write", &planted)?;
    let [sound, faulty] = [sound, faulty].map(|source| {
        let mut code = FileTree::default();
        code.insert(&fault.path, source);
        code
    });
    Ok(sound.diff_from(&faulty))
}
