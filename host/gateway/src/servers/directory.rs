//! The entries of the config that is applied. A caller reaches an entry only together with its rules there.

use std::{collections::BTreeMap, sync::Arc};

use mcpo_tools_runtime::internal::CallError;
use mcpo_tools_shared::rules::{Access, Operation};

use super::{entry::Entry, rulebook::Rulebook};
use crate::calls::{permit::refusal_for, request::Caller};

#[derive(Default)]
pub struct Directory {
    /// By their names in the store.
    pub entries: BTreeMap<String, Arc<Entry>>,
    pub rulebook: Rulebook,
}

/// A server as one caller has it.
pub struct Resolved {
    pub entry: Arc<Entry>,
    pub access: Access,
}

impl Resolved {
    /// The caller's rules, if a listing has to be filtered by them.
    pub fn filter(&self) -> Option<Box<Access>> {
        self.access.may_hide().then(|| self.access.clone().into())
    }
}

impl Directory {
    /// A server that the caller may not see is not found.
    pub fn resolve(&self, name: &str, caller: &Caller) -> Result<Resolved, CallError> {
        let (store_name, access) = self.rulebook.access(name, caller.as_asker()).ok_or(CallError::NotFound)?;
        if let Some(refusal) = refusal_for(&access.decide(Operation::See), name) {
            return Err(refusal);
        }
        Ok(Resolved { entry: self.entries.get(&store_name).ok_or(CallError::NotFound)?.clone(), access })
    }

    /// The servers that a caller may see.
    pub fn visible(&self, caller: &Caller) -> Vec<Arc<Entry>> {
        let resolved = self.rulebook.names().into_iter().filter_map(|name| self.resolve(name, caller).ok());
        resolved.map(|server| server.entry).collect()
    }
}
