//! Separates a user's settings for npm or uv from the credentials among them. Only what is known to be a setting is kept.

use mcpo_tools_shared::{Result, encoding::decode};
use regex_lite::Regex;
use toml_edit::{DocumentMut, Value};

use crate::{
    config::{
        entry::runner::{Role, Runner},
        strings::invalid,
    },
    internal::{IndexSettings, IndexSources},
};

const NPM_SETTINGS: &str = "registry ca[] ca cafile strict-ssl proxy https-proxy noproxy replace-registry-host before \
    min-release-age ignore-scripts legacy-peer-deps nodedir fetch-retries fetch-timeout";
const UV_SETTINGS: &str = "index default-index index-url extra-index-url find-links no-index index-strategy native-tls \
    system-certs allow-insecure-host insecure-host exclude-newer exclude-newer-package prerelease resolution python \
    python-preference python-downloads python-install-mirror no-build no-binary http-timeout";
/// A name with one of these is that of a credential.
const CREDENTIALS: [&str; 6] = ["auth", "token", "password", "username", "keyfile", "keyring"];

pub fn without_userinfo(text: &str) -> String {
    Regex::new(r"://[^/\s]*@").map_or(String::new(), |userinfo| userinfo.replace_all(text, "://").into())
}

fn is_credential(name: &str) -> bool {
    CREDENTIALS.iter().any(|word| name.to_lowercase().contains(word))
}

struct Reader {
    is_npm: bool,
    settings: IndexSettings,
}

impl Reader {
    /// The value without credentials, if `name` is that of a setting.
    fn setting(&mut self, name: &str, value: &str) -> Option<String> {
        let known = if self.is_npm { NPM_SETTINGS } else { UV_SETTINGS };
        if !known.split_whitespace().any(|setting| setting == name) && !name.ends_with(":registry") {
            self.settings.has_credentials |= is_credential(name) && !value.is_empty();
            return None;
        }
        let clean = without_userinfo(value);
        self.settings.has_credentials |= clean != value;
        let address = clean.trim_matches(['"', '\'']);
        match name {
            "registry" | "default-index" | "index-url" => self.settings.default_index = Some(unnamed(address)),
            "index" | "extra-index-url" | "find-links" => {
                self.settings.extra_indexes.extend(address.split_whitespace().map(unnamed));
            }
            "cafile" => self.settings.certificates.push(address.into()),
            _ if name.ends_with(":registry") => self.settings.extra_indexes.push(address.into()),
            _ => {}
        }
        Some(clean)
    }

    fn npmrc(&mut self, text: &str, variables: &[(String, String)]) {
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with([';', '#']));
        for (name, written) in lines.filter_map(|line| line.split_once('=')) {
            let mut value = written.trim().to_owned();
            let mut used = Vec::new();
            for variable in written.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
                let bare = variable.trim_end_matches('?');
                if let Some((_, set)) = variables.iter().rfind(|(name, _)| name == bare) {
                    value = value.replace(&format!("${{{variable}}}"), set);
                }
                used.push(bare.to_owned());
            }
            let kept = self.setting(name.trim(), &value);
            if is_credential(name) || kept.as_ref().is_some_and(|kept| *kept != value) {
                self.settings.credential_variables.extend(used);
            }
            self.settings.file.extend(kept.map(|value| format!("{}={value}\n", name.trim())));
        }
    }

    fn uv_toml(&mut self, text: &str) -> Result<()> {
        // The parser's own message could quote a password.
        let document: DocumentMut = text.parse().map_err(|_| invalid("your uv.toml is not valid TOML"))?;
        let table = document.into_table().into_inline_table();
        self.settings.has_credentials |= table.contains_key("keyring-provider");
        for (name, value) in table.iter().filter(|(name, _)| UV_SETTINGS.split_whitespace().any(|known| known == *name))
        {
            self.note_indexes(name, value);
            self.settings.file += &format!("{name} = {}\n", inline(value));
        }
        Ok(())
    }

    fn note_indexes(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => drop(self.setting(name, text.value())),
            Value::Array(items) => items.iter().for_each(|item| self.note_indexes(name, item)),
            Value::InlineTable(index) if name == "index" => {
                let is_default = index.get("default").and_then(Value::as_bool) == Some(true);
                let name = if is_default { "default-index" } else { name };
                index.get("url").into_iter().for_each(|url| self.note_indexes(name, url));
            }
            _ => {}
        }
    }

    fn variable(&mut self, name: &str, value: &str) {
        let prefix = if self.is_npm { "npm-config-" } else { "uv-" };
        let spelt = name.to_lowercase().replace('_', "-");
        let Some(setting) = spelt.strip_prefix(prefix).filter(|setting| !setting.starts_with("publish")) else {
            return;
        };
        let kept = self.setting(setting, value);
        if is_credential(setting) || kept.as_ref().is_some_and(|kept| kept != value) {
            self.settings.credential_variables.push(name.into());
        }
        self.settings.variables.extend(kept.map(|value| (name.into(), value)));
    }
}

