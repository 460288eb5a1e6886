//! `why`.

use mcpo_tools_gateway::rulebook::Asker;
use mcpo_tools_os::project::real_path;
use mcpo_tools_protocol::client_info::ClientInfo;
use mcpo_tools_runtime::{internal::KnownTool, tool::request::GetServer};
use mcpo_tools_shared::{
    Code, defaults,
    rules::{Decision, Operation, Source, Tool, methods},
    text::{self, clip},
};
use mcpo_tools_store::KeyFile;
use serde_json::json;

use super::{exit::Result, output, people, rules::RulesInForce, session::Session};

pub async fn why(session: &Session, server: &str, tool: &str, user: Option<&str>) -> Result {
    let rules = RulesInForce::find(session).await?;
    let rights = user.map(|name| people::rights_of(session, name)).transpose()?;
    // A person has no project, and not this command's flags.
    let client = if user.is_some() { ClientInfo::default().into() } else { session.invoker.client() };
    let project = client.project.as_deref().map(|folder| real_path(folder.as_ref()));
    let asker = Asker { person: user.zip(rights.as_ref()), client: &client, project: project.as_deref() };
    let Some((store_name, mut access)) = rules.rulebook.access(server, asker) else {
        let error = Code::ServerNotFound.because(format!("there is no server {:?}", clip(server)));
        return Err(error.hint("`mcpo-tools servers` lists them.").into());
    };

    if rules.is_running && !access.decide(Operation::See).is_hidden() {
        // This has the gateway bring the server's saved tools up to date.
        let wait_seconds = Some(defaults::START_WAIT.as_secs_f64());
        session.call(GetServer { server_name: server.into(), wait_seconds }).await;
    }
    let tools = rules.tools_of(&store_name).await;
    let listed = tools.iter().flatten().find(|known| known.name == tool);
    access.server.tools = tools.iter().flatten().map(|known| known.name.clone()).collect();
    let operation = match listed {
        Some(&KnownTool { claims_read_only, has_changed, .. }) => {
            Operation::Call(Tool { name: tool, claims_read_only, has_changed })
        }
        None if methods::is_for_data(tool) => Operation::Method(tool),
        None => Operation::Call(Tool { name: tool, claims_read_only: false, has_changed: false }),
    };
    show(session, &rules, &format!("{server}/{tool}"), access.decide(operation))?;

    if tools.is_none() {
        output::remark("note", "The server has not listed its tools, so this one is taken to be no read-only tool.");
    } else if listed.is_none() && !methods::is_for_data(tool) {
        output::remark("warning", "the server lists no tool of that name");
    }
    if !rules.is_running {
        output::remark("note", "No gateway of this home folder runs the config, so this is what the file says.");
    }
    Ok(())
}

fn show(session: &Session, rules: &RulesInForce, subject: &str, decision: Decision) -> Result {
    let (word, reason) = match decision {
        Decision::Hidden(reason) => ("hidden", Some(reason)),
        Decision::Ask(reason) => ("ask", Some(reason)),
        Decision::Allowed => ("allowed", None),
    };
    let file = reason.as_ref().and_then(|reason| match reason.source {
        Source::Entry
        | Source::Project(_)
        | Source::GatewaySection
        | Source::Group(_)
        | Source::Groups
        | Source::Toolset(_) => Some(rules.config.to_string_lossy().into_owned()),
        Source::Key(_) => Some(KeyFile::new(&session.invoker.home).place()),
        Source::Up | Source::Client => None,
    });
    let reason = reason.map(|reason| reason.to_string());
    if session.json {
        return output::line(text::json(&json!({ "decision": word, "reason": reason, "file": file }).to_string()));
    }
    output::line(format!("{}: {word}", text::line(subject)))?;
    output::line(format!("  rule: {}", text::line(reason.as_deref().unwrap_or("none restricts it"))))?;
    file.map_or(Ok(()), |file| output::line(format!("  file: {}", text::line(&file))))
}
