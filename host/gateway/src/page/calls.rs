//! The calls that are made on the page. A question goes out in place of the result, and its answer resumes the call.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use mcpo_tools_protocol::{
    event::{Action, Answer, InputRequest, Listener},
    raw_object::RawObject,
};
use mcpo_tools_runtime::{
    invoke::Invoker,
    tool::{Call, CallOptions, Outcome},
};
use mcpo_tools_shared::{Code, Error, text};
use serde_json::{Value, json};
use tokio::{task::spawn_blocking, time::timeout};

use super::{render, visitor::Visitor};
use crate::{
    User,
    calls::interactive_call::{Frontend, InteractiveCall, Remembered, SuspendedCalls},
};

/// Browsers and proxies give up on a request that is silent for long.
const REPLY_TIME: Duration = Duration::from_secs(25);

#[derive(Default)]
pub struct PageCalls(SuspendedCalls<Outcome, User>);

impl Frontend for PageCalls {
    fn ask(&self, _: &InputRequest) -> Option<BoxFuture<'_, Answer>> {
        None
    }
}

impl PageCalls {
    /// Each of these returns JSON text: the result, a question, or the state of a call that is still running.
    pub async fn begin(
        &self,
        invoker: Arc<Invoker>,
        call: Call,
        visitor: &Visitor,
        options: CallOptions,
    ) -> Result<String, Error> {
        let (listener, events) = Listener::new();
        let target = visitor.target.clone();
        let loan = visitor.loan.clone();
        let calling = async move {
            let _loan = loan;
            invoker.call(Call { listener: Some(listener), ..call }, target, options).await
        };
        self.run(InteractiveCall::new(calling, events), visitor.user()).await
    }

    pub async fn resume(
        &self,
        state: &str,
        action: Action,
        content: Option<&str>,
        user: &User,
    ) -> Result<String, Error> {
        let mut call = self.take(state, user)?;
        let content = content.and_then(RawObject::parse).map(|content| content.to_string());
        call.answer(Ok(action.answer(content.as_deref())), &Remembered::default());
        self.run(call, user).await
    }

    pub async fn wait(&self, state: &str, user: &User) -> Result<String, Error> {
        self.run(self.take(state, user)?, user).await
    }

    fn take(&self, state: &str, user: &User) -> Result<InteractiveCall<'static, Outcome>, Error> {
        self.0.resume(state, user).ok_or_else(|| Code::BadRequest.because("that question has expired"))
    }

    fn suspend(&self, call: InteractiveCall<'static, Outcome>, user: &User) -> Result<String, Error> {
        self.0.suspend(call, user.clone()).map_err(|error| Code::TooLarge.because(error))
    }

    async fn run(&self, mut call: InteractiveCall<'static, Outcome>, user: &User) -> Result<String, Error> {
        let Ok(ran) = timeout(REPLY_TIME, call.run(self, &Remembered::default())).await else {
            return Ok(json!({ "running": self.suspend(call, user)? }).to_string());
        };
        match ran {
            // On another thread, since a large result would hold up the gateway's other calls.
            Ok(outcome) => spawn_blocking(move || render::result(&outcome)).await.map_err(Error::internal)?,
            Err(InputRequest { server, params, approves, .. }) => {
                let state = self.suspend(call, user)?;
                let params: Value = serde_json::from_str(&params).unwrap_or_default();
                let input_request = json!({
                    "state": state,
                    "server": server,
                    "is_approval": approves.is_some(),
                    "message": text::lines(params["message"].as_str().unwrap_or_default()),
                    "schema": params["requestedSchema"],
                    "url": params["url"].as_str(),
                });
                Ok(json!({ "question": input_request }).to_string())
            }
        }
    }
}
