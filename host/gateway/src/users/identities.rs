//! Recognises people by the tokens and statements of the config's `identity`.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use mcpo_tools_oauth::{Issuer, claimed_issuer};
use mcpo_tools_shared::{
    Code, Error,
    rules::{Identity, Team},
};
use mcpo_tools_store::Revision;
use mcpo_tools_store::{SecretFile, digest};
use serde_json::Value;

use super::{claims::Claimed, user::Member};
use crate::context::GatewayContext;

/// A token's signature is checked again after this, so that a withdrawn key stops working.
const TRUST_TIME: Duration = Duration::from_mins(1);
const MAX_VERIFIED: usize = 20_000;
const MAX_TOKEN_BYTES: usize = 32 << 10;

/// Belongs to one version of the config's words about people.
#[derive(Default)]
pub struct Identities {
    pub team: Team,
    issuers: HashMap<String, Arc<Issuer>>,
    /// By the digest of a token and its header.
    verified: Mutex<HashMap<String, Verified>>,
}

struct Verified {
    member: Member,
    until: SystemTime,
    /// For a token that a stored secret may have signed.
    secrets: Option<Revision>,
}

impl Identities {
    /// What `before` has fetched from issuers is kept.
    pub fn new(team: Team, before: &Self) -> Self {
        let issuer = |Identity { issuer, .. }: &Identity| {
            (issuer.clone(), before.issuers.get(issuer).cloned().unwrap_or_else(|| Issuer::new(issuer.clone()).into()))
        };
        Self { issuers: team.identities.iter().map(issuer).collect(), team, verified: Mutex::default() }
    }

    pub fn issuer(&self, identity: &Identity) -> &Issuer {
        &self.issuers[&identity.issuer]
    }

    /// The OpenID providers, whose access tokens serve as keys.
    pub fn providers(&self) -> impl Iterator<Item = &Identity> {
        self.team.identities.iter().filter(|identity| identity.header.is_none())
    }

    /// What a client should ask a provider for, so that its token names its person.
    pub async fn scopes(&self, provider: &Identity) -> Vec<String> {
        match &provider.scopes {
            Some(scopes) => scopes.clone(),
            None => self.issuer(provider).scopes(&["openid", "email", "profile"]).await,
        }
    }

    fn verified(&self) -> MutexGuard<'_, HashMap<String, Verified>> {
        self.verified.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The person of a statement in `header`, or with none of a bearer token.
    pub async fn member(&self, token: &str, header: Option<&str>, context: &GatewayContext) -> Result<Member, Error> {
        let key = digest(&format!("{header:?} {token}"));
        let secrets = header.and_then(|_| SecretFile::new(&context.home).revision());
        context.users.refresh();
        let is_good = |known: &&Verified| {
            known.until > SystemTime::now() && known.secrets == secrets && !known.member.person.removed.is_cancelled()
        };
        if let Some(known) = self.verified().get(&key).filter(is_good) {
            return Ok(known.member.clone());
        }

        let (identity, claims) = self.verify(token, header, context).await?;
        let member = self.admit(&claims, identity, context).await?;
        let end = Duration::try_from_secs_f64(claims["exp"].as_f64().unwrap_or_default()).ok();
        let end = end.and_then(|end| SystemTime::UNIX_EPOCH.checked_add(end));
        let trusted_until = SystemTime::now() + TRUST_TIME;
        let mut verified = self.verified();
        if verified.len() >= MAX_VERIFIED {
            verified.clear();
        }
        verified.insert(
            key,
            Verified {
                member: member.clone(),
                until: end.map_or(trusted_until, |end| end.min(trusted_until)),
                secrets,
            },
        );
        Ok(member)
    }

    pub async fn admit(&self, claims: &Value, identity: &Identity, context: &GatewayContext) -> Result<Member, Error> {
        context.users.admit(&Claimed::read(claims, identity, &self.team)?).await
    }

    /// One issuer may be listed for several audiences.
    async fn verify(
        &self,
        token: &str,
        header: Option<&str>,
        context: &GatewayContext,
    ) -> Result<(&Identity, Value), Error> {
        let issuer = Some(token).filter(|token| token.len() <= MAX_TOKEN_BYTES).and_then(claimed_issuer);
        let mut refusal = Code::Forbidden.because("it is no JWT of an issuer that the gateway trusts");
        let fits =
            |identity: &&Identity| identity.header.as_deref() == header && Some(&identity.issuer) == issuer.as_ref();
        for identity in self.team.identities.iter().filter(fits) {
            let secret = context.identity_secret(identity.secret.as_deref()).await?;
            match self.issuer(identity).verify(token, identity.audience.as_deref(), secret.as_deref()).await {
                Ok(claims) => return Ok((identity, claims)),
                Err(error) => refusal = error,
            }
        }
        Err(refusal)
    }
}
