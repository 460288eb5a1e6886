//! The second sandbox, in which a model's JavaScript runs. It can only ask, and the caller answers.

use std::{
    collections::VecDeque,
    path::Path,
    time::{Duration, SystemTime},
};

use mcpo_tools_shared::{Code, Error};
use tokio::sync::OwnedSemaphorePermit;
use wasmtime::{
    Engine, ResourceLimiter, Store, Trap,
    component::{HasSelf, Linker},
};

use super::{
    compiled::{self, Wasm, embed},
    pool::{InstancePool, yield_at_each_tick},
    quota::Quota,
    ticker::Ticking,
};

pub use self::bindings::{Failure, Step};

mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit/script",
        world: "script",
        imports: { default: trappable },
        exports: { default: async },
    });
}

static WASM: Wasm = embed!("script");
const MAX_MEMORY_BYTES: usize = 256 << 20;
/// Of tool calls, and again of reads of stored results.
const MAX_REQUESTS: u32 = 1000;
const MAX_LOG_CHARS: usize = 4000;

/// The engine, compiled.
pub struct Interpreter(bindings::ScriptPre<ScriptState>);

impl Interpreter {
    pub fn load(engine: &Engine, cache: &Path, runs_long: bool) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(engine);
        bindings::Script::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        let component = compiled::load(engine, &WASM, Some(cache), runs_long)?;
        Ok(Self(bindings::ScriptPre::new(linker.instantiate_pre(&component)?)?))
    }

    pub(super) async fn start(&self, pool: &InstancePool, wait: Duration) -> Result<Script, Error> {
        let permit = pool.permits.acquire(Quota::Scripts, wait).await?;
        let mut store = Store::new(self.0.engine(), ScriptState::default());
        store.limiter(|state| state);
        store.set_hostcall_fuel(MAX_MEMORY_BYTES);
        yield_at_each_tick(&mut store);
        let exports = self.0.instantiate_async(&mut store).await.map_err(Error::internal)?;
        Ok(Script { store, exports, _ticking: pool.ticker.start(), _permit: permit })
    }
}

/// One script's instance. It has no deadline of its own: dropping a step's future ends it.
pub struct Script {
    store: Store<ScriptState>,
    exports: bindings::Script,
    _ticking: Ticking,
    _permit: OwnedSemaphorePermit,
}

impl Script {
    pub async fn start(&mut self, source: &str) -> Result<Step, Error> {
        self.exports.call_start(&mut self.store, source).await.or_else(trapped)
    }

    pub async fn answer(&mut self, ticket: u32, outcome: &str) -> Result<Step, Error> {
        self.exports.call_answer(&mut self.store, ticket, outcome).await.or_else(trapped)
    }

    /// The oldest request that has not been taken, with its ticket.
    pub fn take_request(&mut self) -> Option<(u32, Request)> {
        let state = self.store.data_mut();
        let (ticket, request) = state.requests.pop_front()?;
        state.queued_bytes -= request.bytes();
        Some((ticket, request))
    }

    pub async fn fire_timer(&mut self) -> Result<Step, Error> {
        self.exports.call_fire_timer(&mut self.store).await.or_else(trapped)
    }

    pub fn logs(&self) -> &[String] {
        &self.store.data().logs
    }
}

fn trapped(error: wasmtime::Error) -> Result<Step, Error> {
    if let Some(limit) = error.downcast_ref::<Limit>() {
        return Err(Code::TooLarge.because(limit));
    }
    let message = match error.downcast_ref::<Trap>() {
        // The engine's C stack lies at the start of its memory, so overflowing that is out of bounds.
        Some(Trap::StackOverflow | Trap::MemoryOutOfBounds) => "the recursion is too deep for the stack".into(),
        _ => format!("the JavaScript engine failed: {}", error.root_cause()),
    };
    Ok(Step::Failed(Failure { message, line: None }))
}

/// Passing one ends the script, which cannot catch it.
#[derive(Debug, thiserror::Error)]
enum Limit {
    #[error("the script needs over {} MiB of memory", MAX_MEMORY_BYTES >> 20)]
    Memory,
    #[error("the script makes over {MAX_REQUESTS} calls")]
    Requests,
}

pub enum Request {
    Call { server: String, tool: String, arguments: String, raw: bool },
    Read { id: String },
}

impl Request {
    fn bytes(&self) -> usize {
        match self {
            Self::Call { server, tool, arguments, .. } => server.len() + tool.len() + arguments.len(),
            Self::Read { id } => id.len(),
        }
    }
}

/// Where a script leaves its requests and its log.
#[derive(Default)]
struct ScriptState {
    requests: VecDeque<(u32, Request)>,
    queued_bytes: usize,
    calls: u32,
    reads: u32,
    logs: Vec<String>,
    logged_chars: usize,
}

impl ScriptState {
    fn accept(&mut self, request: Request) -> wasmtime::Result<u32> {
        self.queued_bytes += request.bytes();
        wasmtime::ensure!(self.queued_bytes <= MAX_MEMORY_BYTES, Limit::Memory);
        wasmtime::ensure!(self.calls.max(self.reads) <= MAX_REQUESTS, Limit::Requests);
        let ticket = self.calls + self.reads;
        self.requests.push_back((ticket, request));
        Ok(ticket)
    }
}

impl bindings::ScriptImports for ScriptState {
    fn call_tool(&mut self, server: String, tool: String, arguments: String, raw: bool) -> wasmtime::Result<u32> {
        self.calls += 1;
        self.accept(Request::Call { server, tool, arguments, raw })
    }

    fn read_result(&mut self, id: String) -> wasmtime::Result<u32> {
        self.reads += 1;
        self.accept(Request::Read { id })
    }

    fn log(&mut self, line: String) -> wasmtime::Result<()> {
        let Some(room) = MAX_LOG_CHARS.checked_sub(self.logged_chars) else { return Ok(()) };
        let kept: String = line.chars().take(room).collect();
        // In JSON, a line also costs two quotes and a comma.
        self.logged_chars += kept.chars().count() + 3;
        self.logs.push(kept);
        if self.logged_chars > MAX_LOG_CHARS {
            self.logs.push(format!("… (the log ends at {MAX_LOG_CHARS} characters)"));
        }
        Ok(())
    }

    fn now(&mut self) -> wasmtime::Result<f64> {
        Ok(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as f64)
    }
}

impl ResourceLimiter for ScriptState {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        wasmtime::ensure!(desired <= MAX_MEMORY_BYTES, Limit::Memory);
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(maximum.is_some_and(|maximum| desired <= maximum))
    }
}
