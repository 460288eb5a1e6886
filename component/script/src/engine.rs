//! Drives QuickJS. What a script sees is defined in `prelude.js`.

use rquickjs::{Context, Ctx, Function, Object, Persistent, Runtime, Value, context::EvalOptions};

use crate::{
    bindings::{self, Failure, Step},
    text,
};

/// A little under the linker's 1 MiB, so that deep recursion is an error with a line, and no trap.
const MAX_STACK_BYTES: usize = 900 << 10;

thread_local! {
    /// An instance runs one script, so the engine lasts as long as it does.
    static ENGINE: Engine = Engine::new().expect("a new instance has the memory for an engine");
}

struct Engine {
    context: Context,
    /// What `prelude.js` returns.
    driver: Persistent<Object<'static>>,
}

impl Engine {
    fn new() -> rquickjs::Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_max_stack_size(MAX_STACK_BYTES);
        let context = Context::full(&runtime)?;
        let driver = context.with(|js| -> rquickjs::Result<_> {
            let host = Object::new(js.clone())?;
            host.set("callTool", Function::new(js.clone(), call_tool)?)?;
            host.set("readResult", Function::new(js.clone(), |id: String| bindings::read_result(&id))?)?;
            host.set("log", Function::new(js.clone(), |line: String| bindings::log(&line))?)?;
            let prelude: Function = evaluate(&js, "prelude", include_str!("prelude.js").into())?.get()?;
            Ok(Persistent::save(&js, prelude.call::<_, Object>((host,))?))
        })?;
        Ok(Self { context, driver })
    }
}

fn call_tool(server: String, tool: String, arguments: String, raw: bool) -> u32 {
    bindings::call_tool(&server, &tool, &arguments, raw)
}

fn evaluate<'js>(js: &Ctx<'js>, name: &str, source: String) -> rquickjs::Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(name.into());
    js.eval_with_options(source, options)
}

pub fn start(source: &str) -> Step {
    step(|js, driver| {
        // The script starts on the first line, so that errors have its own line numbers.
        match evaluate(js, "script", format!("(async function () {{{}\n}})", text::unfenced(source))) {
            Ok(script) => driver.get::<_, Function>("start")?.call((script,)),
            Err(rquickjs::Error::Exception) => driver.get::<_, Function>("fail")?.call((js.catch(),)),
            Err(error) => Err(error),
        }
    })
}

pub fn answer(ticket: u32, outcome: &str) -> Step {
    step(|_, driver| driver.get::<_, Function>("answer")?.call((ticket, outcome, text::has_long_number(outcome))))
}

pub fn fire_timer() -> Step {
    step(|_, driver| driver.get::<_, Function>("fireTimer")?.call(()))
}

/// Does `act`, runs whatever that has made ready, and sees how the script stands.
fn step(act: impl for<'js> FnOnce(&Ctx<'js>, &Object<'js>) -> rquickjs::Result<()>) -> Step {
    let stepped = ENGINE.with(|engine| {
        engine.context.with(|js| {
            let driver = engine.driver.clone().restore(&js)?;
            act(&js, &driver)?;
            // A job that throws, such as a script's own microtask, stops no other.
            while js.drain_jobs().is_err() {}
            match driver.get::<_, Option<Object>>("ending")? {
                Some(ending) => read(&ending),
                None => driver.get::<_, Function>("delay")?.call(()).map(Step::Waiting),
            }
        })
    });
    stepped.unwrap_or_else(|error| Step::Failed(Failure { message: error.to_string(), line: None }))
}

fn read(ending: &Object) -> rquickjs::Result<Step> {
    Ok(match ending.get("message")? {
        Some(message) => Step::Failed(Failure { message, line: ending.get("line")? }),
        None => Step::Returned(ending.get("json")?),
    })
}
