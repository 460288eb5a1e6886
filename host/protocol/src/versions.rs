//! Translates a server's answer for a client of another protocol version. All differences are in one table.

use std::collections::HashSet;

use serde_json::value::RawValue;

use crate::{
    event::Answer,
    raw_object::RawObject,
    rpc::{CALL_TOOL, INVALID_PARAMS, SERVER_KEY, STATELESS_VERSION},
};

/// The session-based protocol versions differ from each other only by additions, which an older client ignores.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Session,
    Stateless,
}

/// The request that an answer is for.
pub struct Asked<'a> {
    pub family: Family,
    pub method: &'a str,
    pub tool: Option<&'a str>,
    /// The tools whose output schemas this client has been given wrapped.
    pub wrapped_tools: &'a mut HashSet<String>,
}

struct Rule {
    to: Family,
    /// With none, the rule is for every method.
    methods: &'static [&'static str],
    is_for_errors: bool,
    /// An answer without this text is not even parsed for the rule.
    mark: &'static str,
    apply: fn(&mut RawObject, &mut Asked),
}

const CACHEABLE: &[&str] =
    &["server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read"];
/// Before the stateless protocol version, which has `INVALID_PARAMS` for it.
const RESOURCE_NOT_FOUND: i32 = -32002;
const STRUCTURED: &str = "structuredContent";

const RULES: [Rule; 8] = [
    Rule { to: Family::Session, methods: &[], is_for_errors: false, mark: "resultType", apply: drop_result_type },
    Rule { to: Family::Session, methods: CACHEABLE, is_for_errors: false, mark: "cacheScope", apply: keep_private },
    Rule {
        to: Family::Session,
        methods: &["tools/list"],
        is_for_errors: false,
        mark: "outputSchema",
        apply: wrap_schemas,
    },
    Rule { to: Family::Session, methods: &[CALL_TOOL], is_for_errors: false, mark: STRUCTURED, apply: wrap_content },
    Rule { to: Family::Stateless, methods: &["server/discover"], is_for_errors: false, mark: "", apply: as_discovery },
    Rule { to: Family::Stateless, methods: &[], is_for_errors: false, mark: "", apply: add_result_type },
    Rule { to: Family::Stateless, methods: CACHEABLE, is_for_errors: false, mark: "", apply: keep_private },
    Rule { to: Family::Stateless, methods: &[], is_for_errors: true, mark: "-32002", apply: rename_not_found },
];

pub fn translate(answer: Answer, mut asked: Asked) -> Answer {
    let (Ok(text) | Err(text)) = &answer;
    let applies = |rule: &&Rule| {
        rule.to == asked.family
            && rule.is_for_errors == answer.is_err()
            && (rule.methods.is_empty() || rule.methods.contains(&asked.method))
            && text.contains(rule.mark)
    };
    let rules = Vec::from_iter(RULES.iter().filter(applies));
    let Some(mut object) = (!rules.is_empty()).then(|| RawObject::parse(text)).flatten() else { return answer };
    rules.iter().for_each(|rule| (rule.apply)(&mut object, &mut asked));
    answer.map(|_| object.to_string()).map_err(|_| object.to_string())
}

/// A tool's result in a form that every protocol version takes, for a tool with no wrapped schema.
pub fn with_object_content(result: String) -> String {
    let Some(mut object) = result.contains(STRUCTURED).then(|| RawObject::parse(&result)).flatten() else {
        return result;
    };
    if wrap_unless_object(&mut object, false) { object.to_string() } else { result }
}

fn drop_result_type(result: &mut RawObject, _: &mut Asked) {
    result.take("resultType");
}

fn add_result_type(result: &mut RawObject, _: &mut Asked) {
    if result.raw("resultType").is_none() {
        result.set("resultType", "complete");
    }
}

/// Each caller's rules shape what it gets, so no shared cache may keep that.
fn keep_private(result: &mut RawObject, _: &mut Asked) {
    if result.get::<String>("resultType").is_none_or(|kind| kind == "complete") {
        result.set_raw("ttlMs", result.raw("ttlMs").unwrap_or("0").into());
        result.set("cacheScope", "private");
    }
}

fn rename_not_found(error: &mut RawObject, _: &mut Asked) {
    if error.get("code") == Some(RESOURCE_NOT_FOUND) {
        error.set("code", INVALID_PARAMS);
    }
}

/// From the result of `initialize`.
fn as_discovery(result: &mut RawObject, _: &mut Asked) {
    if result.take("protocolVersion").is_some() {
        let mut meta: RawObject = result.get("_meta").unwrap_or_default();
        result.take("serverInfo").into_iter().for_each(|about| meta.set_raw(SERVER_KEY, about));
        result.set_raw("_meta", meta.to_string());
        result.set("supportedVersions", [STATELESS_VERSION]);
        // The gateway waits for such a server's tasks itself.
        let mut capabilities: RawObject = result.get("capabilities").unwrap_or_default();
        capabilities.take("tasks");
        result.set_raw("capabilities", capabilities.to_string());
    }
}

/// Since SEP-2106 an output may be any JSON. Before it, a client refuses a whole list in which one is no object.
fn wrap_schemas(result: &mut RawObject, asked: &mut Asked) {
    let Some(tools) = result.get::<Vec<Box<RawValue>>>("tools") else { return };
    let mut wrapped = |tool: &str| {
        let mut tool = RawObject::parse(tool)?;
        let name: String = tool.get("name")?;
        asked.wrapped_tools.remove(&name);
        let schema =
            tool.get::<RawObject>("outputSchema").filter(|schema| schema.raw("type") != Some(r#""object""#))?;
        let mut inner = schema.to_string();
        if schema.raw("$id").is_none() {
            inner = with_moved_references(&inner);
        }
        tool.set_raw(
            "outputSchema",
            format!(r#"{{"type":"object","properties":{{"result":{inner}}},"required":["result"]}}"#),
        );
        asked.wrapped_tools.insert(name);
        Some(tool.to_string())
    };
    let tools = Vec::from_iter(tools.iter().map(|tool| wrapped(tool.get()).unwrap_or_else(|| tool.get().into())));
    result.set_raw("tools", format!("[{}]", tools.join(",")));
}

/// A pointer starts at the root, which is now the wrapper.
fn with_moved_references(schema: &str) -> String {
    let mut parts = schema.split(r#""$ref""#);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |moved, part| {
        let pointer =
            part.trim_start_matches([':', ' ']).strip_prefix("\"#").filter(|rest| rest.starts_with(['/', '"']));
        moved + r#""$ref""# + &pointer.map_or(part.into(), |pointer| format!(":\"#/properties/result{pointer}"))
    })
}

fn wrap_content(result: &mut RawObject, asked: &mut Asked) {
    wrap_unless_object(result, asked.tool.is_some_and(|tool| asked.wrapped_tools.contains(tool)));
}

/// Returns whether the result has changed. With a wrapped schema, an object and a null are wrapped too.
fn wrap_unless_object(result: &mut RawObject, has_wrapped_schema: bool) -> bool {
    let content = result.raw(STRUCTURED).filter(|content| has_wrapped_schema || !content.starts_with(['{', 'n']));
    let wrapped = content.map(|content| format!(r#"{{"result":{content}}}"#));
    wrapped.map(|wrapped| result.set_raw(STRUCTURED, wrapped)).is_some()
}
