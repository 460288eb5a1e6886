//! The functions of the seam, each run in an instance of its own.

use std::time::Duration;

use super::{
    component::{Component, Ran, Scene},
    instances::Instance,
};
use crate::{
    error::Fault,
    grant::Grant,
    seam::{
        About, Change, Commit, Connection, Engine, Finished, Followed, Form, Identity, Launch, Listing, Load, Pages,
        Pins, Rendered, Reply, Route, Rpc, Setup, Survey,
    },
    target::Target,
    tool::{Access, Outcome},
};

/// Calls `interface.function(arguments)` of the seam in an instance, within its bounds.
macro_rules! call {
    ($instance:expr, $interface:ident.$function:ident($($argument:expr),*)) => {{
        let instance: &mut Instance = &mut $instance;
        let seam = instance.seam()?;
        instance.bounds.enforce(seam.$interface().$function(&mut instance.store, $($argument),*)).await
    }};
}

/// `wit/seam/seam.wit` says what each of these does.
impl Component {
    pub async fn prepare(
        &self,
        name: &str,
        entry: &str,
        environment: &[(String, String)],
        env_file: &[u8],
        engine: Engine,
    ) -> Result<Setup, Fault> {
        let setup = call!(
            self.start_bare().await?,
            mcpo_seam_servers.call_prepare(name, entry, environment, env_file, engine)
        )?;
        setup.map_err(|reason| Fault::new("invalid_server_config", reason))
    }

    pub async fn plan(&self, config: &[u8], environment: &[(String, String)]) -> Result<Vec<Launch>, Fault> {
        let plan = call!(self.start_bare().await?, mcpo_seam_servers.call_plan(config, environment))?;
        plan.map_err(|reason| Fault::new("config_invalid_json", reason))
    }

    pub async fn check_load(&self, target: &Target, server: &str) -> Result<Load, Fault> {
        let mut instance = self.start(Access::Probe, Duration::ZERO, Scene::of(target)).await?;
        call!(instance, mcpo_seam_servers.call_check_load(server))
    }

    pub async fn next_page(&self, page: &str) -> Result<Option<String>, Fault> {
        call!(self.start_bare().await?, mcpo_seam_bridge.call_next_page(page))
    }

    pub async fn publish(&self, about: &About, lists: &[Pages], pins: Option<&Pins>) -> Result<Listing, Fault> {
        call!(self.start_bare().await?, mcpo_seam_bridge.call_publish(about, lists, pins))
    }

    pub async fn changes(&self, approved: &str, seen: &str) -> Result<Vec<Change>, Fault> {
        call!(self.start_bare().await?, mcpo_seam_bridge.call_changes(approved, seen))
    }

    pub async fn fit(&self, route: &Route, body: &[u8]) -> Result<Result<Rpc, Reply>, Fault> {
        call!(self.start_bare().await?, mcpo_seam_bridge.call_fit(route, body))
    }

    pub async fn render(&self, method: &str, answer: Result<&str, &str>, form: Form) -> Result<Rendered, Fault> {
        call!(self.start_bare().await?, mcpo_seam_bridge.call_render(method, answer, form))
    }

    pub async fn render_lists(&self, lists: &[Pages], form: Form) -> Result<Reply, Fault> {
        call!(self.start_bare().await?, mcpo_seam_bridge.call_render_lists(lists, form))
    }

    pub async fn switch(&self, grant: &Grant, scene: Scene<'_>, server: &str, on: bool) -> Result<Outcome, Fault> {
        call!(self.start_with(grant, scene).await?, mcpo_seam_edits.call_switch(server, on)).map(Outcome::parse)
    }

    pub async fn present(&self, grant: &Grant, scene: Scene<'_>, finished: &Finished) -> Result<Ran, Fault> {
        let mut instance = self.start_with(grant, scene).await?;
        let result = call!(instance, mcpo_seam_scripts.call_present(finished))?;
        Ok(Ran::collect(result, instance))
    }

    pub async fn connect(&self, content: &[u8], connection: &Connection) -> Result<Vec<u8>, Fault> {
        let edited = call!(self.start_bare().await?, mcpo_seam_edits.call_connect(content, connection))?;
        edited.map_err(|reason| Fault::new("invalid_json", reason))
    }

    pub async fn identify(&self, target: &Target) -> Result<Identity, Fault> {
        let mut instance = self.start(Access::Probe, Duration::ZERO, Scene::of(target)).await?;
        call!(instance, mcpo_seam_edits.call_identify())
    }

    pub async fn await_turn(&self, scene: Scene<'_>, wait: Duration) -> Result<Vec<String>, Fault> {
        let mut instance = self.start(Access::Probe, wait, scene).await?;
        call!(instance, mcpo_seam_edits.call_await_turn(wait.as_secs_f64()))
    }

    pub async fn take_survey(&self, scene: Scene<'_>, report: &Outcome) -> Result<Survey, Fault> {
        let mut instance = self.start(Access::Probe, Duration::ZERO, scene).await?;
        call!(instance, mcpo_seam_edits.call_take_survey(report.as_json()))
    }

    pub async fn follow(
        &self,
        scene: Scene<'_>,
        report: &Outcome,
        before: &Survey,
        commit: &Commit,
        wait: Duration,
    ) -> Result<Followed, Fault> {
        let mut instance = self.start(Access::Probe, wait, scene).await?;
        call!(instance, mcpo_seam_edits.call_follow(report.as_json(), before, commit, wait.as_secs_f64()))
    }
}
