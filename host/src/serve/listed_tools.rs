//! The tools of `MCPO_DIRECT_TOOLS`, which `serve` lists beside its own.

use mcpo_tools_protocol::versions::with_object_content;
use std::{sync::Arc, time::Duration};

use mcpo_tools_protocol::raw_object::RawObject;
use mcpo_tools_runtime::{
    internal::ListedTool,
    invoke::Invoker,
    tool::{CallResult, Outcome},
};
use rmcp::model::{CallToolResult, Tool};
use serde_json::json;
use tokio::{sync::watch, time::sleep};

const POLL: Duration = Duration::from_secs(2);
/// How long a listing waits for servers that are starting.
pub const LIST_WAIT: Duration = Duration::from_secs(10);
/// Under this key of `_meta`, a server's own result goes around rmcp as text. The transport puts it back in its place.
const RAW_KEY: &str = "mcpo-tools/raw-result";

pub struct ListedTools {
    invoker: Arc<Invoker>,
    /// `None` until they have been listed.
    pub known: watch::Sender<Option<Vec<ListedTool>>>,
}

impl ListedTools {
    /// `None` if the operator has chosen none.
    pub fn new(invoker: Arc<Invoker>) -> Option<Arc<Self>> {
        (!invoker.settings.listed_tools.is_empty()).then(|| Arc::new(Self { invoker, known: watch::Sender::default() }))
    }

    /// While there is no gateway to ask, they stay as they were.
    pub async fn refresh(&self, wait: Duration) -> Vec<ListedTool> {
        match self.invoker.listed_tools(wait).await {
            Ok(tools) => drop(
                self.known
                    .send_if_modified(|known| known.replace(tools).is_some_and(|old| Some(&old) != known.as_ref())),
            ),
            Err(error) => tracing::debug!("the direct tools cannot be listed: {}", error.message),
        }
        self.known.borrow().clone().unwrap_or_default()
    }

    pub async fn find(&self, name: &str) -> Option<ListedTool> {
        let named = |tools: &[ListedTool]| tools.iter().find(|tool| tool.name == name).cloned();
        let known = self.known.borrow().as_deref().and_then(named);
        match known {
            Some(tool) => Some(tool),
            None => named(&self.refresh(LIST_WAIT).await),
        }
    }

    /// Returns once the list differs from what was listed last.
    pub async fn changed(&self) {
        let mut changes = self.known.subscribe();
        let polling = async {
            loop {
                sleep(POLL).await;
                self.refresh(Duration::ZERO).await;
            }
        };
        tokio::select! {
            _ = changes.changed() => {}
            never = polling => never,
        }
    }
}

/// A session-based client refuses a whole list in which an output schema is not an object's.
pub fn definition(tool: &ListedTool) -> Option<Tool> {
    let mut definition: Tool = serde_json::from_str(&tool.definition).ok()?;
    definition.output_schema.take_if(|schema| schema.get("type").is_none_or(|kind| kind != "object"));
    Some(definition)
}

/// The server's own result, if the call has one. Only the stdio transport can keep it byte for byte.
pub fn own_result(outcome: &Outcome, is_on_stdio: bool) -> Option<CallToolResult> {
    let body = outcome.read::<CallResult>().ok().filter(|called| called.status_code == 200)?.body;
    let body = with_object_content(body.get().into());
    match is_on_stdio {
        true => serde_json::from_value(json!({ "content": [], "_meta": { RAW_KEY: body } })).ok(),
        false => serde_json::from_str(&body).ok(),
    }
}

/// `None` for a message that has no such result.
pub fn with_own_result(message: &str) -> Option<String> {
    let mut whole = RawObject::parse(message.contains(RAW_KEY).then_some(message)?)?;
    let stand_in: RawObject = whole.get("result")?;
    let mut own = RawObject::parse(&stand_in.get::<RawObject>("_meta")?.get::<String>(RAW_KEY)?)?;
    // rmcp has set `resultType` to suit the client's protocol version.
    own.take("resultType");
    stand_in.raw("resultType").into_iter().for_each(|kind| own.set_raw("resultType", kind.into()));
    whole.set_raw("result", own.to_string());
    Some(whole.to_string())
}
