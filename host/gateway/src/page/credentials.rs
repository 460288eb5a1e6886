//! A visitor's own secrets and sign-ins. The owner's secrets are set at a shell.

use mcpo_tools_os::project::personal_name;
use mcpo_tools_runtime::internal::Per;
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Secret, SecretFile, TokenFile, checked_value};
use serde_json::{Value, json};

use crate::{
    Caller,
    servers::{definition::Definition, supervisor::Supervisor},
};

pub struct Credentials<'a> {
    pub supervisor: &'a Supervisor,
    pub caller: &'a Caller,
}

impl Credentials<'_> {
    fn person(&self) -> Option<&str> {
        self.caller.user.store_name()
    }

    /// The secrets that per-user servers want of this person.
    pub async fn secrets(&self) -> Result<Vec<Value>, Error> {
        let Some(person) = self.person() else { return Ok(Vec::new()) };
        let mut wanted = Vec::new();
        let stored = SecretFile::new(&self.supervisor.context.home).read()?;
        for entry in self.supervisor.visible(self.caller).await {
            let launch = &entry.definition.launch;
            for name in &launch.personal_secret_names {
                let is_set = stored.contains_key(&personal_name(name, Some(person)));
                wanted.push(json!({ "server": launch.name, "name": name, "is_set": is_set }));
            }
        }
        Ok(wanted)
    }

    /// With no `value`, this removes the secret.
    pub async fn set_secret(&self, name: &str, value: Option<&str>) -> Result<(), Error> {
        if self.secrets().await?.iter().all(|wanted| wanted["name"] != name) {
            return Err(Code::Forbidden.because("no server wants a secret of that name from you"));
        }
        let name = personal_name(name, self.person());
        let value = value.map(checked_value).transpose()?;
        let file = SecretFile::new(&self.supervisor.context.home);
        let edit = file.edit(|secrets| match value {
            Some(value) => secrets.insert(name, Secret::Value(value.into())),
            None => secrets.remove(&name),
        });
        edit.await.map(drop)
    }

    /// The secrets behind the token that an entry sends by itself. No sign-in can mend a refusal of that token.
    pub async fn behind_token(&self, Definition { launch, .. }: &Definition) -> Vec<String> {
        let names = if self.person().is_some() { &launch.personal_secret_names } else { &launch.secret_names };
        let sends_token = !launch.is_local
            && !names.is_empty()
            && self.supervisor.context.account(launch, self.person()).await.is_ok_and(|account| account.sends_token());
        if sends_token { names.clone() } else { Vec::new() }
    }

    /// The visitor's own tokens for a server, if they can have any.
    pub fn tokens(&self, Definition { launch, store_name, context, .. }: &Definition) -> Option<TokenFile> {
        let has_own = !launch.is_local && (self.person().is_none() || launch.per == Per::User);
        has_own.then(|| TokenFile::new(&context.home, &personal_name(store_name, self.person())))
    }

    pub async fn sign_out(&self, server: &str) -> Result<(), Error> {
        let Self { supervisor, caller } = self;
        let resolved = supervisor.resolve(caller, server).await;
        let entry = resolved.map_err(|_| Code::ServerNotFound.because("the gateway has no such server"))?.entry;
        let account = supervisor.context.account(&entry.definition.launch, self.person()).await?;
        let revoked = account.revoke().await;
        if let Some(tokens) = self.tokens(&entry.definition) {
            tokens.sign_out().await?;
        }
        supervisor.follow_sign_in(caller, server).await;
        // The next instance learns that the server wants a sign-in.
        supervisor.relist(caller, server).await;
        revoked.map_err(|cause| {
            Code::LoginFailed
                .because(format!("you are signed out, but the provider has not revoked the tokens: {}", cause.message))
        })
    }
}
