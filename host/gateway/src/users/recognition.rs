//! Works out from a request's key, token and statement who makes it.

use std::sync::Arc;

use http::HeaderMap;
use mcpo_tools_http::server::{bearer, is_secret};
use mcpo_tools_shared::{Code, Error};

use super::{
    environments::Environment,
    identities::Identities,
    user::{Purpose, User},
};
use crate::context::GatewayContext;

pub struct Recognised {
    pub user: User,
    /// The variables of a caller for whom our own tools are calling.
    pub environment: Option<Arc<Environment>>,
}

pub enum Refused {
    NoKey,
    WrongKey,
    /// A token or a statement does not verify, or its issuer cannot be reached.
    Token(Error),
    /// The database has been away for so long that a removal may have been missed.
    StoreAway,
}

/// Takes any statement out of the headers, since an entry may pass those on to its server.
pub async fn recognise(
    headers: &mut HeaderMap,
    identities: &Identities,
    context: &GatewayContext,
) -> Result<Recognised, Refused> {
    let names = identities.team.identities.iter().filter_map(|identity| identity.header.as_deref());
    let statements = Vec::from_iter(names.filter_map(|name| Some((name, headers.remove(name)?))));
    let key = bearer(headers).ok_or(Refused::NoKey)?;
    let is_owners_key = is_secret(&context.key, key);
    let loan = (!is_owners_key).then(|| context.loans.find(key)).flatten();
    let is_owner = loan.as_ref().map_or(is_owners_key && statements.is_empty(), |loan| loan.user == User::Owner);
    if !is_owner && !context.home.is_current() {
        return Err(Refused::StoreAway);
    }
    let holder = if is_owners_key {
        User::Owner
    } else if let Some(loan) = loan {
        return Ok(Recognised { user: loan.user.clone(), environment: loan.environment.clone() });
    } else if key.contains('.') && identities.providers().next().is_some() {
        User::Named(identities.member(key, None, context).await.map_err(Refused::Token)?)
    } else {
        context.users.find(key).ok_or(Refused::WrongKey)?
    };
    let user = match statements.as_slice() {
        [] => without_statement(holder, identities),
        [(header, statement)] => {
            let stated = identities.member(statement.to_str().unwrap_or_default(), Some(header), context).await;
            let stated = stated.map_err(Refused::Token)?;
            User::Named(match holder.credential() {
                None => stated,
                Some(carrier) if carrier.rights.key.is_none() => {
                    return Err(Refused::Token(Code::Forbidden.because("a statement has to come beside a key")));
                }
                Some(carrier) => stated.with(|own| {
                    own.rights.key.clone_from(&carrier.rights.key);
                    own.max_calls = carrier.max_calls;
                    own.purpose = carrier.purpose;
                }),
            })
        }
        _ => return Err(Refused::Token(Code::Forbidden.because("the request has several statements"))),
    };
    Ok(Recognised { user, environment: None })
}

fn without_statement(holder: User, identities: &Identities) -> User {
    let carriers = || identities.team.identities.iter().filter_map(|identity| identity.key.as_deref());
    match holder.member() {
        Some(member)
            if !holder.is_for_metrics() && carriers().any(|name| name.eq_ignore_ascii_case(&member.person.name)) =>
        {
            User::Named(member.with(|own| own.purpose = Purpose::Listing))
        }
        _ => holder,
    }
}
