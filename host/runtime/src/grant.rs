//! What one call may touch. The sandbox gives a guest this and nothing else.

use std::time::Duration;

use crate::tool::{Access, Privilege};

/// How long a guest may run beyond the time that it was asked to wait.
const SPARE_TIME: Duration = Duration::from_secs(150);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grant {
    /// GETs under the base URL, each with this long to connect.
    pub get: Option<Duration>,
    /// One POST, to this `server/tool`.
    pub post: Option<String>,
    /// GETs under the registry's URL, with no key.
    pub registry: bool,
    /// A private copy of the config.
    pub config: Files,
    /// Stored results. To write is only to add one: it does not include reading.
    pub results: Files,
    /// Running pip, outside the sandbox.
    pub install: bool,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Files {
    #[default]
    Hidden,
    Read,
    Write,
}

/// `subject` is the `server/tool` that the call names, and `wait` the time that it asks for.
pub fn grant(access: Access, subject: Option<String>, wait: Duration, privilege: Privilege) -> Grant {
    let nothing = Grant { time: wait.saturating_add(SPARE_TIME), ..Grant::default() };
    let look = |connect| Grant { get: Some(Duration::from_secs(connect)), config: Files::Read, ..nothing.clone() };
    match (access, privilege) {
        (Access::Probe, _) => look(5),
        (Access::Gateway, _) => look(8),
        (Access::Call | Access::ReadOnlyCall, _) => Grant { post: subject, results: Files::Write, ..look(10) },
        (Access::Results, _) => Grant { results: Files::Read, ..nothing },
        (Access::Script, _) => Grant { results: Files::Write, ..nothing },
        (Access::Registry, Privilege::UnsandboxedExec | Privilege::ConfinedExec) => Grant { registry: true, ..nothing },
        (Access::Edit, Privilege::UnsandboxedExec | Privilege::ConfinedExec) => {
            Grant { config: Files::Write, ..nothing }
        }
        (Access::Install, Privilege::UnsandboxedExec) => Grant { install: true, ..nothing },
        (Access::Registry | Access::Edit | Access::Install | Access::Nothing, _) => nothing,
    }
}

#[cfg(test)]
mod tests {
    use super::{Files::*, *};
    use crate::tool::{
        Privilege::{None as Plain, UnsandboxedExec as Gated},
        tools,
    };

    #[test]
    fn each_tool_gets_this_and_no_more() {
        // The tool, the privileges, then seconds to connect, the POST, the config, results and pip.
        let table: [(&str, &[Privilege], _); 18] = [
            ("search_tools", &[Plain, Gated], (Some(8), None, Read, Hidden, false)),
            ("get_tool_schema", &[Plain, Gated], (Some(8), None, Read, Hidden, false)),
            ("list_tools", &[Plain, Gated], (Some(8), None, Read, Hidden, false)),
            ("list_servers", &[Plain, Gated], (Some(5), None, Read, Hidden, false)),
            ("get_server", &[Plain, Gated], (Some(5), None, Read, Hidden, false)),
            ("call_tool", &[Plain, Gated], (Some(10), Some("s/t"), Read, Write, false)),
            ("call_read_only_tool", &[Plain, Gated], (Some(10), Some("s/t"), Read, Write, false)),
            ("read_result", &[Plain, Gated], (None, None, Hidden, Read, false)),
            ("run_script", &[Plain, Gated], (None, None, Hidden, Write, false)),
            ("search_registry", &[Plain, Gated], (None, None, Hidden, Hidden, false)),
            ("upsert_server", &[Plain], (None, None, Hidden, Hidden, false)),
            ("upsert_server", &[Gated], (None, None, Write, Hidden, false)),
            ("remove_server", &[Plain], (None, None, Hidden, Hidden, false)),
            ("remove_server", &[Gated], (None, None, Write, Hidden, false)),
            ("import_servers", &[Plain], (None, None, Hidden, Hidden, false)),
            ("import_servers", &[Gated], (None, None, Write, Hidden, false)),
            ("install_runtime", &[Plain], (None, None, Hidden, Hidden, false)),
            ("install_runtime", &[Gated], (None, None, Hidden, Hidden, true)),
        ];
        for (tool, privilege) in tools().iter().flat_map(|tool| [(tool, Plain), (tool, Gated)]) {
            let row = table.iter().find(|row| tool.name == format!("mcpo_{}", row.0) && row.1.contains(&privilege));
            let Grant { get, post, config, results, install, registry, .. } =
                grant(tool.access, Some("s/t".into()), Duration::ZERO, privilege);
            assert_eq!(registry, (tool.name, privilege) == ("mcpo_search_registry", Gated));
            let granted = (get.map(|time| time.as_secs()), post.as_deref(), config, results, install);
            assert_eq!(Some(granted), row.map(|row| row.2), "{} with {privilege:?}", tool.name);
        }
    }

    #[test]
    fn a_guest_outlasts_any_wait_that_it_was_asked_for() {
        let time = |wait| grant(Access::Call, None, wait, Plain).time;
        assert_eq!([time(Duration::from_secs(50)), time(Duration::MAX)], [Duration::from_secs(200), Duration::MAX]);
    }
}
