//! What the caller of one of our tools may do, and how it wants the result.

use crate::internal::{Form, Reader};

/// What the caller of a tool may do.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Privilege {
    /// List, search and call.
    #[default]
    None,
    /// Also install mcpo and edit its config, either of which runs any program outside the sandbox.
    UnsandboxedExec,
    /// Also search the registry, and add or remove servers that are confined so that they cannot harm. It needs a
    /// running built-in gateway that can confine.
    ConfinedExec,
}

impl Privilege {
    /// The variable that grants it to a process.
    pub const VARIABLE: &str = "MCPO_PRIVILEGES";

    /// The value of `MCPO_PRIVILEGES` that grants this privilege.
    pub fn word(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::UnsandboxedExec => Some("UNSANDBOXED_EXEC"),
            Self::ConfinedExec => Some("CONFINED_EXEC"),
        }
    }

    pub fn variable(self) -> Option<(&'static str, String)> {
        Some((Self::VARIABLE, self.word()?.into()))
    }

    pub fn opens_gate(self) -> bool {
        self == Self::UnsandboxedExec
    }
}

#[derive(Clone, Copy)]
pub struct CallOptions {
    pub privilege: Privilege,
    pub reader: Reader,
    /// Takes images whole, beside the result's text.
    pub shows_images: bool,
    /// Wants a server's own result as a call's body.
    pub wants_raw: bool,
    /// Is the command `add`, which gives a new entry its defaults.
    pub fills_defaults: bool,
    /// How a call's body is made unless it is raw, which decides what text is parsed.
    pub body_form: Form,
    /// Wants no body cut.
    pub wants_whole: bool,
    /// Is a script, whose calls wait for a turn of their own.
    pub is_scripted: bool,
    /// Wants edits tried, and nothing written.
    pub dry_run: bool,
}

impl CallOptions {
    pub fn model(privilege: Privilege) -> Self {
        Self {
            privilege,
            reader: Reader::Model,
            shows_images: false,
            wants_raw: false,
            fills_defaults: false,
            body_form: Form::WithText,
            wants_whole: false,
            is_scripted: false,
            dry_run: false,
        }
    }
}
