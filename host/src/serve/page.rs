//! Opens the gateway's page in front of the person whose client cannot ask them.

use std::io;

use mcpo_tools_os::desktop;
use mcpo_tools_protocol::raw_object::RawObject;
use mcpo_tools_runtime::settings::Settings;

pub fn can_open(settings: &Settings) -> bool {
    settings.open_page != Some(false) && desktop::has_browser()
}

/// `params` are those of the gateway's request.
pub fn open(base_url: &str, params: &RawObject) -> io::Result<()> {
    let fragment: String = params.get("fragment").unwrap_or_default();
    desktop::open_in_browser(&format!("{}/#{fragment}", base_url.trim_end_matches('/')))
}
