//! What a confined process, and all that it starts, can reach, and how its keeper reports a refusal.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

const REPORT_START: &str = "mcpo-tools: confine refused ";
const MAX_TARGET_BYTES: usize = 4096;

#[derive(Clone, Deserialize, Serialize)]
pub struct Confinement {
    /// Real paths. One that has become a link since it was checked is left out.
    pub read: Vec<PathBuf>,
    /// Real paths too. One that is no folder stands for a data file, which need not exist yet.
    pub write: Vec<PathBuf>,
    /// `None` for the whole network.
    pub hosts: Option<Vec<HostRule>>,
    /// Whether links are followed before a path is taken to be granted. That finds every refusal, and slows every `open`.
    pub is_diagnosed: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct HostRule {
    /// An address, or a name in lower case that may start with `*.`.
    pub host: String,
    pub ports: Vec<u16>,
}

/// Something that a confined process was refused. It reaches the gateway as a line of stderr.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Denial {
    /// The list of `confine` that would allow it.
    pub key: &'static str,
    /// What was refused, as it would be written in that list.
    pub target: String,
}

impl Denial {
    pub const NETWORK: &str = "network";
    pub const READ: &str = "read";
    pub const WRITE: &str = "write";
    /// The target of a refusal that only the whole network would lift.
    pub const ANY_HOST: &str = "*";

    pub fn all_in(stderr: &str) -> impl Iterator<Item = Self> {
        stderr.split(REPORT_START).skip(1).filter_map(|rest| Self::parse(rest.lines().next()?))
    }

    /// The server can write such a line too, so a host has to look like one.
    fn parse(report: &str) -> Option<Self> {
        let (quoted, advice) = report.rsplit_once(". Add it to confine.")?;
        let key = [Self::NETWORK, Self::READ, Self::WRITE].into_iter().find(|key| advice.starts_with(key))?;
        let target: String = serde_json::from_str(quoted).ok().filter(|_| quoted.len() <= MAX_TARGET_BYTES)?;
        let is_host = target.len() < 300 && target.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c));
        (key != Self::NETWORK || is_host || target == Self::ANY_HOST).then_some(Self { key, target })
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{REPORT_START}{}. Add it to confine.{} to allow it.", Value::from(&*self.target), self.key)
    }
}
