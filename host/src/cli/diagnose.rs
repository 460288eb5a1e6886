//! `diagnose`.

use mcpo_tools_gateway::{
    Caller,
    refusals::{can_be_lifted, lifting_command},
    trial::{Findings, Trial},
};
use mcpo_tools_os::confinement::Denial;
use mcpo_tools_runtime::internal::Refusal;
use mcpo_tools_shared::{Code, text};
use mcpo_tools_store::Log;
use serde_json::{Value, json};

use super::{
    call::arguments_of, confine::Draft, entry::StoredEntry, exit::Result, output, session::Session, up::context,
};

/// The denials in the server's log, the latest first.
pub async fn logged_denials(session: &Session, server: &str) -> Vec<Denial> {
    let log = Log::new(&session.invoker.home, &session.store_name(server).await).read().unwrap_or_default();
    Vec::from_iter(Denial::all_in(&log)).into_iter().rev().collect()
}

/// The denials that the entry could allow and does not, and the `confine` that would allow them, as JSON.
pub async fn widen(session: &Session, entry: &StoredEntry, mut denials: Vec<Denial>) -> Result<(Vec<Denial>, String)> {
    let context = context(session).await?;
    denials.retain(|denial| can_be_lifted(&context, denial));
    let refusal = |denial: &Denial| Refusal { key: denial.key.into(), target: denial.target.clone() };
    let refusals = Vec::from_iter(denials.iter().map(refusal));
    let widened = session.invoker.component.widen(&entry.value["confine"].to_string(), &refusals).await?;
    let needed = widened.refusals.iter().filter_map(|needed| denials.iter().find(|denial| refusal(denial) == *needed));
    Ok((needed.cloned().collect(), widened.confine))
}

pub async fn diagnose(session: &Session, server: &str, tool: Option<String>, arguments: &[String]) -> Result {
    let call = tool.map(|tool| arguments_of(arguments, String::new()).map(|json| (tool, json))).transpose()?;
    let entry = StoredEntry::read(session, server).await?;
    if !Draft::new(entry.value.clone()).is_confined() {
        let error = Code::BadRequest.because("that server is not confined, so it is refused nothing");
        return Err(error.hint("`mcpo-tools confine SERVER` confines it.").into());
    }
    let trial = Trial { server: server.into(), call, ..Trial::default() };
    let Findings { failure, mut denials } =
        trial.run(context(session).await?, &Caller::owner(session.invoker.client())).await?;
    denials.extend(logged_denials(session, server).await.into_iter().filter(|denial| denial.key == Denial::NETWORK));
    let (denials, confine) = widen(session, &entry, denials).await?;
    if session.json {
        let refused = denials.iter().map(|Denial { key, target }| json!({ "kind": key, "target": target }));
        let confine: Value = serde_json::from_str(&confine).unwrap_or_default();
        let report =
            json!({ "server": server, "failure": failure, "refused": Value::from_iter(refused), "confine": confine });
        return output::line(text::json(&report.to_string()));
    }
    if let Some(failure) = failure {
        output::remark("note", &format!("it failed: {}", text::tail(&failure, 2000)));
    }
    if denials.is_empty() {
        output::hint("To see what one of its tools needs, name that tool and its arguments, as for `call`.");
        return output::line(format!("{} was refused nothing that its entry could allow.", text::line(server)));
    }
    output::line(format!("{} was refused:", text::line(server)))?;
    for Denial { key, target } in &denials {
        output::line(format!("  {key:8}{}", text::revealed(target)))?;
    }
    output::line(format!("\nThis would allow all of that:\n  {}", lifting_command(server, &denials)))?;
    output::hint("Nothing was changed. The server chose what to try, so keep only what it has a reason to reach.");
    Ok(())
}
