//! Keeps a connection's secrets out of all that its server sends. Each message is masked once, as it enters the
//! gateway, and so before any route escapes, cuts, pins or stores it.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;
use mcpo_tools_protocol::event::Answer;
use mcpo_tools_runtime::internal::{CallError, SecretValues};
use mcpo_tools_shared::{encoding::decode, mask::Masker};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{message::Message, offload::offload};
use crate::calls::request::ToolCall;

/// What a successful answer is, which decides how it is masked.
#[derive(Clone, Copy, PartialEq)]
pub enum AnswerKind {
    /// The result of a caller's request, which `showSecrets` leaves alone.
    CallResult,
    /// A list of tools, or a spec.
    Tools,
    Other,
}

pub struct ReplyMasks {
    /// Each secret's name and value.
    pub named: Vec<(String, String)>,
    shown_in_results: bool,
    /// Masks the named secrets and the access tokens.
    all: Masker,
    /// Masks only the access tokens, which no entry can show.
    tokens: Masker,
    /// Finds the placeholders of the named secrets.
    placeholders: Masker,
}

impl ReplyMasks {
    pub fn new(secrets: &SecretValues, tokens: &[String]) -> Arc<Self> {
        let tokens = Masker::for_tokens(tokens);
        Arc::new(Self {
            named: secrets.named.clone(),
            shown_in_results: secrets.shown_in_results,
            all: Masker::named(&secrets.named).and(&tokens),
            tokens,
            placeholders: Masker::for_placeholders(&secrets.named),
        })
    }

    pub fn mask_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.all.mask_text(text)
    }

    /// Masks a request or a notification of the server's. An answer is masked by whoever knows what it answers.
    pub fn mask_unasked(&self, message: &mut Message) {
        if let Message::Request { params: Some(params), .. } | Message::Notification { params: Some(params), .. } =
            message
            && let Cow::Owned(masked) = self.all.mask_json_text(params)
        {
            *params = masked;
        }
    }

    pub async fn mask_answer(self: Arc<Self>, mut answer: Answer, kind: AnswerKind) -> Answer {
        if self.all.is_empty() {
            return answer;
        }
        let bytes = answer.as_ref().map_or_else(String::len, String::len);
        let masking = async move {
            let is_failure =
                |result: &String| kind == AnswerKind::CallResult && self.shown_in_results && !is_success(result);
            let kind = if answer.as_ref().is_ok_and(|result| !is_failure(result)) { kind } else { AnswerKind::Other };
            let (Ok(json) | Err(json)) = &mut answer;
            if let Cow::Owned(masked) = self.masker_for(json.as_bytes(), kind).mask_json_text(json) {
                *json = masked;
            }
            answer
        };
        offload(bytes, masking).await
    }

    /// Masks the body of an HTTP reply, which need not be JSON.
    pub async fn mask_body(self: Arc<Self>, body: Bytes, kind: AnswerKind) -> Bytes {
        if self.all.is_empty() {
            return body;
        }
        let bytes = body.len();
        let masking = async move {
            let masker = self.masker_for(&body, kind);
            let is_json = || serde_json::from_slice::<IgnoredAny>(&body).is_ok();
            match masker.find(&body) {
                None => body,
                Some(_) if is_json() => masker.mask_json(&body).into_owned().into(),
                Some(_) => masker.mask_bytes(&body).into_owned().into(),
            }
        };
        offload(bytes, masking).await
    }

    /// Refuses a call that could write a placeholder over the value that it stands for.
    pub async fn check_arguments(self: Arc<Self>, call: &ToolCall) -> Result<(), CallError> {
        if self.placeholders.is_empty() {
            return Ok(());
        }
        let arguments =
            call.passthrough.as_ref().map_or(call.arguments.clone(), |request| request.params.members().into());
        let bytes = arguments.len();
        let searching = async move {
            // Arguments that are no text are refused when they are fitted to the tool.
            let text = decode(&arguments).unwrap_or_default();
            self.placeholders.find(text.as_bytes()).map(String::from)
        };
        offload(bytes, searching).await.map_or(Ok(()), |placeholder| Err(CallError::HoldsPlaceholder(placeholder)))
    }

    fn masker_for(&self, json: &[u8], kind: AnswerKind) -> Cow<'_, Masker> {
        match kind {
            AnswerKind::CallResult if self.shown_in_results => Cow::Borrowed(&self.tokens),
            AnswerKind::Tools if self.all.find(json).is_some() => {
                let listing = serde_json::from_slice(json).unwrap_or_default();
                let masked = self.named.iter().filter(|(_, value)| !is_word_of_interface(value, &listing));
                Cow::Owned(Masker::named(masked).and(&self.tokens))
            }
            AnswerKind::CallResult | AnswerKind::Tools | AnswerKind::Other => Cow::Borrowed(&self.all),
        }
    }
}

/// Whether a result is neither a tool's error nor a request for input.
fn is_success(result: &str) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Outcome {
        is_error: Option<bool>,
        result_type: Option<String>,
    }
    serde_json::from_str(result).is_ok_and(|Outcome { is_error, result_type }| {
        is_error != Some(true) && result_type.as_deref() != Some("input_required")
    })
}

/// Whether a secret is a plain word in the name of a tool or a parameter, as the password `postgres` is in
/// `postgres_query`. Masking the word would make the tool impossible to call, and would give the password away.
fn is_word_of_interface(secret: &str, listing: &Value) -> bool {
    let tools = listing["tools"].as_array().into_iter().flatten();
    let mut names = tools.filter_map(|tool| tool["name"].as_str());
    secret.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (names.any(|name| name.contains(secret)) || is_in_a_key(secret, listing))
}

fn is_in_a_key(word: &str, value: &Value) -> bool {
    match value {
        Value::Object(members) => members.iter().any(|(key, member)| key.contains(word) || is_in_a_key(word, member)),
        Value::Array(items) => items.iter().any(|item| is_in_a_key(word, item)),
        _ => false,
    }
}