/// A value as TOML, on one line, with no credential and no demand for one.
fn inline(value: &Value) -> Value {
    let mut plain = match value {
        Value::String(text) => without_userinfo(text.value()).into(),
        Value::Array(items) => items.iter().map(inline).collect(),
        Value::InlineTable(members) => members
            .iter()
            .filter(|(name, _)| *name != "authenticate")
            .map(|(name, member)| (name, inline(member)))
            .collect(),
        other => other.clone(),
    };
    // A comment may hold an old password.
    plain.decor_mut().clear();
    plain
}

/// uv takes `name=URL` for an index.
fn unnamed(index: &str) -> String {
    index.split_once('=').filter(|(name, _)| !name.contains('/')).map_or(index, |(_, url)| url).into()
}

/// Files come first, then variables and then options, as each of those overrides the one before.
pub fn read_index_settings(sources: &IndexSources) -> Result<IndexSettings> {
    let args = Vec::from_iter(sources.args.iter().map(String::as_str));
    let runner = Runner::parse(&sources.command, &args)?.ok_or_else(|| invalid("its command is not npx or uvx"))?;
    let settings = IndexSettings {
        file: String::new(),
        variables: Vec::new(),
        credential_variables: Vec::new(),
        has_credentials: false,
        extra_indexes: Vec::new(),
        default_index: None,
        certificates: Vec::new(),
    };
    let mut reader = Reader { is_npm: runner.is_npm, settings };
    for file in &sources.files {
        let text = decode(file).map_err(|not_text| invalid(format!("your .npmrc or uv.toml is {not_text}")))?;
        if runner.is_npm { reader.npmrc(&text, &sources.variables) } else { reader.uv_toml(&text)? }
    }
    sources.variables.iter().for_each(|(name, value)| reader.variable(name, value));
    for option in &runner.options {
        let name = match option.role {
            Role::DefaultIndex if !runner.is_npm => "default-index",
            Role::ExtraIndex if !runner.is_npm => "index",
            _ => option.name.trim_start_matches('-'),
        };
        reader.setting(name, option.value.unwrap_or_default());
    }
    let mut settings = reader.settings;
    if !runner.is_npm {
        let indexes = Vec::from_iter(settings.default_index.iter().chain(&settings.extra_indexes));
        let mut hosts = indexes.iter().filter_map(|index| index.split_once("://")?.1.split([':', '/']).next());
        let has_login =
            |host| sources.logins.iter().any(|file| memchr::memmem::find(file, str::as_bytes(host)).is_some());
        settings.has_credentials = !indexes.is_empty() && (settings.has_credentials || hosts.any(has_login));
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(command: &str, file: &str, variables: &[(&str, &str)]) -> IndexSettings {
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let files = vec![file.into()];
        read_index_settings(&IndexSources { command: command.into(), args: vec![], files, logins: vec![], variables })
            .unwrap()
    }

    #[test]
    fn an_npmrc_keeps_its_registries_and_no_token() {
        let file = "\u{feff}@a:registry = ${AT}/a\r\n//h/:_authToken=${NPM_TOKEN}\r\n; _auth=hidden\r\nregistry=https://u:hidden@h";
        let settings =
            read("npx", file, &[("AT", "https://h"), ("NPM_TOKEN", "hidden"), ("npm_config__auth", "hidden")]);
        assert_eq!(settings.file, "@a:registry=https://h/a\nregistry=https://h\n");
        assert_eq!(settings.credential_variables, ["NPM_TOKEN", "npm_config__auth"]);
        assert!(settings.has_credentials && settings.variables.is_empty());
    }

    #[test]
    fn a_uv_toml_keeps_its_indexes_and_no_password() {
        let file = "publish-url = 'hidden'\n[[index]] # hidden\nurl = 'https://u:hidden@h/s'\ndefault = true";
        let settings = read("uvx", file, &[("UV_INDEX", "b=https://hidden@b"), ("UV_INDEX_B_PASSWORD", "hidden")]);
        assert_eq!(settings.file, "index = [{ url = \"https://h/s\", default = true }]\n");
        assert_eq!(
            (settings.default_index.unwrap(), settings.extra_indexes),
            ("https://h/s".into(), vec!["https://b".into()])
        );
        assert_eq!(settings.variables, [("UV_INDEX".into(), "b=https://b".into())]);
        assert!(settings.has_credentials);
    }
}
