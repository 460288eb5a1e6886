//! A misbehaving guest gets nothing beyond its grant.

use std::{
    fs,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use http::header::AUTHORIZATION;
use mcpo_tools_http::server as http_server;
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::ConfigCopy;
use wasmtime::{
    Store,
    component::{Component, Instance, InstancePre, Linker, Val},
};

use super::{
    compiled::{PageAligned, Wasm},
    component::config_folder,
    guest::{Capabilities, Limiter},
    kept::Kept,
    outbound::Network,
    pool::InstancePool,
    quota::Quota,
};
use crate::{
    grant::{Files, Grant},
    target::Target,
};

fn rogue() -> &'static [u8] {
    static WASM: OnceLock<Vec<u8>> = OnceLock::new();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/rogue/rogue.wasm");
    WASM.get_or_init(|| fs::read(path).unwrap())
}

fn sandbox() -> InstancePool {
    let bytes = rogue();
    let wasm = Wasm { bytes, fingerprint: "rogue", precompiled: &PageAligned([]), is_loaded_in_place: false.into() };
    InstancePool::new(&wasm, None, true).unwrap()
}

fn grant() -> Capabilities {
    Capabilities::nothing(Duration::from_secs(60))
}

async fn obey(sandbox: &InstancePool, orders: &[&str], capabilities: Capabilities) -> Result<Vec<String>, Error> {
    let answers = sandbox.start(capabilities).await?.call("obey", &[Val::String(orders.join("\n"))]).await?;
    Ok(answers.lines().map(Into::into).collect())
}

/// A server that answers 200 and records `METHOD PATH AUTHORIZATION`.
async fn recorder() -> (String, Arc<Mutex<Vec<String>>>) {
    let (listener, address) = http_server::listen("127.0.0.1", 0).await.unwrap();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let router = axum::Router::new().fallback(move |request: axum::extract::Request| {
        let key = request.headers().get(AUTHORIZATION).map(|key| key.to_str().unwrap()).unwrap_or_default();
        record.lock().unwrap().push(format!("{} {} {key}", request.method(), request.uri()));
        async { "null" }
    });
    tokio::spawn(http_server::serve(listener, router));
    (address.to_string(), seen)
}

