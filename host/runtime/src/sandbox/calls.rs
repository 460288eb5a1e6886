//! The functions of the internal interface, each run in a fresh wasm instance.

use std::time::Duration;

use mcpo_tools_shared::{Code, Error, rules};

use super::{
    component::{CallScope, Component, Finished},
    pool::WasmInstance,
};
use crate::{
    grant::{Grant, grant},
    internal::{
        About, Amendment, CallError, Change, Check, ClientEdit, Commit, ConnectStep, Download, EntrySurvey,
        FileContent, Followed, Form, FormField, GatewayChecks, GatewaySettings, Identity, IndexSettings, IndexSources,
        KnownTool, Launch, ListedTool, Listing, Load, Offer, OfferEntry, OwnEntry, Pages, Plan, Refusal, Reply,
        RootInfo, Route, ScriptEnd, ServerState, Service, Setup, SpecAddress, Start, Survey, Widened,
    },
    target::Target,
    tool::{Access, Outcome},
};

/// Calls `interface.function(arguments)` of the internal interface in a wasm instance, within the instance's bounds.
macro_rules! call {
    ($instance:expr, $interface:ident.$function:ident($($argument:expr),*)) => {{
        let instance: &mut WasmInstance = &mut $instance;
        let exports = instance.internal(|indices, store, instance| indices.$interface.load(store, instance))?;
        instance.bounds.enforce(exports.$function(&mut instance.store, $($argument),*)).await
    }};
}

/// `wit/internal` says what each of these does.
impl Component {
    pub async fn prepare(&self, launch: &Launch, entry: &str, start: &Start) -> Result<Setup, Error> {
        let setup = call!(
            self.start_bare().await?,
            servers.call_prepare(&launch.name, launch.project.as_deref(), entry, start)
        )?;
        setup.map_err(|reason| Code::InvalidServerConfig.because(reason))
    }

    pub async fn plan(&self, config: &[u8], environment: &[(String, String)]) -> Result<Plan, Error> {
        let plan = call!(self.start_bare().await?, servers.call_plan(config, environment))?;
        plan.map_err(|reason| Code::ConfigInvalidJson.because(reason))
    }

    pub async fn read_settings(&self, config: &[u8]) -> Result<GatewaySettings, Error> {
        let settings = call!(self.start_bare().await?, servers.call_read_settings(config))?;
        settings.map_err(|reason| Code::ConfigInvalidJson.because(reason))
    }

    pub async fn widen(&self, confine: &str, refusals: &[Refusal]) -> Result<Widened, Error> {
        let widened = call!(self.start_bare().await?, servers.call_widen(confine, refusals))?;
        widened.map_err(|reason| Code::InvalidServerConfig.because(reason))
    }

    pub async fn plan_download(&self, command: &str, args: &[String], cwd: &str) -> Result<Option<Download>, Error> {
        let download = call!(self.start_bare().await?, packages.call_plan_download(command, args, cwd))?;
        download.map_err(|reason| Code::InvalidServerConfig.because(reason))
    }

    pub async fn read_index_settings(&self, sources: &IndexSources) -> Result<IndexSettings, Error> {
        let settings = call!(self.start_bare().await?, packages.call_read_index_settings(sources))?;
        settings.map_err(|reason| Code::InvalidServerConfig.because(reason))
    }

    pub async fn file_links(&self, page: &[u8]) -> Result<Vec<String>, Error> {
        call!(self.start_bare().await?, packages.call_file_links(page))
    }

    pub async fn survey(&self, entry: &str, environment: &[(String, String)]) -> Result<EntrySurvey, Error> {
        call!(self.start_bare().await?, packages.call_survey(entry, environment))
    }

    pub async fn stored_entry(&self, scope: CallScope<'_>, name: &str) -> Result<String, Error> {
        let entry = call!(self.start(Access::Probe, Duration::ZERO, scope).await?, edits.call_stored_entry(name))?;
        entry.map_err(|error| serde_json::from_str(&error).unwrap_or_else(Error::internal))
    }

