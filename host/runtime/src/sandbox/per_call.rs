//! The functions that the gateway runs for each call, each in an instance that can only compute.

use std::path::Path;

use mcpo_tools_shared::Error;
use wasmtime::{Engine, Store, component::Linker};

use super::{
    compiled::{self, Wasm, embed},
    component::{Component, bare_time},
    guest::Limiter,
};
use crate::internal::{Form, HttpRequest, PerCall, PerCallExports, PerCallPre, Rendered, Reply, Route, Rpc};

static WASM: Wasm = embed!("per_call");

fn load(engine: &Engine, cache: &Path, runs_long: bool) -> wasmtime::Result<PerCallPre<Limiter>> {
    let component = compiled::load(engine, &WASM, Some(cache), runs_long)?;
    PerCallPre::new(Linker::new(engine).instantiate_pre(&component)?)
}

/// `wit/internal/per-call.wit` says what each of these does. Calls with the same `affinity` may share an instance, so
/// that has to name one caller, project and connection to a server.
impl Component {
    pub async fn fit(
        &self,
        affinity: &str,
        route: &Route,
        body: &[u8],
        refuses_unknown: bool,
    ) -> Result<Result<Rpc, Reply>, Error> {
        self.compute(Some(affinity), async |call, store| call.call_fit(store, route, body, refuses_unknown).await).await
    }

    pub async fn check_arguments(&self, spec: &[u8], tool: &str, body: &[u8]) -> Result<Result<(), Reply>, Error> {
        self.compute(None, async |call, store| call.call_check_arguments(store, spec, tool, body).await).await
    }

    pub async fn render(
        &self,
        affinity: Option<&str>,
        method: &str,
        answer: Result<&str, &str>,
        form: Form,
    ) -> Result<Rendered, Error> {
        self.compute(affinity, async |call, store| call.call_render(store, method, answer, form).await).await
    }

    pub async fn make_request(&self, operation: &str, params: &str) -> Result<Result<HttpRequest, String>, Error> {
        self.compute(None, async |call, store| call.call_make_request(store, operation, params).await).await
    }

    pub async fn read_response(&self, status: u16, headers: &[(String, String)], body: &[u8]) -> Result<String, Error> {
        self.compute(None, async |call, store| call.call_read_response(store, status, headers, body).await).await
    }

    /// A gateway does this as it starts, since compiling would count against its first call's time.
    pub async fn load_per_call(&self) -> Result<&PerCallPre<Limiter>, Error> {
        self.load_once(&self.per_call, "the gateway's component", load).await
    }

    async fn compute<T>(
        &self,
        affinity: Option<&str>,
        function: impl AsyncFnOnce(&PerCallExports, &mut Store<Limiter>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let component = self.load_per_call().await?;
        let instantiate = async |store: &mut Store<Limiter>| component.instantiate_async(store).await;
        let call =
            async |instance: &PerCall, store: &mut Store<Limiter>| function(instance.mcpo_internal_call(), store).await;
        self.kept_per_call.compute(&self.pool, affinity, bare_time(), instantiate, call).await
    }
}
