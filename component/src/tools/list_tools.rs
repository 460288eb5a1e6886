use serde::Serialize;

use crate::{
    config::Config,
    context::Context,
    error::{Code, Result},
    gateway::{Gateway, SPEC_TIMEOUT},
    json::{Compact, size},
    names::ServerName,
    openapi::{Spec, Tool, shrink::shrink},
    policy::Policy,
    text::shorten,
};

const DEFAULT_TOTAL_CHARS: usize = 120_000;
const DEFAULT_SCHEMA_CHARS: usize = 24_000;
const MAX_RESPONSE_SCHEMA_CHARS: usize = 8000;
const DESCRIPTION_STEPS: [usize; 5] = [1000, 400, 200, 100, 50];

#[derive(Serialize)]
struct Listing<'a> {
    server: &'a str,
    tools: Vec<Listed>,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint_truncated: Option<&'static str>,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    #[serde(flatten)]
    prose: Option<Prose>,
    /// Absent when left out, so that null can mean that the tool has no such schema.
    #[serde(flatten)]
    schemas: Option<Schemas>,
}

#[derive(Serialize)]
struct Prose {
    summary: String,
    description: String,
}

#[derive(Serialize)]
struct Schemas {
    request_schema: Compact<'static>,
    response_schema_200: Compact<'static>,
}

impl Schemas {
    /// What they add to a tool's entry.
    fn chars(&self) -> usize {
        let keys = r#","request_schema":,"response_schema_200":"#.len();
        keys + self.request_schema.json().chars() + self.response_schema_200.json().chars()
    }
}

/// Lists a server's tools within a budget.
pub fn list_tools<'a>(
    context: &Context,
    name: &'a str,
    include_schemas: Option<bool>,
    max_total_chars: Option<u32>,
    max_schema_chars: Option<u32>,
) -> Result<impl Serialize + use<'a>> {
    context.require_base_url()?;
    let server = ServerName::existing(name, Code::BadRequest)?;
    let budget = context.budget(max_total_chars, DEFAULT_TOTAL_CHARS)?;
    let schema_budget = max_schema_chars.map_or(DEFAULT_SCHEMA_CHARS, |chars| chars as usize);
    let config = Config::if_readable(context);
    let policy = Policy::new(context, config.as_ref());

    Gateway::new(context, config.as_ref())?.read_spec(server, SPEC_TIMEOUT, |spec| {
        spec.require_paths(Code::NoPathsInOpenapi)?;
        let tools: Vec<_> = spec.tools().filter(|tool| policy.allows(name, &tool.name)).collect();
        let listed = tools.iter().map(|tool| {
            let prose = Prose { summary: tool.summary.to_string(), description: tool.description.to_string() };
            Listed { name: tool.name.clone(), prose: Some(prose), schemas: None }
        });
        let mut listing = Listing { server: name, tools: listed.collect(), truncated: false, hint_truncated: None };
        let mut used = size(&listing);
        if include_schemas.unwrap_or(true) {
            used = listing.add_schemas(spec, &tools, used, budget, schema_budget);
        }
        if used > budget {
            listing.cut_prose(budget);
        }
        Ok(listing)
    })
}

impl Listing<'_> {
    fn mark(&mut self, hint: &'static str) {
        self.truncated = true;
        self.hint_truncated = Some(hint);
    }

    /// Gives schemas to as many of the first tools as fit, and returns the size that is then `used`.
    fn add_schemas<'s>(
        &mut self,
        spec: &Spec<'s>,
        tools: &[Tool<'s>],
        mut used: usize,
        budget: usize,
        each: usize,
    ) -> usize {
        const HINT: &str = "Schemas were shrunk or left out: mcpo_get_tool_schema gives any one in full.";
        let mut cut = false;
        for (listed, tool) in self.tools.iter_mut().zip(tools) {
            if used > budget {
                break;
            }
            let (request_schema, request_cut) = shrink(spec.request_schema(tool), each);
            let (response_schema_200, response_cut) =
                shrink(spec.response_schema(tool), each.min(MAX_RESPONSE_SCHEMA_CHARS));
            cut |= request_cut || response_cut;
            used += listed.schemas.insert(Schemas { request_schema, response_schema_200 }).chars();
        }
        if cut || used > budget {
            self.mark(HINT);
            used = size(self);
        }
        for listed in self.tools.iter_mut().rev() {
            if let Some(dropped) = listed.schemas.take_if(|_| used > budget) {
                used -= dropped.chars();
            }
        }
        used
    }

    fn cut_prose(&mut self, budget: usize) {
        self.mark("Schemas and text were cut: mcpo_get_tool_schema gives any tool in full.");
        for chars in DESCRIPTION_STEPS {
            if size(self) <= budget {
                return;
            }
            for prose in self.tools.iter_mut().filter_map(|listed| listed.prose.as_mut()) {
                prose.description = shorten(&prose.description, chars);
            }
        }
        if size(self) > budget {
            self.tools.iter_mut().for_each(|listed| listed.prose = None);
        }
        if size(self) > budget {
            self.mark("Names only.");
        }
    }
}
