//! `find`, and the entry of `add --from`.

use std::io::{self, IsTerminal};

use console::style;
use serde::Deserialize;
use serde_json::Value;

use super::{
    exit::{Exit, Result},
    input, output,
    session::Session,
};
use crate::{
    error::Fault,
    store::{SecretFile, Secrets},
    text::{line, revealed},
    tool::request::SearchRegistry,
};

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
    needs: Vec<Need>,
    omitted_flags: Option<String>,
    unsupported: Option<String>,
    #[serde(default)]
    deprecated: bool,
}

#[derive(Deserialize)]
struct Need {
    name: String,
    description: String,
    secret: bool,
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
        }
        output::hint(&found.hint);
        Ok(())
    };
    session.present(SearchRegistry { query, limit }, show).await
}

/// `given` are the `--env` pairs, which answer its needs.
pub async fn entry(session: &Session, server: &str, published: &str, given: &Value) -> Result<Value> {
    let found: Results = session.call(SearchRegistry { query: published.into(), limit: Some(1) }).await.read()?;
    let Some(hit) = found.results.into_iter().find(|hit| hit.name == published) else {
        let fault = Fault::new("registry_error", format!("the registry has no server named {published}"));
        return Err(fault.hint("`mcpo-tools find WORDS` gives whole names.").into());
    };
    if let Some(reason) = &hit.unsupported {
        return Err(Fault::new("registry_error", format!("{published} is unsupported: {reason}")).into());
    }
    if let Some(flags) = &hit.omitted_flags {
        output::remark(
            "warning",
            &format!("these flags for its launcher are left out, so it may not work: {}", revealed(flags)),
        );
    }
    let is_terminal = io::stdin().is_terminal();
    let (mut entry, secrets) = supplied(&hit, server, given, is_terminal).await?;
    for (name, value) in
        given.as_object().into_iter().flatten().filter(|(name, _)| hit.needs.iter().all(|need| need.name != **name))
    {
        entry["env"][name] = value.clone();
    }
    // As it was published, since what was typed may be secret.
    output::remark(
        "note",
        &format!("{} {} is {}", revealed(published), line(&hit.version), revealed(&hit.server_config.to_string())),
    );
    if is_terminal && !input::confirm("Add and run it?".into()).await? {
        output::remark("note", "nothing was added");
        return Err(Exit::Failed);
    }
    if !secrets.is_empty() {
        SecretFile::new(&session.invoker.home).edit(|stored| stored.extend(secrets)).await?;
    }
    Ok(entry)
}

/// The entry with its needs met, and the secrets to store for that.
async fn supplied(hit: &Hit, server: &str, given: &Value, is_terminal: bool) -> Result<(Value, Secrets)> {
    let (mut text, mut secrets, mut missing) = (hit.server_config.to_string(), Secrets::new(), Vec::new());
    for Need { name, description, secret } in &hit.needs {
        let placeholder = format!("${{{name}}}");
        let answer = match given[name].as_str() {
            Some(answer) => answer.into(),
            None if is_terminal => input::answer(format!("{name} ({}): ", line(description)), *secret).await?,
            None => String::new(),
        };
        let value = match answer {
            _ if answer.is_empty() => {
                missing.push(name.as_str());
                continue;
            }
            // An answer such as `${TOKEN}` is the user's own leave to read that.
            _ if *secret && !answer.starts_with("${") => {
                // Under this server's name, so that no other's secret is read or replaced.
                let stored = format!("{server}.{name}");
                secrets.insert(stored.clone(), answer);
                format!("${{secret:{stored}}}")
            }
            _ => answer,
        };
        let quoted = Value::from(value).to_string();
        text = fill(&text, &placeholder, &quoted[1..quoted.len() - 1]);
    }
    let mut entry: Value = serde_json::from_str(&text).map_err(Fault::internal)?;
    if !missing.is_empty() {
        entry["disabled"] = true.into();
        let names = missing.join(", ");
        output::remark(
            "warning",
            &format!("it is added disabled, since it would read {names} from the gateway's variables"),
        );
        output::hint("Add it again with --env NAME=VALUE for each, or `mcpo-tools enable` it to let it read those.");
    }
    Ok((entry, secrets))
}

/// A placeholder after a `$` is the publisher's literal text.
fn fill(text: &str, placeholder: &str, value: &str) -> String {
    let escaped = format!("${placeholder}");
    text.split(&escaped).map(|part| part.replace(placeholder, value)).collect::<Vec<_>>().join(&escaped)
}
