//! Which gateway and config a call is about.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use http::HeaderMap;
use mcpo_tools_os::files::same_file;
use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_shared::{
    Error,
    mask::Masker,
    people::name_in,
    rules::{CallerRules, Policy, Source},
};
use mcpo_tools_store::{Home, Record};

use crate::{internal::Gateway, settings::Settings};

#[derive(Clone, Default)]
pub struct Target {
    pub base_url: Option<String>,
    pub key: Option<String>,
    /// The store name of the person whose key that is, if it is not the owner's.
    pub person: Option<String>,
    /// The limits of that key.
    pub key_policy: Policy,
    /// Headers of a caller that an entry may want passed on to its server.
    pub forwarded: HeaderMap,
    /// Absolute.
    pub config: Option<PathBuf>,
    /// `None` if only the gateway at the base URL can say.
    pub gateway: Option<Gateway>,
    /// Why this home folder's running gateway cannot be used, if its protocol number is not ours.
    pub mismatch: Option<Error>,
    /// Whether a running gateway that can confine serves this config.
    pub can_confine: bool,
    pub client: Arc<ClientInfo>,
    /// Whether the gateway may have this process's variables. Only this home folder's own is known to be on this
    /// machine, since any other address, a loopback one too, may lead elsewhere.
    pub offers_variables: bool,
    /// The home folder in which the gateway was found, and in which one that takes over from it will be.
    pub found_in: Option<Home>,
}

impl Target {
    /// Asked on each call, since the managed gateway comes and goes.
    pub fn find(settings: &Settings, home: &Home) -> Self {
        let config = settings.config_path.clone();
        if let Some(url) = &settings.base_url {
            let key = settings.api_key.clone();
            let is_own = |record: Record| record.url == url.trim_end_matches('/') && Some(&record.key) == key.as_ref();
            let offers_variables = Record::of_running(home).ok().flatten().is_some_and(is_own);
            return Self { base_url: Some(url.clone()), key, config, offers_variables, ..Self::default() };
        }
        let running = Record::of_running(home);
        let Ok(Some(record)) = running else {
            let config = config.unwrap_or_else(|| home.config.clone());
            let gateway = if config == home.config { Gateway::Managed } else { Gateway::Plain };
            return Self { mismatch: running.err(), ..Self::unserved(config, gateway) };
        };
        let config = config.unwrap_or_else(|| record.config.clone());
        match gateway_reading(&record.config, &config) {
            Gateway::Managed => Self {
                base_url: Some(record.url),
                key: Some(record.key),
                config: Some(config),
                gateway: Some(Gateway::Managed),
                can_confine: record.confines,
                offers_variables: true,
                found_in: Some(home.clone()),
                ..Self::default()
            },
            // The running gateway's servers may have the same names as this config's, and be other programs.
            other => Self::unserved(config, other),
        }
    }

    /// A base URL may lead to this home folder's own gateway too.
    pub fn note_own_gateway(&mut self, home: &Home) {
        self.can_confine |= Record::of_running(home).ok().flatten().is_some_and(|record| {
            let is_there = self.base_url.as_ref().is_some_and(|url| url.trim_end_matches('/') == record.url);
            record.confines && is_there && self.config.as_ref().is_some_and(|config| same_file(config, &record.config))
        });
    }

    /// The same gateway, for a user with a named key. The user never gets the owner's key of a gateway that takes over.
    pub fn for_person(self, store_name: &str, key_policy: Policy, key: &str) -> Self {
        let person = Some(store_name.into());
        Self { person, key: Some(key.into()), key_policy, offers_variables: false, found_in: None, ..self }
    }

    pub fn caller_rules(&self) -> CallerRules {
        let of_key =
            self.person.as_deref().map(|person| (Source::Key(name_in(person).into()), self.key_policy.clone().into()));
        let of_client = (Source::Client, self.client.limits.clone());
        CallerRules::new(of_key.into_iter().chain([of_client]), self.client.awaits_roots)
    }

    fn unserved(config: PathBuf, gateway: Gateway) -> Self {
        Self { config: Some(config), gateway: Some(gateway), ..Self::default() }
    }

    /// Masks the key in a text, as when the config or a server's words have it.
    pub fn mask_key(&self, text: &str) -> String {
        Masker::for_replies(&self.key).mask_text(text).into_owned()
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
