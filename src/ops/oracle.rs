//! Checks that tasks with an environment are sound: each fails as it stands, and passes with its solution.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use crate::config::NetworkAccess;
use crate::containers::OracleRuns;
use crate::dataset::{TaskFolder, VerifierMode};
use crate::error::Result;
use crate::evaluate::Evaluator;
use crate::text::{self, regex};
use crate::types::{Event, Failure, Grade, Split, Stage};

/// Each takes a CPU or more.
const AT_ONCE: usize = 4;

const MAX_QUOTE_LEN: usize = 1_200;

#[derive(Serialize)]
pub struct OracleCheck {
    pub id: String,
    pub fails_untouched: bool,
    /// `None` if it has no solution.
    pub reference_passes: Option<bool>,
    pub problem: Option<String>,
}

impl OracleCheck {
    pub fn is_unsound(&self) -> bool {
        !self.fails_untouched || self.reference_passes == Some(false)
    }
}

/// Every task of every split, once. Empty if they have no environment.
pub async fn prove(evaluator: &Evaluator) -> Result<Vec<OracleCheck>> {
    let Some(containers) = &evaluator.containers else { return Ok(Vec::new()) };
    let tasks = Split::ALL.into_iter().flat_map(|split| evaluator.domain.tasks.of(split));
    let folders = tasks.filter_map(|task| task.environment.as_deref());
    let tasks: BTreeMap<_, _> = folders.map(|folder| (&folder.path, folder)).collect();
    let (events, total, mut done) = (&evaluator.meter.events, tasks.len(), 0);
    events.stage("the tasks", Stage::Check);
    let prove = async |task: &TaskFolder| {
        let is_closed = evaluator.domain.config.environment.network == NetworkAccess::None;
        Ok(interpret(&task.name(), containers.prove(task).await?, is_closed))
    };
    let all = stream::iter(tasks.into_values()).map(prove).buffered(AT_ONCE).inspect(|_| {
        done += 1;
        let subject = "the tasks".to_owned();
        events.emit(Event::Progress { subject, stage: Stage::Check, done, total });
    });
    let proven = evaluator.meter.control.guard(all.try_collect()).await;
    evaluator.sweep().await?;
    proven
}

/// It `is_closed` if the domain gives tasks no network.
fn interpret(
    id: &str,
    OracleRuns { untouched, reference, mode }: OracleRuns,
    is_closed: bool,
) -> OracleCheck {
    let passes =
        |tested: &Result<Grade, Failure>| tested.as_ref().is_ok_and(|grade| grade.score >= 1.0);
    let problem = match &reference {
        _ if passes(&untouched) => Some(format!("The task {id} passes with no work done.")),
        None => Some(format!("The task {id} has no solution/solve.sh to show that it can pass.")),
        Some(tested) if passes(tested) => (mode == VerifierMode::Shared).then(|| {
            format!(
                "The task {id} passes only if its tests run in the harness's own container, so they \
                 do, and a harness could forge its reward. If it needs only files outside its working \
                 folder, name them in environment.keep."
            )
        }),
        Some(tested) => {
            let output = match tested {
                Ok(grade) => grade.feedback.as_deref().unwrap_or_default(),
                Err(failure) => &failure.message,
            };
            let is_offline = regex!(r"(?i)resolv(?:e|ing)|name resolution|network is unreachable|dns error");
            let advice = match is_closed && is_offline.is_match(output) {
                true => "\n    It seems to need the network: under [environment], set network = \"tests\" or \"all\".",
                false => "",
            };
            let output = text::shorten(output.trim(), MAX_QUOTE_LEN).replace('\n', "\n    ");
            Some(format!("The reference solution of {id} does not pass:\n    {output}{advice}"))
        }
    };
    OracleCheck {
        id: id.to_owned(),
        fails_untouched: !passes(&untouched),
        reference_passes: reference.as_ref().map(passes),
        problem,
    }
}
