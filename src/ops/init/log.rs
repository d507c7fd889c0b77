//! What `init` makes of a log of model calls.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::choose::ColumnFlags;
use crate::dataset::{DataFile, LogFormat, log_column};
use crate::domain::app::{AppParameter, hosted_model};
use crate::error::Result;
use crate::text::{self, regex};

#[derive(Serialize)]
pub struct LogChoices {
    pub format: LogFormat,
    pub conversations: usize,
    /// The hosted model that gave most of the replies.
    pub model: Option<String>,
    /// The system prompt, if every request has the same one or none.
    #[serde(skip)]
    pub system: Option<String>,
}

impl LogChoices {
    /// `None` if the file is no log.
    pub(super) fn of(file: DataFile<'_>) -> Result<Option<Self>> {
        let Some(log) = file.log else { return Ok(None) };
        let (mut systems, mut threads) = (BTreeSet::new(), BTreeSet::new());
        let mut models = BTreeMap::<_, usize>::new();
        file.read(|row| {
            let cell = |name| row.get(name).map(text::of_value).unwrap_or_default().into_owned();
            if systems.len() < 2 {
                systems.insert(cell(log_column::SYSTEM));
            }
            threads.insert(cell(log_column::THREAD));
            *models.entry(cell(log_column::MODEL)).or_default() += 1;
            Ok(())
        })?;
        let commonest = models.into_iter().max_by_key(|(_, count)| *count);
        Ok(Some(Self {
            format: log.format,
            conversations: threads.len(),
            model: commonest.and_then(|(id, _)| hosted_model(&id)),
            system: systems.pop_first().filter(|_| systems.is_empty()),
        }))
    }

    /// Fills in what the flags leave open. `parameters` are the app's, if there is one.
    pub(super) fn complete(&self, flags: &mut ColumnFlags, parameters: Option<&[AppParameter]>) {
        let is_list = |it: &AppParameter| {
            regex!(r"^(?:\w+_)?(?:messages|history|conversation)$").is_match(&it.name)
        };
        let input: &[_] = match parameters {
            None if self.system.is_none() => &[log_column::MESSAGES],
            Some([message, history, ..]) if !is_list(message) && is_list(history) => {
                &[log_column::MESSAGE, log_column::HISTORY]
            }
            Some([first, ..]) if !is_list(first) => &[log_column::MESSAGE],
            _ => &[log_column::INPUT],
        };
        for (chosen, usual) in
            [(&mut flags.input, input), (&mut flags.expected, &[log_column::REPLY])]
        {
            if chosen.is_empty() {
                chosen.extend(usual.iter().map(ToString::to_string));
            }
        }
        flags.group.get_or_insert(log_column::THREAD.to_owned());
    }
}
