//! Which of a caller's variables an entry takes.

use std::collections::BTreeMap;

use mcpo_tools_os::variables::{is_base, is_inheritable};
use mcpo_tools_runtime::internal::{CallError, Launch, Per};
use mcpo_tools_shared::{mask::MIN_BYTES_IN_REPLIES, rules::Glob};

use crate::calls::request::Caller;

/// What an instance has from its caller. The default is nothing. It has no `Debug`, so that no log can show a value.
#[derive(Clone, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct CallerValues {
    /// The entry's `${VAR}`, where the caller's value is not the gateway's.
    pub named: BTreeMap<String, String>,
    /// What `inheritEnv` passes in place of the gateway's variables.
    pub inherited: Option<BTreeMap<String, String>>,
}

impl CallerValues {
    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && self.inherited.is_none()
    }

    /// Instances share their entry's log, so these values are masked there, wherever the entry has put them.
    pub fn private_values(&self) -> impl Iterator<Item = String> {
        let private = self.named.iter().filter(|(name, value)| !is_base(name) && value.len() >= MIN_BYTES_IN_REPLIES);
        private.map(|(_, value)| value.clone())
    }
}

/// An entry's `inheritEnv`.
pub struct Inheritance(Vec<Glob>);

impl Inheritance {
    pub fn of(launch: &Launch) -> Self {
        Self(launch.inherit_env.iter().cloned().map(Glob::from).collect())
    }

    pub fn passes(&self, name: &str) -> bool {
        is_inheritable(name) && self.0.iter().any(|glob| glob.allows(name))
    }
}

pub struct EntryVariables {
    /// The names and globs that a caller is asked for.
    pub wanted: Vec<String>,
    /// Each `${VAR}`, with the gateway's own value.
    named: Vec<(String, Option<String>)>,
    inheritance: Inheritance,
    is_local: bool,
}

impl EntryVariables {
    pub fn new(launch: &Launch, of_gateway: &BTreeMap<String, String>) -> Self {
        let wanted = launch.variable_names.iter().chain(&launch.inherit_env).filter(|_| launch.per != Per::All);
        Self {
            wanted: wanted.cloned().collect(),
            named: launch.variable_names.iter().map(|name| (name.clone(), of_gateway.get(name).cloned())).collect(),
            inheritance: Inheritance::of(launch),
            is_local: launch.is_local,
        }
    }

    /// Whether the server may lack a variable that its user has set.
    pub fn withholds_some(&self) -> bool {
        self.is_local && !self.inheritance.0.iter().any(|glob| glob.as_str() == "*")
    }

    /// Fails if the entry has changed since the caller was asked. The caller's next request then brings the values.
    pub fn values_of(&self, caller: &Caller) -> Result<CallerValues, CallError> {
        let Some(environment) = caller.environment.as_ref().filter(|_| !self.wanted.is_empty()) else {
            return Ok(CallerValues::default());
        };
        let sent = environment.borrow();
        if !self.wanted.iter().all(|wanted| sent.wanted.contains(wanted)) {
            return Err(CallError::Starting);
        }
        let own = |(name, of_gateway): &(String, Option<String>)| {
            let value = sent.values.get(name).filter(|value| Some(*value) != of_gateway.as_ref())?;
            Some((name.clone(), value.clone()))
        };
        let passed = sent.values.iter().filter(|(name, _)| self.inheritance.passes(name));
        let passed = passed.map(|(name, value)| (name.clone(), value.clone()));
        Ok(CallerValues {
            named: self.named.iter().filter_map(own).collect(),
            inherited: (!self.inheritance.0.is_empty()).then(|| passed.collect()),
        })
    }
}
