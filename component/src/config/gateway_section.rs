//! The config's `gateway` section, which holds the settings of the gateway itself.

use mcpo_tools_shared::{Code, Error, Result};
use serde_json::Value;

use super::{entry::keys::checks, file::Config, spelling};
use crate::{
    internal::{AskMode, GatewaySettings, PinMode},
    json::Json,
    text::quote,
};

const KEYS: [&str; 10] =
    ["port", "lazy", "idleSeconds", "pinTools", "path", "ask", "elicitation", "inheritEnv", "publicUrl", "identity"];

/// The settings of a config that has no such section.
pub const NONE: GatewaySettings = GatewaySettings {
    port: None,
    lazy: None,
    idle_seconds: None,
    pin_tools: None,
    path: None,
    ask: None,
    inherit_env: None,
    elicitation: None,
};

/// A key that is not understood is refused, since it may be a mistyped restriction.
pub fn read(config: &Config) -> Result<GatewaySettings> {
    config.check_spelling()?;
    let mut settings = NONE;
    let Some(section) = config.section("gateway") else { return Ok(settings) };
    if !section.is_object() {
        return Err(invalid("the config's gateway is not an object".into()));
    }
    if let Some(clash) = spelling::clash(section, &KEYS) {
        return Err(invalid(format!("the config's gateway {clash}")));
    }
    for (key, value) in section.members().filter(|(_, value)| value.as_str() != "null") {
        let expected = |what: &str| invalid(format!("the config's gateway.{key} must be {what}"));
        let text = scalar(value);
        match KEYS.into_iter().find(|known| spelling::is_same(&key, known)).unwrap_or_default() {
            "port" => settings.port = Some(text.parse().map_err(|_| expected("a number from 0 to 65535"))?),
            "lazy" => settings.lazy = Some(text.parse().map_err(|_| expected("true or false"))?),
            "idleSeconds" => settings.idle_seconds = Some(seconds(&text).ok_or_else(|| expected("0 or more seconds"))?),
            "pinTools" => settings.pin_tools = Some(pin_mode(&text).ok_or_else(|| expected("warn, block or off"))?),
            "path" => settings.path = Some(value.text().ok_or_else(|| expected("a text like that of PATH"))?.into()),
            "ask" => settings.ask = Some(ask_mode(&text).ok_or_else(|| expected("listed or writes"))?),
            "elicitation" => settings.elicitation = Some(text.parse().map_err(|_| expected("true or false"))?),
            "inheritEnv" => {
                let given = text.parse().map_or_else(|_| value.to_value().unwrap_or_default(), Value::Bool);
                let globs = checks::inherited_globs(&given).ok_or_else(|| expected(checks::INHERIT_ENV))?;
                settings.inherit_env = Some(globs);
            }
            // `team` reads these.
            "publicUrl" | "identity" => {}
            _ => {
                let known = KEYS.join(", ");
                return Err(invalid(format!("the config's gateway has no setting {}: it takes {known}", quote(&key))));
            }
        }
    }
    Ok(settings)
}

fn invalid(message: String) -> Error {
    Code::ConfigInvalidJson.because(message)
}

/// A value as lower-case text, so that `true`, `"true"` and `"True"` mean the same.
fn scalar(value: Json) -> String {
    value.text().as_deref().unwrap_or(value.as_str()).trim().to_lowercase()
}

fn seconds(text: &str) -> Option<f64> {
    text.parse().ok().filter(|seconds: &f64| seconds.is_finite() && *seconds >= 0.0)
}

/// Whether the section may require approval for each tool that writes. The rest of the section need not be valid.
pub fn asks_for_writes(config: &Config) -> bool {
    let mut modes = spelling::values(config.root(), "gateway").flat_map(|section| spelling::values(section, "ask"));
    modes.any(|mode| scalar(mode) != "listed")
}

fn ask_mode(text: &str) -> Option<AskMode> {
    match text {
        "listed" => Some(AskMode::Listed),
        "writes" => Some(AskMode::Writes),
        _ => None,
    }
}

fn pin_mode(text: &str) -> Option<PinMode> {
    match text {
        "warn" => Some(PinMode::Warn),
        "block" => Some(PinMode::Block),
        "off" => Some(PinMode::Off),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn section(text: &str) -> Result<GatewaySettings> {
        read(&Config::parse(format!(r#"{{"gateway": {text}}}"#).into()).unwrap())
    }

    #[test]
    fn a_value_counts_the_same_in_quotes() {
        let expected = GatewaySettings { port: Some(81), lazy: Some(true), pin_tools: Some(PinMode::Block), ..NONE };
        assert_eq!(section(r#"{"port": 81, "lazy": true, "pinTools": "block", "path": null}"#).unwrap(), expected);
        assert_eq!(section(r#"{"port": "81", "lazy": "True", "pinTools": " Block"}"#).unwrap(), expected);
    }

    #[test]
    fn a_wrong_value_or_key_is_named() {
        for (text, cause) in [
            (r#"{"port": 65536}"#, "gateway.port must be a number"),
            (r#"{"idleSeconds": -1}"#, "gateway.idleSeconds must be"),
            (r#"{"path": ["/bin"]}"#, "gateway.path must be a text"),
            (r#"{"pinTool": "block"}"#, r#"no setting "pinTool""#),
            (r#"{"ask": "listed", "Ask": "writes"}"#, "which are one key"),
            ("[]", "is not an object"),
        ] {
            assert!(section(text).unwrap_err().message.contains(cause), "{text}");
        }
    }
}