    pub async fn expand_env_file_path(&self, path: &str, environment: &[(String, String)]) -> Result<String, Error> {
        let expanded = call!(self.start_bare().await?, servers.call_expand_env_file_path(path, environment))?;
        expanded.map_err(|reason| Code::InvalidServerConfig.because(reason))
    }

    pub async fn read_env_file(&self, content: &[u8]) -> Result<Vec<(String, String)>, Error> {
        call!(self.start_bare().await?, servers.call_read_env_file(content))?.map_err(Error::usage)
    }

    pub async fn mask_arguments(&self, arguments: &str, secrets: &[(String, String)]) -> Result<String, Error> {
        call!(self.start_bare().await?, elicitation.call_mask_arguments(arguments, secrets))
    }

    pub async fn with_defaults(&self, params: &str, answer: &str) -> Result<String, Error> {
        call!(self.start_bare().await?, elicitation.call_with_defaults(params, answer))
    }

    pub async fn form_fields(&self, params: &str) -> Result<Vec<FormField>, Error> {
        call!(self.start_bare().await?, elicitation.call_form_fields(params))
    }

    pub async fn read_field(
        &self,
        params: &str,
        name: &str,
        typed: &str,
    ) -> Result<Result<Option<String>, String>, Error> {
        call!(self.start_bare().await?, elicitation.call_read_field(params, name, typed))
    }

    pub async fn check_load(&self, target: &Target, server: &str) -> Result<Load, Error> {
        let mut instance = self.start(Access::Probe, Duration::ZERO, CallScope::of(target)).await?;
        call!(instance, servers.call_check_load(server))
    }

    pub async fn read_document(
        &self,
        document: &[u8],
        fixed_headers: &[String],
        fixed_query: &[String],
    ) -> Result<Service, Error> {
        let service = call!(self.start_bare().await?, rest.call_read_document(document, fixed_headers, fixed_query))?;
        service.map_err(|reason| Code::InvalidServerConfig.because(reason))
    }

    pub async fn next_page(&self, page: &str) -> Result<Option<String>, Error> {
        call!(self.start_bare().await?, translate.call_next_page(page))
    }

    pub async fn publish(&self, about: &About, lists: &[Pages], approved: Option<&[String]>) -> Result<Listing, Error> {
        call!(self.start_bare().await?, translate.call_publish(about, lists, approved))
    }

    pub async fn changes(&self, approved: &[String], seen: &str) -> Result<Vec<Change>, Error> {
        call!(self.start_bare().await?, translate.call_changes(approved, seen))
    }

    pub async fn render_lists(&self, lists: &[Pages], form: Form) -> Result<Reply, Error> {
        call!(self.start_bare().await?, translate.call_render_lists(lists, form))
    }

    pub async fn root_document(&self, info: &RootInfo) -> Result<Vec<u8>, Error> {
        call!(self.start_bare().await?, replies.call_root_document(info))
    }

    pub async fn present_spec(
        &self,
        spec: &[u8],
        state: Option<ServerState>,
        address: Option<&SpecAddress>,
        access: Option<&rules::Access>,
    ) -> Result<Vec<u8>, Error> {
        let access = access.map(serde_json::to_string).transpose().map_err(Error::internal)?;
        call!(self.start_bare().await?, replies.call_present_spec(spec, state, address, access.as_deref()))
    }

    pub async fn explain(&self, error: &CallError, page: Option<&str>) -> Result<Vec<u8>, Error> {
        call!(self.start_bare().await?, replies.call_explain(error, page))
    }

    pub async fn describe(&self, error: &CallError, page: Option<&str>) -> Result<String, Error> {
        call!(self.start_bare().await?, replies.call_describe(error, page))
    }

