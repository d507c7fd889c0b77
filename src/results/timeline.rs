//! Where a run's time went, from its events.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use crate::types::{Event, LoggedEvent, Stage};

/// Stages that are under way together share the time, so the parts add up to the whole.
#[derive(Debug, Default)]
pub struct TimeByStage {
    pub seconds: BTreeMap<Stage, f64>,
    /// By subject.
    under_way: HashMap<String, Stage>,
    last: Option<Timestamp>,
}

impl TimeByStage {
    pub fn add(&mut self, LoggedEvent { time, event }: &LoggedEvent) {
        // Between a kill and a resume, nothing was under way.
        if matches!(event, Event::Started { .. }) {
            self.under_way.clear();
        }
        let passed =
            self.last.replace(*time).map_or(0.0, |last| time.duration_since(last).as_secs_f64());
        for stage in self.under_way.values() {
            *self.seconds.entry(*stage).or_default() +=
                passed.max(0.0) / self.under_way.len() as f64;
        }
        match event {
            Event::Stage { subject, stage } => _ = self.under_way.insert(subject.clone(), *stage),
            Event::Evaluated { subject, .. } => _ = self.under_way.remove(subject),
            Event::Outcome { candidate, .. } => _ = self.under_way.remove(&candidate.to_string()),
            Event::Adjudicated(_) | Event::Stopped { .. } => self.under_way.clear(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_shared_and_a_gap_after_a_kill_is_not_counted() {
        let stage = |subject: &str, stage| Event::Stage { subject: subject.into(), stage };
        let events = [
            (0, stage("a", Stage::Propose)),
            (2, stage("b", Stage::Review)),
            (6, stage("b", Stage::Gate1)),
            (99, Event::Started { run: "r".into(), resumed: true }),
        ];
        let mut timeline = TimeByStage::default();
        for (second, event) in events {
            timeline.add(&LoggedEvent { time: Timestamp::from_second(second).unwrap(), event });
        }
        assert_eq!(timeline.seconds, [(Stage::Propose, 4.0), (Stage::Review, 2.0)].into());
    }
}