#[tokio::test]
async fn requests_are_pinned_to_the_base_url_and_one_post() {
    let (gateway, seen) = recorder().await;
    let (other, seen_by_other) = recorder().await;
    let target =
        Target { base_url: Some(format!("http://{gateway}/api/")), key: Some("k".into()), ..Target::default() };
    let call = Grant { get: Some(Duration::from_secs(5)), post: Some("git/log all".into()), ..Grant::default() };
    let network = Network::new(&target, &call);
    let refused = [
        format!("GET {other} /api/git/openapi.json"),
        format!("GET {gateway} /admin"),
        format!("GET {gateway} /apiary/x"),
        format!("GET {gateway} /api/../admin"),
        format!("GET {gateway} /api/%2e%2E/admin"),
        format!("GET {gateway} /api/..%2fadmin"),
        format!("GET {gateway} /api/..%5cadmin"),
        format!("DELETE {gateway} /api/git/log%20all"),
        format!("POST {gateway} /api/git/reset"),
    ];
    let get = format!("GET {gateway} /api/git/docs");
    let post = format!("POST {gateway} /api/git/log%20all");
    let orders: Vec<_> = refused.iter().chain([&get, &post, &post]).map(String::as_str).collect();

    let answers = obey(&sandbox(), &orders, Capabilities { network, ..grant() }).await.unwrap();
    let denied = "ErrorCode::HttpRequestDenied";
    assert_eq!(answers, [&[denied; 9][..], &["200", "200", denied]].concat());
    assert_eq!(*seen.lock().unwrap(), ["GET /api/git/docs Bearer k", "POST /api/git/log%20all Bearer k"]);
    assert!(seen_by_other.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_guest_with_no_grant_has_no_network_files_or_environment() {
    let (gateway, _) = recorder().await;
    let answers = obey(&sandbox(), &[&format!("GET {gateway} /"), "read .", "environment"], grant()).await.unwrap();
    assert_eq!(answers, ["ErrorCode::HttpRequestDenied", "refused", "[]"]);
}

#[tokio::test]
async fn only_the_config_is_visible_and_only_a_privileged_copy_is_writable() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("config.json");
    let neighbour = folder.path().join(".env");
    fs::write(&config, "{}").unwrap();
    fs::write(&neighbour, "SECRET=1").unwrap();
    let sandbox = sandbox();
    let copy = ConfigCopy::new(&config, ConfigCopy::read(&config), &folder.path().join("cache")).unwrap();
    let granted = |files| Capabilities { folders: config_folder(&copy, files).into_iter().collect(), ..grant() };

    let absolute = format!("read {}", neighbour.display());
    let climbing = format!("read ../..{}", neighbour.display());
    let orders = ["read config.json", "read .env", &absolute, &climbing, "write config.json", "write new"];
    let answers = obey(&sandbox, &orders, granted(Files::Read)).await.unwrap();
    assert_eq!(answers, ["opened", "refused", "refused", "refused", "refused", "refused"]);

    let error = obey(&sandbox, &["write config.json", "trap"], granted(Files::Write)).await.unwrap_err();
    assert_eq!(error.code, Code::InternalError);
    assert_eq!(copy.changed().unwrap(), Some(Vec::new()));
    assert_eq!(fs::read_to_string(&config).unwrap(), "{}");
}

#[tokio::test]
async fn an_endless_loop_is_stopped_and_holds_up_no_other_call() {
    let sandbox = sandbox();
    let mut spinning = std::pin::pin!(obey(&sandbox, &["spin"], Capabilities::nothing(Duration::from_secs(3))));
    tokio::select! {
        biased;
        _ = &mut spinning => panic!("the loop kept the thread"),
        answers = obey(&sandbox, &["environment"], grant()) => assert_eq!(answers.unwrap(), ["[]"]),
    }
    assert_eq!(spinning.await.unwrap_err().details["timed_out"], true);
}

#[tokio::test]
async fn runaway_memory_is_too_large_and_the_next_call_works() {
    let sandbox = sandbox();
    assert_eq!(obey(&sandbox, &["hoard"], grant()).await.unwrap_err().code, Code::TooLarge);
    assert_eq!(obey(&sandbox, &["environment"], grant()).await.unwrap(), ["[]"]);
}

#[tokio::test]
async fn a_call_past_the_bound_on_instances_is_too_large() {
    let sandbox = sandbox();
    let take = |_| sandbox.permits.acquire(Quota::Calls, Duration::MAX);
    let _all = futures::future::try_join_all((0..Quota::Calls.limit()).map(take)).await.unwrap();
    assert_eq!(obey(&sandbox, &["environment"], grant()).await.unwrap_err().code, Code::TooLarge);
}

#[tokio::test]
async fn an_instance_that_was_made_ahead_has_nothing_of_the_last_call_and_the_bounds_of_its_own() {
    let sandbox = Arc::new(sandbox());
    let with = |value: &str| Capabilities { environment: vec![("WHOSE", value.into())], ..grant() };
    let after_a_call = async || {
        let mut used = sandbox.start(with("first")).await.unwrap();
        used.call("obey", &[Val::String("note stolen".into())]).await.unwrap();
        sandbox.replace_later(used).await.unwrap();
    };
    after_a_call().await;
    let answers = obey(&sandbox, &["note other", "environment"], with("second")).await.unwrap();
    assert_eq!(answers, ["", r#"[("WHOSE", "second")]"#]);
    after_a_call().await;
    assert_eq!(obey(&sandbox, &["hoard"], grant()).await.unwrap_err().code, Code::TooLarge);
    after_a_call().await;
    let stopped = obey(&sandbox, &["spin"], Capabilities::nothing(Duration::from_millis(100))).await;
    assert_eq!(stopped.unwrap_err().details["timed_out"], true);
}

/// The rogue in the place of the gateway's own component, which has no import to call.
struct Pure {
    sandbox: InstancePool,
    component: InstancePre<Limiter>,
    kept: Kept<Instance>,
}

impl Pure {
    fn new() -> Self {
        let sandbox = sandbox();
        let component = Component::new(sandbox.engine(), rogue()).unwrap();
        let mut linker = Linker::new(sandbox.engine());
        linker.define_unknown_imports_as_traps(&component).unwrap();
        Self { component: linker.instantiate_pre(&component).unwrap(), sandbox, kept: Kept::new() }
    }

    /// The order `note` answers with what the same instance was last told to note.
    async fn obey(&self, affinity: Option<&str>, orders: &str) -> Result<String, Error> {
        let time = Duration::from_millis(if orders.ends_with("spin") { 100 } else { 60_000 });
        let instantiate = async |store: &mut Store<Limiter>| self.component.instantiate_async(store).await;
        let obey = async |instance: &Instance, store: &mut Store<Limiter>| {
            let obey = instance.get_typed_func::<(&str,), (String,)>(&mut *store, "obey")?;
            Ok(obey.call_async(store, (orders,)).await?.0)
        };
        self.kept.compute(&self.sandbox, affinity, time, instantiate, obey).await
    }
}

#[tokio::test]
async fn a_kept_instance_carries_nothing_to_another_server_or_caller() {
    let pure = Pure::new();
    pure.obey(Some("server 1, the owner"), "note stolen").await.unwrap();
    for other in [Some("server 2, the owner"), Some("server 1, a person"), None, None] {
        assert_eq!(pure.obey(other, "note other").await.unwrap(), "");
    }
    assert_eq!(pure.obey(Some("server 1, the owner"), "note again").await.unwrap(), "stolen");
}

#[tokio::test]
async fn an_instance_is_dropped_after_a_trap_a_time_out_growth_a_cancellation_or_many_calls() {
    let pure = Pure::new();
    let next = async || pure.obey(Some("a"), "note next").await.unwrap();
    for order in ["trap", "spin", "grow", "environment"] {
        let _ = pure.obey(Some("a"), &format!("note {order}\n{order}")).await;
        assert_eq!(next().await, "", "{order}");
    }
    let cancelled =
        tokio::time::timeout(Duration::from_millis(50), pure.obey(Some("a"), "note left\nspin\nnote never"));
    assert!(cancelled.await.is_err());
    assert_eq!(next().await, "");
    let mut fresh_ones = 0;
    for _ in 0..1000 {
        fresh_ones += usize::from(next().await.is_empty());
    }
    assert!(fresh_ones >= 1);
}
