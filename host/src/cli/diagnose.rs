//! `diagnose`.

use mcpo_tools_gateway::{
    Caller,
    diagnosis::{self, Diagnosis},
};
use mcpo_tools_os::confinement::Denial;
use mcpo_tools_runtime::internal::Refusal;
use mcpo_tools_shared::text;
use serde_json::{Value, json};

use super::{call::arguments_of, exit::Result, output, session::Session, up::context};

pub async fn diagnose(session: &Session, server: &str, tool: Option<String>, arguments: &[String]) -> Result {
    let call = tool.map(|tool| arguments_of(arguments, String::new()).map(|json| (tool, json))).transpose()?;
    let context = context(session)?;
    let caller = Caller::owner(session.invoker.client());
    let Diagnosis { failure, confinement, denials } = diagnosis::diagnose(context, &caller, server, call).await?;
    let refusals = denials.into_iter().map(|Denial { key, target }| Refusal { key: key.into(), target });
    let widened = session.invoker.component.widen(&confinement, &Vec::from_iter(refusals)).await?;
    if session.json {
        let refused = widened.refusals.iter().map(|Refusal { key, target }| json!({ "kind": key, "target": target }));
        let confine: Value = serde_json::from_str(&widened.confine).unwrap_or_default();
        let report =
            json!({ "server": server, "failure": failure, "refused": Value::from_iter(refused), "confine": confine });
        return output::line(text::json(&report.to_string()));
    }
    if let Some(failure) = failure {
        output::remark("note", &format!("it failed: {}", text::tail(&failure, 2000)));
    }
    if widened.refusals.is_empty() {
        output::hint("To see what one of its tools needs, name that tool and its arguments, as for `call`.");
        return output::line(format!("{} was refused nothing that its entry could allow.", text::line(server)));
    }
    output::line(format!("{} was refused:", text::line(server)))?;
    for Refusal { key, target } in &widened.refusals {
        output::line(format!("  {key:8}{}", text::revealed(target)))?;
    }
    output::line(format!("\nThis would allow all of that:\n  \"confine\": {}", text::revealed(&widened.confine)))?;
    output::hint("Nothing was changed. The server chose what to try, so keep only what it has a reason to reach.");
    Ok(())
}
