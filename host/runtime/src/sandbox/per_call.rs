//! The functions that the gateway runs for each call, each in a fresh instance that can only compute.

use std::path::Path;

use mcpo_tools_shared::Error;
use wasmtime::{Engine, Store, component::Linker};

use super::{
    compiled::{self, Wasm, embed},
    component::{Component, bare},
    guest::{Capabilities, Limiter},
    quota::QUEUE_TIME,
};
use crate::internal::{Form, HttpRequest, PerCallExports, PerCallPre, Rendered, Reply, Route, Rpc};

static WASM: Wasm = embed!("per_call");

fn load(engine: &Engine, cache: &Path, runs_long: bool) -> wasmtime::Result<PerCallPre<Limiter>> {
    let component = compiled::load(engine, &WASM, Some(cache), runs_long)?;
    PerCallPre::new(Linker::new(engine).instantiate_pre(&component)?)
}

/// `wit/internal/per-call.wit` says what each of these does.
impl Component {
    pub async fn fit(&self, route: &Route, body: &[u8], refuses_unknown: bool) -> Result<Result<Rpc, Reply>, Error> {
        self.compute(async |call, store| call.call_fit(store, route, body, refuses_unknown).await).await
    }

    pub async fn check_arguments(&self, spec: &[u8], tool: &str, body: &[u8]) -> Result<Result<(), Reply>, Error> {
        self.compute(async |call, store| call.call_check_arguments(store, spec, tool, body).await).await
    }

    pub async fn render(&self, method: &str, answer: Result<&str, &str>, form: Form) -> Result<Rendered, Error> {
        self.compute(async |call, store| call.call_render(store, method, answer, form).await).await
    }

    pub async fn make_request(&self, operation: &str, params: &str) -> Result<Result<HttpRequest, String>, Error> {
        self.compute(async |call, store| call.call_make_request(store, operation, params).await).await
    }

    pub async fn read_response(&self, status: u16, headers: &[(String, String)], body: &[u8]) -> Result<String, Error> {
        self.compute(async |call, store| call.call_read_response(store, status, headers, body).await).await
    }

    /// A gateway does this as it starts, since compiling would count against its first call's time.
    pub async fn load_per_call(&self) -> Result<&PerCallPre<Limiter>, Error> {
        self.load_once(&self.per_call, "the gateway's component", load).await
    }

    async fn compute<T>(
        &self,
        function: impl AsyncFnOnce(PerCallExports, Store<Limiter>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let component = self.load_per_call().await?;
        let Capabilities { quota, time, clock, .. } = bare();
        let _permit = self.pool.permits.acquire(quota, QUEUE_TIME).await?;
        let (mut store, bounds) = self.pool.bounded_store(Limiter::default(), |limiter| limiter, time, clock);
        let work = async {
            let instance = component.instantiate_async(&mut store).await?;
            function(instance.mcpo_internal_call().clone(), store).await
        };
        bounds.enforce(work).await
    }
}
