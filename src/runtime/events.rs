//! Where events go: to the terminal, to a run's log, or to whatever the caller supplies.

use std::sync::Arc;

use crate::types::{Event, Stage};

#[derive(Clone)]
pub struct EventSink(Arc<dyn Fn(&Event) + Send + Sync>);

impl EventSink {
    pub fn new(observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(observer))
    }

    /// Events that `first` hears of before these observers do.
    pub fn preceded_by(&self, first: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        let then = Arc::clone(&self.0);
        Self::new(move |event| {
            first(event);
            then(event);
        })
    }

    pub fn emit(&self, event: Event) {
        (self.0)(&event);
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.emit(Event::Notice { text: text.into() });
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.emit(Event::Warning { text: text.into() });
    }

    pub fn stage(&self, subject: impl ToString, stage: Stage) {
        self.emit(Event::Stage { subject: subject.to_string(), stage });
    }
}