    pub async fn mirrored(&self, route: &Route, arguments: &str) -> Result<Vec<(String, String)>, Error> {
        call!(self.start_bare().await?, translate.call_mirrored(route, arguments))
    }

    pub async fn merge_tools(&self, pages: &[String], changed: &[String]) -> Result<String, Error> {
        call!(self.start_bare().await?, listed_tools.call_merge_tools(pages, changed))
    }

    pub async fn filter_tools(&self, listed: &str, access: &rules::Access) -> Result<String, Error> {
        let access = serde_json::to_string(access).map_err(Error::internal)?;
        call!(self.start_bare().await?, listed_tools.call_filter_tools(listed, &access))
    }

    pub async fn tools_in(&self, spec: &[u8]) -> Result<Option<Vec<KnownTool>>, Error> {
        call!(self.start_bare().await?, listed_tools.call_tools_in(spec))
    }

    pub async fn listed_tools(
        &self,
        scope: CallScope<'_>,
        globs: &[String],
        wait: Duration,
    ) -> Result<Vec<ListedTool>, Error> {
        let mut instance = self.start(Access::Probe, wait, scope).await?;
        let tools = call!(instance, listed_tools.call_listed_tools(globs, wait.as_secs_f64()))?;
        tools.map_err(|error| serde_json::from_str(&error).unwrap_or_else(Error::internal))
    }

    pub async fn name_tools(&self, listed: &[(String, Vec<u8>)]) -> Result<Vec<ListedTool>, Error> {
        call!(self.start_bare().await?, listed_tools.call_name_tools(listed))
    }

    pub async fn merge_specs(&self, title: &str, path: &str, specs: &[(String, Vec<u8>)]) -> Result<String, Error> {
        call!(self.start_bare().await?, listed_tools.call_merge_specs(title, path, specs))
    }

    pub async fn name_servers(
        &self,
        scope: CallScope<'_>,
        saved: &[(String, Vec<u8>)],
        max_chars: u32,
        max_tools: u32,
    ) -> Result<String, Error> {
        call!(
            self.start(Access::Probe, Duration::ZERO, scope).await?,
            listed_tools.call_name_servers(saved, max_chars, max_tools)
        )
    }

    pub async fn choose_offer(&self, scope: CallScope<'_>, name: &str, wants_remote: bool) -> Result<Offer, Error> {
        let grant = grant(Access::Registry, None, Duration::ZERO, scope.options.privilege);
        let offer = call!(self.start_with(&grant, scope).await?, offers.call_choose(name, wants_remote))?;
        offer.map_err(|error| serde_json::from_str(&error).unwrap_or_else(Error::internal))
    }

    pub async fn complete_offer(
        &self,
        offer: &Offer,
        server: &str,
        answers: &[(String, String)],
    ) -> Result<OfferEntry, Error> {
        call!(self.start_bare().await?, offers.call_complete(offer, server, answers))
    }

    pub async fn check_config(&self, scope: CallScope<'_>) -> Result<Check, Error> {
        call!(self.start(Access::Probe, Duration::ZERO, scope).await?, doctor.call_check_config())
    }

    pub async fn check_gateway(&self, scope: CallScope<'_>, runs_mcpo: bool) -> Result<GatewayChecks, Error> {
        call!(self.start(Access::Probe, Duration::ZERO, scope).await?, doctor.call_check_gateway(runs_mcpo))
    }

    pub async fn check_key(&self, probe_result: Option<&str>, has_key: bool) -> Result<Check, Error> {
        call!(self.start_bare().await?, doctor.call_check_key(probe_result, has_key))
    }

    pub async fn check_server(&self, scope: CallScope<'_>, name: &str) -> Result<Check, Error> {
        call!(self.start(Access::Probe, Duration::ZERO, scope).await?, doctor.call_check_server(name))
    }

    pub async fn file_content(&self, body: &str) -> Result<FileContent, Error> {
        call!(self.start_bare().await?, output.call_content_of(body))
    }

