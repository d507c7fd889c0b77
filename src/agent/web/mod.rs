//! The web, as an agent may use it: searches, and pages as text.
//!
//! Every failure here is a sentence for the agent, which can go on without the page.

mod fetch;
mod guard;
mod http;
mod markdown;
mod search;

use std::sync::Arc;

use parking_lot::Mutex;

use self::fetch::FetchedPage;
pub use self::guard::{AddressGuard, AllowedHost, WebAccess};
pub use self::markdown::select;
use self::search::SearchEngines;
pub use self::search::{SearchHit, SearchResults};
use crate::error::Result;
use crate::runtime::Env;

pub struct WebClient {
    guard: AddressGuard,
    engines: SearchEngines,
    /// A long page is read in parts, which must all come from one copy.
    last_read: Mutex<Option<(String, Arc<FetchedPage>)>>,
}

impl WebClient {
    pub fn new(guard: AddressGuard, env: &Env) -> Result<Self> {
        Ok(Self { guard, engines: SearchEngines::configured(env)?, last_read: Mutex::default() })
    }

    pub fn guard(&self) -> &AddressGuard {
        &self.guard
    }

    pub async fn search(&self, query: &str) -> SearchResults {
        self.engines.search(query).await
    }

    pub async fn fetch(&self, address: &str) -> Result<Arc<FetchedPage>, String> {
        let document = Arc::new(fetch::get(&self.guard, address).await?);
        *self.last_read.lock() = Some((address.to_owned(), Arc::clone(&document)));
        Ok(document)
    }

    /// The copy that the last fetch made, if it was of this address.
    pub fn recall(&self, address: &str) -> Option<Arc<FetchedPage>> {
        self.last_read.lock().clone().filter(|(read, _)| read == address).map(|(_, copy)| copy)
    }
}
