//! A domain's models, lent to a harness that runs in its author's own process, under test.

use super::session::{EvalOptions, EvalSession};
use crate::domain::{Domain, locate};
use crate::error::Result;
use crate::evaluate::DirectCalls;
use crate::runtime::AppContext;
use crate::types::SandboxKind;

pub struct LentModels(EvalSession);

impl LentModels {
    pub async fn open(context: &AppContext, options: &EvalOptions) -> Result<Self> {
        let source = locate(&context.project, options.domain.as_deref())?;
        let mut domain = Domain::load(&context.project, &source)?;
        // Nothing is run here, so no daemon need be up.
        domain.config.sandbox.kind = SandboxKind::None;
        EvalSession::open(domain, Vec::new(), options, context).await.map(Self)
    }

    pub fn calls(&self) -> DirectCalls<'_> {
        DirectCalls::new(&self.0.evaluator)
    }
}
