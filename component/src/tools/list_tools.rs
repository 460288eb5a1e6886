//! mcpo_list_tools: every tool of one server, within a budget.

use mcpo_tools_shared::{Code, Result};
use serde::Serialize;

use crate::{
    catalog::{Catalog, Tool},
    config::file::Config,
    context::Context,
    gateway::Gateway,
    json::{Compact, size},
    names::ServerName,
    policy::Policy,
    schema::shrink::shrink,
    text::shorten,
    words::Words,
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
    hint_truncated: Option<String>,
    #[serde(skip)]
    words: &'static Words,
}

#[derive(Serialize)]
struct Listed {
    name: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    changed: bool,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Compact<'static>>,
}

#[derive(Serialize)]
struct Schemas {
    request_schema: Compact<'static>,
    response_schema_200: Compact<'static>,
}

impl Schemas {
    /// The number of characters that the schemas add to a tool's entry.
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
    let budget = context.settings.budget(max_total_chars, DEFAULT_TOTAL_CHARS)?;
    let schema_budget = max_schema_chars.map_or(DEFAULT_SCHEMA_CHARS, |chars| chars as usize);
    let config = Config::if_readable(context);
    let policy = Policy::new(context, config.as_ref());
    let policy = policy.for_server(name);
    let gateway = Gateway::new(context, config.as_ref())?;

    gateway.with_catalog(server, |catalog| {
        gateway.require_listing(catalog, Code::NoPathsInOpenapi)?;
        let tools: Vec<_> = catalog.tools.iter().filter(|tool| policy.lists(tool)).collect();
        let listed = tools.iter().map(|tool| {
            let prose = Prose {
                summary: tool.summary.to_string(),
                description: tool.description.to_string(),
                annotations: tool.annotations(),
            };
            Listed { name: tool.name.clone(), changed: tool.is_changed, prose: Some(prose), schemas: None }
        });
        let mut listing = Listing {
            server: name,
            tools: listed.collect(),
            truncated: false,
            hint_truncated: None,
            words: context.words,
        };
        let mut used = size(&listing);
        if include_schemas.unwrap_or(true) {
            used = listing.add_schemas(catalog, &tools, used, budget, schema_budget);
        }
        if used > budget {
            listing.cut_prose(budget);
        }
        Ok(listing)
    })
}

impl Listing<'_> {
    fn mark(&mut self, hint: String) {
        self.truncated = true;
        self.hint_truncated = Some(hint);
    }

    /// Gives schemas to as many of the first tools as fit, and returns the size that is then `used`.
    fn add_schemas<'s>(
        &mut self,
        catalog: &Catalog<'s>,
        tools: &[&Tool<'s>],
        mut used: usize,
        budget: usize,
        each: usize,
    ) -> usize {
        let mut cut = false;
        for (listed, tool) in self.tools.iter_mut().zip(tools) {
            if used > budget {
                break;
            }
            let (request_schema, request_cut) = shrink(catalog.request_schema(tool), each);
            let (response_schema_200, response_cut) =
                shrink(catalog.response_schema(tool), each.min(MAX_RESPONSE_SCHEMA_CHARS));
            cut |= request_cut || response_cut;
            let schemas = Schemas { request_schema, response_schema_200 };
            used += schemas.chars();
            listed.schemas = Some(schemas);
        }
        if cut || used > budget {
            self.mark(format!("Schemas were shrunk or left out: {} gives any one in full.", self.words.get_schema));
            used = size(self);
        }
        for listed in self.tools.iter_mut().rev() {
            if used > budget
                && let Some(dropped) = listed.schemas.take()
            {
                used -= dropped.chars();
            }
        }
        used
    }

    fn cut_prose(&mut self, budget: usize) {
        self.mark(format!("Schemas and text were cut: {} gives any tool in full.", self.words.get_schema));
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
            self.mark("Names only.".into());
        }
    }
}
