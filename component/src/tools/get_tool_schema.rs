use serde::Serialize;

use crate::{
    config::Config,
    context::Context,
    error::{Code, Error, Result},
    gateway::{Gateway, SPEC_TIMEOUT},
    json::{Compact, fitting, size},
    names::{ServerName, ToolName, encode},
    openapi::{Spec, Tool, shrink::shrink},
    policy::Policy,
    text::{did_you_mean, near, quote},
};

const DEFAULT_CHARS: usize = 200_000;
const MIN_CHARS: usize = 1000;
const MAX_SHRUNK_SUMMARY_CHARS: usize = 80;

#[derive(Serialize)]
struct Described<'a> {
    server: &'a str,
    tool: String,
    summary: String,
    description: String,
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
    let budget = context.budget(max_chars, DEFAULT_CHARS)?.max(MIN_CHARS);
    let config = Config::if_readable(context);
    let policy = Policy::new(context, config.as_ref());

    Gateway::new(context, config.as_ref())?.read_spec(server, SPEC_TIMEOUT, |spec| {
        spec.require_paths(Code::NoPaths)?;
        let tool = find(spec, tool_name, |name| policy.allows(server_name, name))?;
        let (request, response) = (spec.request_schema(&tool), spec.response_schema(&tool));
        let mut described = Described {
            server: server_name,
            summary: tool.summary.to_string(),
            description: tool.description.to_string(),
            tool: tool.name,
            request_schema: Compact::of(&request),
            response_schema_200: Compact::of(&response),
            truncated: false,
        };
        if size(&described) > budget {
            described.truncated = true;
            described.summary = fitting(&tool.summary, MAX_SHRUNK_SUMMARY_CHARS).into();
            described.description.clear();
            (described.request_schema, described.response_schema_200) = (Compact::of(&0), Compact::of(&0));
            // Long names can leave less than the usual shares.
            let room = budget.saturating_sub(size(&described));
            described.request_schema = shrink(request, (budget / 2).min(room * 2 / 3)).0;
            described.response_schema_200 = shrink(response, (budget / 4).min(room / 3)).0;
            described.description = fitting(&tool.description, budget.saturating_sub(size(&described))).into();
        }
        Ok(described)
    })
}

fn find<'s>(spec: &Spec<'s>, name: &str, visible: impl Fn(&str) -> bool) -> Result<Tool<'s>> {
    let mut tools: Vec<_> = spec.tools().filter(|tool| visible(&tool.name)).collect();
    let spellings = [name.to_owned(), encode(name)];
    if let Some(index) = spellings.iter().find_map(|name| tools.iter().position(|tool| tool.name == *name)) {
        return Ok(tools.swap_remove(index));
    }
    let ends_in_name = |path: &str| spellings.iter().any(|name| path.rsplit('/').next() == Some(name));
    let mut sharing: Vec<_> = tools.extract_if(.., |tool| ends_in_name(&tool.name)).collect();
    let without_post = |(path, item): (std::borrow::Cow<str>, crate::json::Json)| {
        let named = ends_in_name(&path) || spellings.iter().any(|name| path.strip_prefix('/') == Some(name));
        named && !item.get("post").is_some_and(|post| post.is_object())
    };
    match sharing.len() {
        1 => Ok(sharing.swap_remove(0)),
        0 if spec.paths().any(without_post) => {
            Err(Code::NoPostForTool.because(format!("{} has no POST operation", quote(name))))
        }
        0 => Err(not_found(name, near(name, tools.iter().map(|tool| tool.name.as_str())))),
        _ => Err(not_found(name, sharing.into_iter().take(50).map(|tool| tool.name).collect())),
    }
}

fn not_found(name: &str, candidates: Vec<String>) -> Error {
    Code::ToolNotFound
        .because(format!("the server has no tool {}", quote(name)))
        .hint(did_you_mean(&candidates, "mcpo_search_tools finds tools."))
        .with("candidates", candidates)
}
