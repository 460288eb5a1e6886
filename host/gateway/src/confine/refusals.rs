//! Says what a confined server was refused, and which command would allow that.

use std::{path::Path, time::Duration};

use mcpo_tools_os::confinement::Denial;
use mcpo_tools_shared::text;
use memchr::memmem;

use crate::{context::GatewayContext, servers::definition::Definition};

const MAX_SHOWN: usize = 5;
/// The hint has to fit in a header.
const MAX_TARGET_BYTES: usize = 300;
/// Some tools report a failure as a result. One that is longer than this is taken for a real result.
const MAX_COMPLAINT_BYTES: usize = 4096;
const COMPLAINTS: [&str; 4] = ["ermission denied", "EACCES", "not permitted", "unable to open"];
const NO_PROJECT: &str = "The server is confined to its caller's project, and this caller has none, so it cannot write a \
    relative path. Use it from a project's folder. The home folder is no project, and nor is one that holds our own files.";
const MAY_BE_CONFINEMENT: &str =
    "The server is confined. If that is the cause, `mcpo-tools diagnose` finds what it needs.";

/// What one call or one start has met with.
#[derive(Clone, Default)]
pub struct Refusals {
    pub hosts: Vec<String>,
    pub hint: Option<String>,
}

impl Refusals {
    /// The refusals of the last `age`. Many programs try paths that they can do without, so paths count only if the
    /// server `has_failed`.
    pub fn within(definition: &Definition, age: Duration, has_failed: bool) -> Self {
        let context = &definition.context;
        let mut denials = definition.log.denials_within(age);
        denials.retain(|denial| has_failed || denial.key == Denial::NETWORK);
        if denials.is_empty() {
            return Self::default();
        }
        let no_project = context.confined_store().no_project();
        let lacks_project = denials.iter().any(|denial| Path::new(&denial.target).starts_with(&no_project));
        denials.retain(|denial| denial.target.len() <= MAX_TARGET_BYTES && can_be_lifted(context, denial));
        denials.truncate(MAX_SHOWN);
        let hosts = denials.iter().filter(|denial| denial.key == Denial::NETWORK).map(|denial| denial.target.clone());
        let hint = (!denials.is_empty()).then(|| hint(&definition.launch.name, &denials));
        Self { hosts: hosts.collect(), hint: if lacks_project { Some(NO_PROJECT.into()) } else { hint } }
    }

    /// For a reply that speaks of a refusal, which a link may have kept from being noticed.
    pub fn or_general_hint(self) -> Self {
        Self { hint: self.hint.or(Some(MAY_BE_CONFINEMENT.into())), ..self }
    }
}

pub fn speaks_of_refusal(reply: &[u8]) -> bool {
    reply.len() <= MAX_COMPLAINT_BYTES && COMPLAINTS.iter().any(|words| memmem::find(reply, words.as_bytes()).is_some())
}

/// Whether an entry could allow it.
pub fn can_be_lifted(context: &GatewayContext, Denial { key, target }: &Denial) -> bool {
    let path = Path::new(target);
    *key == Denial::NETWORK
        || (path.is_absolute() && context.protected.admit(path, path.into(), *key == Denial::WRITE).is_ok())
}

/// Such as `writing "/srv/notes"`.
pub fn describe(Denial { key, target }: &Denial) -> String {
    match *key {
        Denial::NETWORK if target == Denial::ANY_HOST => "listening on a port".into(),
        Denial::NETWORK => format!("a connection to \"{target}\""),
        Denial::WRITE => format!("writing \"{}\"", text::revealed(target)),
        _ => format!("reading \"{}\"", text::revealed(target)),
    }
}

/// The `confine` command that allows all of these. The server has chosen the targets, so each is quoted for a shell.
pub fn lifting_command(server: &str, denials: &[Denial]) -> String {
    let flags = denials.iter().flat_map(|Denial { key, target }| match *key {
        Denial::NETWORK if target == Denial::ANY_HOST => vec!["--network"],
        Denial::NETWORK => vec!["--allow-host", target],
        Denial::WRITE => vec!["--write", target],
        _ => vec!["--read", target],
    });
    text::line(&shlex::try_join(["mcpo-tools", "confine", server].into_iter().chain(flags)).unwrap_or_default()).into()
}

fn hint(server: &str, denials: &[Denial]) -> String {
    let refused = Vec::from_iter(denials.iter().map(describe)).join(", ");
    let mut keys = Vec::from_iter(denials.iter().map(|denial| format!("confine.{}", denial.key)));
    keys.sort();
    keys.dedup();
    format!(
        "The server is confined, and was refused {refused}. If it should have that, its user can run `{}`, which changes {}.",
        lifting_command(server, denials),
        keys.join(" and ")
    )
}