    pub async fn switch(&self, grant: &Grant, scope: CallScope<'_>, server: &str, on: bool) -> Result<Outcome, Error> {
        call!(self.start_with(grant, scope).await?, edits.call_switch(server, on)).map(Outcome::parse)
    }

    pub async fn present(&self, grant: &Grant, scope: CallScope<'_>, end: &ScriptEnd) -> Result<Finished, Error> {
        let mut instance = self.start_with(grant, scope).await?;
        let result = call!(instance, scripts.call_present(end))?;
        let finished = self.collect(result, instance);
        self.share(&finished, scope.target).await;
        Ok(finished)
    }

    pub async fn connect(&self, content: &[u8], edit: &ClientEdit) -> Result<Vec<u8>, Error> {
        let edited = call!(self.start_bare().await?, edits.call_connect(content, edit))?;
        edited.map_err(|reason| Code::InvalidJson.because(reason))
    }

    pub async fn disconnect(
        &self,
        content: &[u8],
        client: &str,
        steps: &[ConnectStep],
        reverted: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let edited = call!(self.start_bare().await?, edits.call_disconnect(content, client, steps, reverted))?;
        edited.map_err(|reason| Code::InvalidJson.because(reason))
    }

    pub async fn own_entries(&self, content: &[u8], client: &str) -> Result<Vec<OwnEntry>, Error> {
        let found = call!(self.start_bare().await?, edits.call_own_entries(content, client))?;
        found.map_err(|reason| Code::InvalidJson.because(reason))
    }

    pub async fn differ_at(
        &self,
        first: &[u8],
        second: &[u8],
        client: &str,
        sources: &[Vec<String>],
    ) -> Result<Vec<bool>, Error> {
        let differences = call!(self.start_bare().await?, edits.call_differ_at(first, second, client, sources))?;
        differences.map_err(|reason| Code::InvalidJson.because(reason))
    }

    pub async fn edit_allowed(&self, content: &[u8], added: &[String], removed: &[String]) -> Result<Vec<u8>, Error> {
        let edited = call!(self.start_bare().await?, edits.call_edit_allowed(content, added, removed))?;
        edited.map_err(|reason| Code::InvalidJson.because(reason))
    }

    pub async fn projects_in(&self, text: &str) -> Result<Vec<String>, Error> {
        call!(self.start_bare().await?, edits.call_projects_in(text))
    }

    pub async fn amend(&self, grant: &Grant, scope: CallScope<'_>, amendment: &Amendment) -> Result<Outcome, Error> {
        call!(self.start_with(grant, scope).await?, edits.call_amend(amendment)).map(Outcome::parse)
    }

    pub async fn identify(&self, target: &Target) -> Result<Identity, Error> {
        let mut instance = self.start(Access::Probe, Duration::ZERO, CallScope::of(target)).await?;
        call!(instance, edits.call_identify())
    }

    pub async fn await_turn(&self, scope: CallScope<'_>, wait: Duration) -> Result<Vec<String>, Error> {
        let mut instance = self.start(Access::Probe, wait, scope).await?;
        call!(instance, edits.call_await_turn(wait.as_secs_f64()))
    }

    pub async fn take_survey(&self, scope: CallScope<'_>, report: &Outcome) -> Result<Survey, Error> {
        let mut instance = self.start(Access::Probe, Duration::ZERO, scope).await?;
        call!(instance, edits.call_take_survey(report.as_json()))
    }

    pub async fn follow(
        &self,
        scope: CallScope<'_>,
        report: &Outcome,
        before: &Survey,
        commit: &Commit,
        wait: Duration,
    ) -> Result<Followed, Error> {
        let mut instance = self.start(Access::Probe, wait, scope).await?;
        call!(instance, edits.call_follow(report.as_json(), before, commit, wait.as_secs_f64()))
    }
}
