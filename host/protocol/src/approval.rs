//! The form in which we ask for a person's yes, and what its answer means.

use serde_json::json;

use crate::{
    event::{Action, Answer},
    raw_object::RawObject,
};

/// In place of a form, a `serve` whose client has none is asked to open the gateway's page. Its `params` are the address's
/// fragment. No answer is expected, and no server may send this.
pub const OPEN_PAGE: &str = "mcpo-tools/open-page";

const FIELD: &str = "answer";
const YES: &str = "Yes";
const NO: &str = "No";
const REMEMBER: &str = "Yes, and remember this for the tool";

/// The `params` of an elicitation.
///
/// Its one field is the answer itself, since Codex sends a form as soon as its last field is chosen. The form is never
/// empty, since Codex with full access accepts an empty one by itself.
pub fn form(message: &str, can_remember: bool) -> String {
    let choices = Vec::from_iter([YES, NO].into_iter().chain(can_remember.then_some(REMEMBER)));
    let field = json!({ "type": "string", "title": "Allow it?", "enum": choices });
    json!({ "message": message, "requestedSchema": { "type": "object", "properties": { FIELD: field } } }).to_string()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Once,
    Remember,
    /// The choice in the form, which only a person makes.
    No,
    /// Some clients decline by themselves when they have no one to ask.
    Declined,
    Cancelled,
}

impl Verdict {
    /// `None` if the client has failed to ask.
    pub fn of(answer: &Answer) -> Option<Self> {
        let content = RawObject::parse(answer.as_ref().ok()?)?.get::<RawObject>("content").unwrap_or_default();
        let choice = content.raw(FIELD).filter(|choice| *choice != "null").map(|_| content.get::<String>(FIELD));
        Some(match (Action::of(answer)?, choice) {
            (Action::Accept, Some(Some(choice))) if choice == YES => Self::Once,
            (Action::Accept, Some(Some(choice))) if choice == REMEMBER => Self::Remember,
            (Action::Accept, Some(_)) => Self::No,
            (Action::Accept, None) if content.get("remember") == Some(true) => Self::Remember,
            (Action::Accept, None) => Self::Once,
            (Action::Decline, _) => Self::Declined,
            (Action::Cancel, _) => Self::Cancelled,
        })
    }

    pub fn action(self) -> Action {
        match self {
            Self::Once | Self::Remember => Action::Accept,
            Self::No | Self::Declined => Action::Decline,
            Self::Cancelled => Action::Cancel,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_yes_or_no_choice_at_all_allows() {
        for (content, verdict) in [
            (json!(null), Verdict::Once),
            (json!({}), Verdict::Once),
            (json!({ FIELD: YES }), Verdict::Once),
            (json!({ FIELD: REMEMBER }), Verdict::Remember),
            (json!({ FIELD: NO, "remember": true }), Verdict::No),
            (json!({ FIELD: false }), Verdict::No),
            (json!({ FIELD: "never" }), Verdict::No),
        ] {
            assert_eq!(Verdict::of(&Ok(Action::Accept.answer(Some(&content.to_string())))), Some(verdict), "{content}");
        }
    }
}
