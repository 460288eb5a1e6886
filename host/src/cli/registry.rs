//! `find`, and the entry of `add --from`.

use std::io::{self, IsTerminal};

use console::style;
use mcpo_tools_runtime::{internal::OfferEntry, sandbox::CallScope, tool::request::SearchRegistry};
use mcpo_tools_shared::{
    Error,
    text::{line, revealed},
};
use mcpo_tools_store::{Secret, SecretFile};
use serde::Deserialize;
use serde_json::Value;

use super::{exit::Result, input, output, session::Session};

#[derive(Deserialize)]
struct Results {
    results: Vec<Hit>,
    hint: String,
}

#[derive(Deserialize)]
struct Hit {
    name: String,
    version: String,
    description: String,
    server_config: Value,
    remote_config: Option<Value>,
    unsupported: Option<String>,
    #[serde(default)]
    deprecated: bool,
}

pub async fn find(session: &Session, query: String, limit: Option<u32>) -> Result {
    let show = |found: Results| {
        for hit in &found.results {
            let deprecated = if hit.deprecated { "  [deprecated]" } else { "" };
            output::line(format!("{} {}{deprecated}", style(revealed(&hit.name)).bold(), line(&hit.version)))?;
            output::line(format!("    {}", style(line(&hit.description)).dim()))?;
            match &hit.unsupported {
                Some(reason) => output::line(format!("    unsupported: {}", line(reason)))?,
                None => output::line(format!("    {}", revealed(&hit.server_config.to_string())))?,
            }
            if let Some(remote) = &hit.remote_config {
                output::line(format!("    or with --remote: {}", revealed(&remote.to_string())))?;
            }
        }
        output::hint(&found.hint);
        Ok(())
    };
    session.present(SearchRegistry { query, limit }, show).await
}

/// The entry, and the secrets that it names. `given` are the `--env` pairs. On a terminal, the person is asked for the
/// other needs.
pub async fn entry(
    session: &Session,
    server: &str,
    published: &str,
    wants_remote: bool,
    given: &[String],
) -> Result<(Value, Vec<(String, String)>)> {
    let answers = given.iter().filter_map(|pair| pair.split_once('='));
    let mut answers: Vec<(String, String)> = answers.map(|(name, value)| (name.trim().into(), value.into())).collect();
    let component = &session.invoker.component;
    let target = session.invoker.target();
    let scope = CallScope { target: &target, config: None, options: session.options };
    let offer = component.choose_offer(scope, published, wants_remote).await?;
    if let Some(flags) = &offer.omitted_flags {
        let warning = format!("these flags for its launcher are left out, so it may not work: {}", revealed(flags));
        output::remark("warning", &warning);
    }
    let is_terminal = io::stdin().is_terminal();
    for need in offer.needs.iter().filter(|_| is_terminal) {
        if answers.iter().all(|(name, _)| *name != need.name) {
            let answer = input::answer(format!("{} ({}): ", need.name, line(&need.description)), need.secret).await?;
            answers.push((need.name.clone(), answer));
        }
    }
    let OfferEntry { entry, secrets, missing } = component.complete_offer(&offer, server, &answers).await?;
    if !missing.is_empty() {
        let names = missing.join(", ");
        output::remark("warning", &format!("it is added disabled, since it would read {names} from your variables"));
        output::hint("Add it again with --env NAME=VALUE for each, or `mcpo-tools enable` it to let it read those.");
    }
    // As it was published, since what was typed may be secret.
    output::remark("note", &format!("{} {} is {}", revealed(published), line(&offer.version), revealed(&offer.entry)));
    Ok((serde_json::from_str(&entry).map_err(Error::internal)?, secrets))
}

pub async fn store_secrets(session: &Session, secrets: Vec<(String, String)>) -> Result {
    if !secrets.is_empty() {
        let secrets = secrets.into_iter().map(|(name, value)| (name, Secret::Value(value)));
        SecretFile::new(&session.invoker.home).edit(|stored| stored.extend(secrets)).await?;
    }
    Ok(())
}
