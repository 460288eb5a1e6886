//! The kinds of value that a setting can have, and how each is spelt in a variable.

use std::{path::PathBuf, time::Duration};

use mcpo_tools_os::files::expand_home;

use crate::internal::{AskMode, Engine};

pub trait Value: Sized {
    /// Completes "NAME must be …".
    const EXPECTED: &str;
    /// Whether the setting's flag may be given several times.
    const REPEATS: bool = false;

    fn parse(text: &str) -> Option<Self>;
    /// Empty if it is unset.
    fn spell(&self) -> String;
}

impl<T: Value> Value for Option<T> {
    const EXPECTED: &str = T::EXPECTED;

    fn parse(text: &str) -> Option<Self> {
        T::parse(text).map(Some)
    }

    fn spell(&self) -> String {
        self.as_ref().map(T::spell).unwrap_or_default()
    }
}

impl Value for String {
    const EXPECTED: &str = "text";

    fn parse(text: &str) -> Option<Self> {
        Some(text.into())
    }

    fn spell(&self) -> String {
        self.clone()
    }
}

impl Value for Vec<String> {
    const EXPECTED: &str = "a list with commas";
    const REPEATS: bool = true;

    fn parse(text: &str) -> Option<Self> {
        Some(text.split(',').map(Into::into).collect())
    }

    fn spell(&self) -> String {
        self.join(",")
    }
}

impl Value for PathBuf {
    const EXPECTED: &str = "a path";

    fn parse(text: &str) -> Option<Self> {
        Some(expand_home(text))
    }

    fn spell(&self) -> String {
        self.to_string_lossy().into()
    }
}

impl Value for u32 {
    const EXPECTED: &str = "a whole number";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn spell(&self) -> String {
        self.to_string()
    }
}

impl Value for bool {
    const EXPECTED: &str = "true or false";

    fn parse(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Some(true),
            "false" | "0" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    fn spell(&self) -> String {
        self.to_string()
    }
}

impl Value for Duration {
    const EXPECTED: &str = "a number of seconds";

    fn parse(text: &str) -> Option<Self> {
        Self::try_from_secs_f64(text.parse().ok()?).ok()
    }

    fn spell(&self) -> String {
        self.as_secs_f64().to_string()
    }
}

impl Value for Engine {
    const EXPECTED: &str = "builtin or mcpo";

    fn parse(text: &str) -> Option<Self> {
        [Self::Builtin, Self::Mcpo].into_iter().find(|engine| text.replace('-', "").eq_ignore_ascii_case(engine.name()))
    }

    fn spell(&self) -> String {
        self.name().into()
    }
}

impl Value for AskMode {
    const EXPECTED: &str = "listed or writes";

    fn parse(text: &str) -> Option<Self> {
        [Self::Listed, Self::Writes].into_iter().find(|mode| text.eq_ignore_ascii_case(&mode.spell()))
    }

    fn spell(&self) -> String {
        if *self == Self::Writes { "writes" } else { "listed" }.into()
    }
}

/// What the gateway does with a tool that has changed since it was approved.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pinning {
    #[default]
    Warn,
    Block,
    Off,
}

impl Value for Pinning {
    const EXPECTED: &str = "warn, block or off";

    fn parse(text: &str) -> Option<Self> {
        [Self::Warn, Self::Block, Self::Off].into_iter().find(|pinning| text.eq_ignore_ascii_case(&pinning.spell()))
    }

    fn spell(&self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
