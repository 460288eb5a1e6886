//! Hints for someone at the page. The tools write theirs for a model or a shell, and only the owner has that shell.

use mcpo_tools_shared::{Code, Error};

use crate::User;

pub fn error(mut error: Error, user: &User) -> Error {
    let is_owner = *user == User::Owner;
    let own = |hint: &str| Some(hint.into());
    error.hint = match error.code {
        Code::Declined => None,
        Code::ApprovalRequired => own("It waits under Pending. Once it is allowed, run it again."),
        Code::NoProject if is_owner => own("Choose a project at the top of this page."),
        Code::NoProject => own("Only the gateway's owner has projects."),
        Code::ToolChanged if error.hint.is_none() => None,
        Code::ToolChanged if is_owner => own("You can review the change under Changes."),
        Code::ToolChanged => own("The gateway's owner has to approve the change."),
        _ => error.hint.take().and_then(|given| hint(given, user)),
    };
    error.message = message(&error.message, user).into();
    error
}

/// Leaves out the command with which the owner could set a person's secret.
pub fn message<'a>(given: &'a str, user: &User) -> &'a str {
    given.split_once(", or have the owner run").filter(|_| *user != User::Owner).map_or(given, |(start, _)| start)
}

pub fn hint(given: String, user: &User) -> Option<String> {
    if given.contains("`mcpo-tools login ") {
        return Some("You can sign in to it under Servers.".into());
    }
    let is_for_shell = given.contains("`mcpo-tools ") || given.contains("MCPO_");
    (*user == User::Owner || !is_for_shell).then(|| given.replace("its user can run", "you can run"))
}
