//! Connects each export of `wit/internal` to its function.

use super::platform::context;
use crate::{
    catalog::openapi,
    doctor, edits, elicitation, filter,
    internal::{
        About, Amendment, CallError, Change, Check, ChosenOffer, ClientEdit, Commit, ConnectStep, Download,
        EntrySurvey, FileContent, Followed, Form, FormField, GatewayChecks, GatewaySettings, Identity, IndexSettings,
        IndexSources, KnownTool, ListedTool, Listing, Load, OfferEntry, OwnEntry, Pages, Plan, Refusal, Response,
        RootInfo, Route, ScriptEnd, Service, Setup, SpecAddress, Start, State, Survey, Widened,
        bindings::{self, exports::mcpo::internal as exported},
    },
    launch, listed_tools, offers, output, packages, replies, rest,
    search::Indexer,
    tools, toolset_spec, translate,
};

struct Component;

#[allow(unsafe_code, reason = "generated")]
const _: () = {
    bindings::export!(Component with_types_in bindings);
};

impl exported::servers::Guest for Component {
    fn plan(config: Vec<u8>, environment: Vec<(String, String)>) -> Result<Plan, String> {
        launch::plan(config, &environment).map_err(|error| error.message)
    }

    fn read_settings(config: Vec<u8>) -> Result<GatewaySettings, String> {
        launch::gateway_settings(config).map_err(|error| error.message)
    }

    fn prepare(name: String, project: Option<String>, entry: String, start: Start) -> Result<Setup, String> {
        launch::setup(&name, project, &entry, &start).map_err(|error| error.message)
    }

    fn expand_env_file_path(path: String, environment: Vec<(String, String)>) -> Result<String, String> {
        launch::env_file_path(path, &environment).map_err(|error| error.message)
    }

    fn read_env_file(content: Vec<u8>) -> Result<Vec<(String, String)>, String> {
        crate::config::dotenv::parse(&content).map_err(|error| error.message)
    }

    fn widen(confine: String, refusals: Vec<Refusal>) -> Result<Widened, String> {
        launch::widen(&confine, refusals).map_err(|error| error.message)
    }

    fn check_load(name: String) -> Load {
        launch::check_load(&context(), &name)
    }
}

impl exported::packages::Guest for Component {
    fn plan_download(command: String, args: Vec<String>, cwd: String) -> Result<Option<Download>, String> {
        packages::plan_download(&command, &args, &cwd).map_err(|error| error.message)
    }

    fn read_index_settings(sources: IndexSources) -> Result<IndexSettings, String> {
        packages::read_index_settings(&sources).map_err(|error| error.message)
    }

    fn file_links(page: Vec<u8>) -> Vec<String> {
        packages::file_links(&page)
    }

    fn survey(entry: String, environment: Vec<(String, String)>) -> EntrySurvey {
        packages::survey(&entry, &environment)
    }
}

impl exported::translate::Guest for Component {
    fn next_page(page: String) -> Option<String> {
        translate::next_page(&page)
    }

    fn publish(about: About, lists: Vec<Pages>, approved: Option<Vec<String>>) -> Listing {
        translate::publish(&about, &lists, approved.as_deref())
    }

    fn changes(approved: Vec<String>, seen: String) -> Vec<Change> {
        translate::changes(&approved, &seen)
    }

    fn mirrored(route: Route, arguments: String) -> Vec<(String, String)> {
        translate::mirrored(&route, &arguments)
    }

    fn render_lists(lists: Vec<Pages>, form: Form) -> Response {
        translate::render_lists(&lists, form)
    }
}

impl exported::rest::Guest for Component {
    fn read_document(
        document: Vec<u8>,
        fixed_headers: Vec<String>,
        fixed_query: Vec<String>,
    ) -> Result<Service, String> {
        rest::read_document(document, &rest::Fixed { headers: fixed_headers, query: fixed_query })
    }
}

impl exported::edits::Guest for Component {
    fn connect(content: Vec<u8>, edit: ClientEdit) -> Result<Vec<u8>, String> {
        edits::connect(&content, &edit).map_err(|error| error.message)
    }

    fn disconnect(
        content: Vec<u8>,
        client: String,
        steps: Vec<ConnectStep>,
        reverted: Vec<u8>,
    ) -> Result<Vec<u8>, String> {
        edits::disconnect(&content, &client, &steps, &reverted).map_err(|error| error.message)
    }

    fn own_entries(content: Vec<u8>, client: String) -> Result<Vec<OwnEntry>, String> {
        edits::own_entries(&content, &client).map_err(|error| error.message)
    }

    fn differ_at(
        first: Vec<u8>,
        second: Vec<u8>,
        client: String,
        sources: Vec<Vec<String>>,
    ) -> Result<Vec<bool>, String> {
        edits::differ_at(&first, &second, &client, &sources).map_err(|error| error.message)
    }

    fn edit_allowed(content: Vec<u8>, added: Vec<String>, removed: Vec<String>) -> Result<Vec<u8>, String> {
        edits::edit_allowed(&content, &added, &removed).map_err(|error| error.message)
    }

