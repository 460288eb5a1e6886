//! One server's address, what its entry says of OAuth, and its stored tokens.

use std::{fmt::Display, io};

use mcpo_tools_os::project::personal_name;
use mcpo_tools_shared::{Code, Error, text::clip};
use mcpo_tools_store::{Binding, Home, TokenFile, Tokens};

use crate::settings::{OauthSettings, RemoteServer};

pub struct Account {
    pub server: String,
    pub url: String,
    pub(super) entry: OauthSettings,
    pub(super) headers: Vec<(String, String)>,
    pub(super) home: Home,
    /// The name of `file`.
    pub(super) store_name: String,
    pub(super) file: TokenFile,
    /// The owner's token file, which binds the entry's OAuth client to an issuer for all users.
    entry_file: TokenFile,
    is_named_person: bool,
}

pub(super) fn failed(cause: impl Display) -> Error {
    Code::LoginFailed.because(format!("cannot sign in: {}", clip(&cause.to_string())))
}

impl Account {
    pub fn new(home: &Home, server: RemoteServer, person: Option<&str>) -> Self {
        let store_name = personal_name(&server.store_name, person);
        Self {
            server: server.name,
            url: server.url,
            entry: server.oauth,
            headers: server.headers,
            home: home.clone(),
            file: TokenFile::new(home, &store_name),
            store_name,
            entry_file: TokenFile::new(home, &server.store_name),
            is_named_person: person.is_some(),
        }
    }

    /// Whether the entry itself has a token for the server.
    pub fn sends_token(&self) -> bool {
        self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
    }

    pub(super) fn read(&self) -> Tokens {
        self.file.read(&self.url)
    }

    pub(super) fn write(&self, tokens: Tokens) -> io::Result<()> {
        self.file.write(&self.url, tokens)
    }

    pub(super) fn scopes(&self) -> Vec<String> {
        self.entry.scope.iter().flat_map(|scope| scope.split_whitespace()).map(Into::into).collect()
    }

    /// The application gets no refresh token, so one shows a sign-in of a release that kept no identity.
    pub(super) fn is_persons(&self, tokens: &Tokens) -> bool {
        let has_refresh_token =
            tokens.credentials.as_ref().is_some_and(|stored| stored.token("refresh_token").is_some());
        self.is_named_person || has_refresh_token || self.file.identity().is_person
    }

    /// Has calls made as the application again, which only a person's command may bring about.
    pub async fn become_application(&self) -> Result<(), Error> {
        if self.is_named_person || self.entry.client_id.is_none() || self.entry.client_secret.is_none() {
            return Err(failed("only the owner can be the application, with a client_id and a client_secret in oauth"));
        }
        let _lock = self.file.lock().await.map_err(failed)?;
        self.file.delete().and_then(|_| self.file.edit_identity(|identity| identity.is_person = false)).map_err(failed)
    }

    /// The entry's client goes only to the issuer that the entry names, or else to the first that it was used with.
    pub(super) fn bind_client(&self, issuer: &str) -> Result<(), Error> {
        // A metadata document is good with any issuer.
        let is_portable = |id: &&String| id.starts_with("https://") && self.entry.client_secret.is_none();
        let Some(client_id) = self.entry.client_id.as_ref().filter(|id| !is_portable(id)) else { return Ok(()) };
        let known =
            self.entry_file.identity().binding.filter(|known| known.url == self.url && known.client_id == *client_id);
        let of_tokens =
            self.read().credentials.filter(|stored| stored.client_id == *client_id).and_then(|stored| stored.issuer);
        match known.as_ref().map(|known| &known.issuer).or(of_tokens.as_ref()) {
            Some(bound) if bound != issuer && self.entry.issuer.is_none() => Err(failed(format!(
                "its client belongs to {bound}, and the server now names {issuer}. If that is right, set oauth.issuer"
            ))),
            Some(bound) if bound == issuer && known.is_some() => Ok(()),
            bound => {
                let binding =
                    Some(Binding { url: self.url.clone(), client_id: client_id.clone(), issuer: issuer.into() });
                let stored = self.entry_file.edit_identity(|identity| identity.binding = binding);
                // A full disk need not end a sign-in whose issuer is known anyway.
                stored.or_else(
                    |error| if bound.is_some() || self.entry.issuer.is_some() { Ok(()) } else { Err(failed(error)) },
                )
            }
        }
    }
}
