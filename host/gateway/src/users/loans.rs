//! Lets the gateway's own sandboxed tools call it back as one of its callers, without that caller's key or token.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
};

use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_store::digest;

use super::{environments::Environment, user::User};
use crate::calls::request::Caller;

/// Its key works for as long as this lives, and never leaves the process.
pub struct Loan {
    pub key: String,
    pub user: User,
    pub environment: Option<Arc<Environment>>,
}

pub struct Loans {
    secret: String,
    /// By the digest of their keys.
    open: Mutex<HashMap<String, Weak<Loan>>>,
}

impl Loans {
    pub fn new(secret: String) -> Self {
        Self { secret, open: Mutex::default() }
    }

    /// Specs are cached by key. So callers who see the same tools get the same key, and no others do.
    pub fn lend(&self, Caller { user, client, environment, .. }: &Caller) -> Arc<Loan> {
        let ClientInfo { toolset, project, roots, limits, awaits_roots, .. } = &**client;
        let who = (user.member().map(|member| Arc::as_ptr(&member.person)), user.store_name(), user.credential());
        let place = (toolset, project, roots, limits, awaits_roots, environment.as_ref().map(Arc::as_ptr));
        let key = digest(&format!("{} {who:?} {place:?}", self.secret));
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|_, loan| loan.strong_count() > 0);
        open.get(&digest(&key)).and_then(Weak::upgrade).unwrap_or_else(|| {
            let loan = Arc::new(Loan { key, user: user.clone(), environment: environment.clone() });
            open.insert(digest(&loan.key), Arc::downgrade(&loan));
            loan
        })
    }

    pub fn find(&self, key: &str) -> Option<Arc<Loan>> {
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let loan = (!open.is_empty()).then(|| open.get(&digest(key))?.upgrade()).flatten();
        loan.filter(|loan| !loan.user.is_removed())
    }
}
