//! mcpo_get_tool_schema: one tool's description and schemas.

use mcpo_tools_shared::{Code, Error, Result};
use serde::Serialize;

use crate::{
    catalog::{Catalog, Tool},
    config::file::Config,
    context::Context,
    gateway::Gateway,
    json::{Compact, fitting, size},
    names::{ServerName, ToolName, encode},
    policy::{Policy, ServerPolicy},
    schema::shrink::shrink,
    text::{did_you_mean, near, quote},
    words::Words,
};

const DEFAULT_CHARS: usize = 200_000;
const MIN_CHARS: usize = 1000;
const MAX_CANDIDATES: usize = 50;
const MAX_SHRUNK_SUMMARY_CHARS: usize = 80;

#[derive(Serialize)]
struct Described<'a> {
    server: &'a str,
    tool: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    changed: bool,
    summary: String,
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Compact<'static>>,
    request_schema: Compact<'static>,
    response_schema_200: Compact<'static>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

/// Describes one tool within a budget.
pub fn get_tool_schema<'a>(
    context: &Context,
    server_name: &'a str,
    tool_name: &str,
    max_chars: Option<u32>,
) -> Result<impl Serialize + use<'a>> {
    context.require_base_url()?;
    let server = ServerName::existing(server_name, Code::InvalidName)?;
    ToolName::parse(tool_name)?;
    let budget = context.settings.budget(max_chars, DEFAULT_CHARS)?.max(MIN_CHARS);
    let config = Config::if_readable(context);
    let policy = Policy::new(context, config.as_ref());
    let gateway = Gateway::new(context, config.as_ref())?;

    gateway.with_catalog(server, |catalog| {
        gateway.require_listing(catalog, Code::NoPaths)?;
        let tool = find(catalog, tool_name, &policy.for_server(server_name), context.words)?;
        Ok(describe(server_name, catalog, tool, budget))
    })
}

fn describe<'a, 'c>(server: &'a str, catalog: &Catalog<'c>, tool: &Tool<'c>, budget: usize) -> Described<'a> {
    let request = catalog.request_schema(tool);
    let response = catalog.response_schema(tool);
    let whole = Described {
        server,
        tool: tool.name.clone(),
        changed: tool.is_changed,
        summary: tool.summary.to_string(),
        description: tool.description.to_string(),
        annotations: tool.annotations(),
        request_schema: Compact::of(&request),
        response_schema_200: Compact::of(&response),
        truncated: false,
    };
    if size(&whole) <= budget {
        return whole;
    }
    // The parts start as small as they can be, to measure the room that is left for them.
    let mut shrunk = Described {
        summary: fitting(&tool.summary, MAX_SHRUNK_SUMMARY_CHARS).into(),
        description: String::new(),
        annotations: tool.true_hints(),
        request_schema: Compact::of(&0),
        response_schema_200: Compact::of(&0),
        truncated: true,
        ..whole
    };
    // Long names can leave less than the usual shares.
    let room = budget.saturating_sub(size(&shrunk));
    shrunk.request_schema = shrink(request, (budget / 2).min(room * 2 / 3)).0;
    shrunk.response_schema_200 = shrink(response, (budget / 4).min(room / 3)).0;
    shrunk.description = fitting(&tool.description, budget.saturating_sub(size(&shrunk))).into();
    shrunk
}

/// By its whole name, or else by the last segment of its path.
fn find<'t, 'c>(catalog: &'t Catalog<'c>, name: &str, policy: &ServerPolicy, words: &Words) -> Result<&'t Tool<'c>> {
    let visible: Vec<_> = catalog.tools.iter().filter(|tool| policy.lists(tool)).collect();
    let spellings = [name.to_owned(), encode(name)];
    for spelling in &spellings {
        if let Some(tool) = visible.iter().find(|tool| tool.name == *spelling) {
            return Ok(tool);
        }
    }
    let ends_in_name = |path: &str| spellings.iter().any(|name| path.rsplit('/').next() == Some(name));
    let is_named = |path: &str| ends_in_name(path) || spellings.iter().any(|name| path.strip_prefix('/') == Some(name));
    let sharing: Vec<_> = visible.iter().filter(|tool| ends_in_name(&tool.name)).collect();
    match sharing.as_slice() {
        [only] => Ok(only),
        [] if catalog.uncallable.iter().any(|path| is_named(path)) => {
            Err(Code::NoPostForTool.because(format!("{} has no POST operation", quote(name))))
        }
        [] => Err(not_found(name, near(name, visible.iter().map(|tool| tool.name.as_str())), words)),
        several => {
            let candidates = several.iter().take(MAX_CANDIDATES).map(|tool| tool.name.clone());
            Err(not_found(name, candidates.collect(), words))
        }
    }
}

fn not_found(name: &str, candidates: Vec<String>, words: &Words) -> Error {
    Code::ToolNotFound
        .because(format!("the server has no tool {}", quote(name)))
        .hint(did_you_mean(&candidates, &format!("{} finds tools.", words.search)))
        .with("candidates", candidates)
}