    fn projects_in(text: String) -> Vec<String> {
        edits::projects_in(&text)
    }

    fn amend(amendment: Amendment) -> String {
        tools::respond(tools::amend_config(&context(), &amendment))
    }

    fn stored_entry(name: String) -> Result<String, String> {
        tools::stored_entry(&context(), &name).map_err(|error| tools::respond::<()>(Err(error)))
    }

    fn identify() -> Identity {
        edits::identify(&context())
    }

    fn switch(name: String, on: bool) -> String {
        tools::respond(tools::switch_server(&context(), &name, on))
    }

    fn await_turn(wait_seconds: f64) -> Vec<String> {
        edits::await_turn(&context(), wait_seconds)
    }

    fn take_survey(report: String) -> Survey {
        edits::take_survey(&context(), &report)
    }

    fn follow(report: String, before: Survey, commit: Commit, wait_seconds: f64) -> Followed {
        edits::follow(&context(), report, before, &commit, wait_seconds)
    }
}

impl exported::scripts::Guest for Component {
    fn present(finished: ScriptEnd) -> String {
        tools::respond(tools::script_result(&context(), finished))
    }
}

impl exported::search::Guest for Component {
    fn index(server: String, spec: Vec<u8>) -> Option<Vec<u8>> {
        let catalog = openapi::read(&spec).ok().filter(|catalog| !catalog.is_blank)?;
        Some(Indexer::new().of_catalog(&server, &catalog))
    }
}

impl exported::replies::Guest for Component {
    fn root_document(info: RootInfo) -> Vec<u8> {
        replies::root_document(&info)
    }

    fn present_spec(
        spec: Vec<u8>,
        state: Option<State>,
        address: Option<SpecAddress>,
        access: Option<String>,
    ) -> Vec<u8> {
        replies::present_spec(spec, state, address.as_ref(), access.as_deref())
    }

    fn explain(error: CallError, page: Option<String>) -> Vec<u8> {
        replies::explain(&error, page.as_deref())
    }

    fn describe(error: CallError, page: Option<String>) -> String {
        replies::describe(&error, page.as_deref())
    }
}

impl exported::elicitation::Guest for Component {
    fn mask_arguments(arguments: String, secrets: Vec<(String, String)>) -> String {
        elicitation::mask_arguments(&arguments, &secrets)
    }

    fn with_defaults(params: String, answer: String) -> String {
        elicitation::with_defaults(&params, &answer)
    }

    fn form_fields(params: String) -> Vec<FormField> {
        elicitation::form_fields(&params)
    }

    fn read_field(params: String, name: String, typed: String) -> Result<Option<String>, String> {
        elicitation::read_field(&params, &name, &typed)
    }
}

impl exported::listed_tools::Guest for Component {
    fn merge_tools(pages: Vec<String>, changed: Vec<String>) -> String {
        listed_tools::merge_tools(&pages, &changed)
    }

    fn filter_tools(listed: String, access: String) -> String {
        filter::tool_list(&listed, &access).unwrap_or_default()
    }

    fn tools_in(spec: Vec<u8>) -> Option<Vec<KnownTool>> {
        listed_tools::known_tools(&spec)
    }

    fn listed_tools(globs: Vec<String>, wait_seconds: f64) -> Result<Vec<ListedTool>, String> {
        listed_tools::listed_tools(&context(), &globs, wait_seconds).map_err(|error| tools::respond::<()>(Err(error)))
    }

    fn name_tools(listed: Vec<(String, Vec<u8>)>) -> Vec<ListedTool> {
        listed_tools::name_tools(&listed)
    }

    fn merge_specs(title: String, path: String, specs: Vec<(String, Vec<u8>)>) -> String {
        toolset_spec::merge_specs(&title, &path, &specs)
    }

    fn name_servers(saved: Vec<(String, Vec<u8>)>, max_chars: u32, max_tools: u32) -> String {
        listed_tools::name_servers(&context(), &saved, max_chars as usize, max_tools as usize)
    }
}

impl exported::offers::Guest for Component {
    fn choose(name: String, wants_remote: bool) -> Result<ChosenOffer, String> {
        offers::choose(&context(), &name, wants_remote).map_err(|error| tools::respond::<()>(Err(error)))
    }

    fn complete(offer: ChosenOffer, server: String, answers: Vec<(String, String)>) -> OfferEntry {
        offers::complete(&offer, &server, &answers)
    }
}

impl exported::doctor::Guest for Component {
    fn check_config() -> Check {
        doctor::check_config(&context())
    }

    fn check_gateway(runs_mcpo: bool) -> GatewayChecks {
        doctor::check_gateway(&context(), runs_mcpo)
    }

    fn check_key(probe_result: Option<String>, has_key: bool) -> Check {
        doctor::check_key(probe_result.as_deref(), has_key)
    }

    fn check_server(name: String) -> Check {
        doctor::check_server(&context(), &name)
    }
}

impl exported::output::Guest for Component {
    fn content_of(body: String) -> FileContent {
        output::file_content(&body)
    }
}
