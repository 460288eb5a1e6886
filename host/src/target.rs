//! Which gateway and config a call is about.

use std::path::{self, Path, PathBuf};

use crate::{Settings, gateway::Record, home::Home};

#[derive(Clone, Default)]
pub struct Target {
    pub base_url: Option<String>,
    pub key: Option<String>,
    /// Absolute.
    pub config: Option<PathBuf>,
    /// Whether it is `mcpo-tools up` that applies the config.
    pub managed: bool,
}

impl Target {
    /// Asked on each call, since the managed gateway comes and goes.
    pub fn find(settings: &Settings, home: &Home) -> Self {
        let config = settings.config_path.as_ref().map(|path| path::absolute(path).unwrap_or_else(|_| path.clone()));
        let running = Record::of_running(home);
        let applies = |record: &Record| config.as_ref().is_none_or(|config| same_file(config, &record.config));
        match (&settings.base_url, running) {
            (Some(url), running) => {
                let managed = running.is_some_and(|record| same_gateway(url, &record.url) && applies(&record));
                Self { base_url: Some(url.clone()), key: settings.api_key.clone(), config, managed }
            }
            (None, Some(record)) => Self {
                managed: applies(&record),
                base_url: Some(record.url),
                key: Some(record.key),
                config: config.or(Some(record.config)),
            },
            (None, None) => {
                let config = config.unwrap_or_else(|| home.config.clone());
                Self { base_url: None, key: None, managed: config == home.config, config: Some(config) }
            }
        }
    }
}

fn same_gateway(url: &str, managed: &str) -> bool {
    let spelling = |url: &str| url.trim_end_matches('/').to_lowercase().replace("//localhost:", "//127.0.0.1:");
    spelling(url) == spelling(managed)
}

fn same_file(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
