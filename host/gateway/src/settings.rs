//! The gateway's own settings. A flag or a variable wins over the config's `gateway` section.

use std::time::Duration;

use mcpo_tools_runtime::{
    internal::{GatewaySettings, PinMode},
    settings::{Pinning, Settings},
};

#[derive(Clone, Default)]
pub struct EffectiveSettings {
    pub is_lazy: bool,
    pub idle: Option<Duration>,
    pub pinning: Pinning,
    /// Comes before the inherited `PATH`.
    pub path: Option<String>,
    pub elicitation: Option<bool>,
}

impl EffectiveSettings {
    pub fn new(given: &Settings, section: GatewaySettings) -> Self {
        let pinning = section.pin_tools.map(|mode| match mode {
            PinMode::Warn => Pinning::Warn,
            PinMode::Block => Pinning::Block,
            PinMode::Off => Pinning::Off,
        });
        Self {
            is_lazy: given.lazy.or(section.lazy).unwrap_or(false),
            idle: given.idle.or_else(|| Duration::try_from_secs_f64(section.idle_seconds?).ok()),
            // No flag lifts a block that the config has.
            pinning: pinning.filter(|mode| *mode == Pinning::Block).or(given.pinning).or(pinning).unwrap_or_default(),
            elicitation: given.elicitation.or(section.elicitation),
            path: given.path.clone().or(section.path),
        }
    }
}
