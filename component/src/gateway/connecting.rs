//! Keeps away from the spec of a server that plain mcpo is still connecting.
//!
//! Up to FastAPI 0.136, one GET of `openapi.json` at that time caches an empty tool list until mcpo
//! restarts. The `/docs` page is safe, and its title changes from the mount name to the server's own
//! just before the tools exist. A server may really be named like its mount, though, so patience
//! has to end.

use std::time::Duration;

use super::{Gateway, Wanted};
use crate::{error::Result, names::ServerName, platform::Reply};

const DOCS_TIMEOUT: Duration = Duration::from_secs(5);

struct Caution {
    /// How long after a config write an unchanged title means "connecting".
    patience: Duration,
    /// The time left for the tool list to arrive once the title has changed.
    settling: Duration,
}

/// For a page with no viewport tag, whose FastAPI is certainly one that caches.
const OLD_FASTAPI: Caution = Caution { patience: Duration::from_secs(120), settling: Duration::from_secs(1) };
/// Nothing else tells versions apart, and most of those with the tag do not cache.
const LATER_FASTAPI: Caution = Caution { patience: Duration::from_secs(8), settling: Duration::from_millis(200) };

impl Gateway<'_> {
    fn written_within(&self, time: Duration) -> bool {
        self.config.is_some_and(|config| config.age + self.context.platform.now().saturating_sub(self.created) < time)
    }

    pub(super) fn config_is_young(&self) -> bool {
        self.written_within(OLD_FASTAPI.patience)
    }

    /// Whether the host has added this server and not yet seen it connect.
    pub(super) fn was_just_added(&self, server: ServerName) -> bool {
        self.context.list("MCPO_HOST_CONNECTING").any(|name| name == server.as_str()) && self.config_is_young()
    }

    /// What to use in place of the spec while it is unsafe to GET.
    pub(super) fn stand_in(&self, server: ServerName) -> Option<Result<Reply>> {
        let request = self.request(&format!("{}/docs", server.as_str()), None, Wanted::FreshNow);
        let page = match self.send_one(request, DOCS_TIMEOUT) {
            Ok(page) if page.status == 200 => page,
            Ok(page) if page.status != 404 => return None,
            // It could be mounted before a second request arrived.
            absent => return Some(absent),
        };
        let html = String::from_utf8_lossy(&page.body);
        let caution = if html.contains("name=\"viewport\"") { LATER_FASTAPI } else { OLD_FASTAPI };
        if !self.written_within(caution.patience) {
            return None;
        }
        if html.contains(&format!("<title>{} - ", server.as_str())) {
            // The managed gateway says the same of a starting server.
            let body = br#"{"detail":{"state":"starting","message":"the server is still starting"}}"#;
            return Some(Ok(Reply { status: 503, cached: false, body: body.into() }));
        }
        self.context.platform.sleep(caution.settling);
        None
    }
}
