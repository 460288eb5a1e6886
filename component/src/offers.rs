//! Makes an entry of a server in the registry: the interface `offers` of `wit/internal`.

use mcpo_tools_shared::{Code, Result};
use serde_json::Value;

use crate::{
    config::{published::Need, secrets::is_secret_name},
    context::Context,
    internal::{ChosenOffer, OfferEntry, OfferNeed},
    tools::registry_server,
};

/// Asks the registry for the server of exactly this name.
pub fn choose(context: &Context, name: &str, wants_remote: bool) -> Result<ChosenOffer> {
    let Some(hit) = registry_server(context, name, wants_remote)? else {
        return Err(Code::RegistryError
            .because(format!("the registry has no server named {name}"))
            .hint("`mcpo-tools find WORDS` gives whole names."));
    };
    if let Some(reason) = hit.unsupported {
        return Err(Code::RegistryError.because(format!("{name} is unsupported: {reason}")));
    }
    let need = |Need { name, description, secret }| OfferNeed { name, description, secret };
    Ok(ChosenOffer {
        version: hit.version,
        entry: hit.server_config.to_string(),
        needs: hit.needs.into_iter().map(need).collect(),
        omitted_flags: hit.omitted_flags,
    })
}

/// Puts the answers into the offer's entry. A secret one is stored, and the entry only names it.
pub fn complete(offer: &ChosenOffer, server: &str, answers: &[(String, String)]) -> OfferEntry {
    let mut text = offer.entry.clone();
    let mut secrets = Vec::new();
    let mut missing = Vec::new();
    for OfferNeed { name, secret, .. } in &offer.needs {
        let Some((_, answer)) = answers.iter().find(|(key, answer)| key == name && !answer.is_empty()) else {
            missing.push(name.clone());
            continue;
        };
        // With an answer such as `${TOKEN}`, the user asks for that variable to be read.
        let value = if *secret && !answer.starts_with("${") {
            // Under this server's name, so that no other's secret is read or replaced.
            secrets.push((format!("{server}.{name}"), answer.clone()));
            format!("${{secret:{server}.{name}}}")
        } else {
            answer.clone()
        };
        text = fill(&text, name, &value);
    }
    let mut entry: Value = serde_json::from_str(&text).unwrap_or_default();
    if !missing.is_empty() {
        entry["disabled"] = true.into();
    }
    for (name, value) in answers.iter().filter(|(name, _)| offer.needs.iter().all(|need| need.name != *name)) {
        let is_secret = is_secret_name(name) && !value.starts_with("${");
        entry["env"][name] = if is_secret { format!("${{secret:{server}.{name}}}") } else { value.clone() }.into();
        secrets.extend(is_secret.then(|| (format!("{server}.{name}"), value.clone())));
        if entry["command"] == "docker"
            && let Some(args) = entry["args"].as_array_mut().filter(|args| !args.contains(&name.as_str().into()))
        {
            args.splice(1..1, ["-e".into(), name.as_str().into()]);
        }
    }
    OfferEntry { entry: entry.to_string(), secrets, missing }
}

/// Replaces `${NAME}` in JSON text. After a `$`, it is the publisher's literal text.
fn fill(json: &str, name: &str, value: &str) -> String {
    let quoted = Value::from(value).to_string();
    let placeholder = format!("${{{name}}}");
    let escaped = format!("$${{{name}}}");
    let parts = json.split(&escaped).map(|part| part.replace(&placeholder, &quoted[1..quoted.len() - 1]));
    parts.collect::<Vec<_>>().join(&escaped)
}
