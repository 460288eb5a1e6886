//! Which gateway and config a call is about.

use std::path::{self, Path, PathBuf};

use crate::{
    os::files::same_file,
    seam::Gateway,
    settings::Settings,
    store::{Home, Record},
};

#[derive(Clone, Default)]
pub struct Target {
    pub base_url: Option<String>,
    pub key: Option<String>,
    /// Absolute.
    pub config: Option<PathBuf>,
    /// `None` if only the gateway at the base URL can say.
    pub gateway: Option<Gateway>,
}

impl Target {
    /// Asked on each call, since the managed gateway comes and goes.
    pub fn find(settings: &Settings, home: &Home) -> Self {
        let config = settings.config_path.as_ref().map(|path| path::absolute(path).unwrap_or_else(|_| path.clone()));
        if let Some(url) = &settings.base_url {
            return Self { base_url: Some(url.clone()), key: settings.api_key.clone(), config, gateway: None };
        }
        let Some(record) = Record::of_running(home) else {
            let config = config.unwrap_or_else(|| home.config.clone());
            let gateway = if config == home.config { Gateway::Managed } else { Gateway::Plain };
            return Self::unserved(config, gateway);
        };
        let config = config.unwrap_or_else(|| record.config.clone());
        match gateway_reading(&record.config, &config) {
            Gateway::Managed => Self {
                base_url: Some(record.url),
                key: Some(record.key),
                config: Some(config),
                gateway: Some(Gateway::Managed),
            },
            // Its servers may have the same names as this config's, and be other programs.
            other => Self::unserved(config, other),
        }
    }

    fn unserved(config: PathBuf, gateway: Gateway) -> Self {
        Self { base_url: None, key: None, config: Some(config), gateway: Some(gateway) }
    }

    /// The base URL, unless it is known to lead to an `up`.
    pub fn plain_url(&self) -> Option<&str> {
        self.base_url.as_deref().filter(|_| matches!(self.gateway, None | Some(Gateway::Plain)))
    }
}

/// What an `up` that reads `its_config` is to a client of `our_config`.
pub fn gateway_reading(its_config: &Path, our_config: &Path) -> Gateway {
    if same_file(its_config, our_config) {
        Gateway::Managed
    } else {
        Gateway::OtherConfig(its_config.to_string_lossy().into())
    }
}
