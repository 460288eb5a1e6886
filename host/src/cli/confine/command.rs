//! `confine`.

use mcpo_tools_gateway::refusals;
use mcpo_tools_os::{confinement::Denial, project::link_target};
use mcpo_tools_shared::{Error, text::revealed};
use serde_json::json;

use super::{Draft, describe};
use crate::cli::{
    args::{Confine, ConfineFlags},
    diagnose::{logged_denials, widen},
    entry::{StoredEntry, show_report},
    exit::Result,
    gate, input, output,
    session::Session,
    terminal,
};

/// How many of the latest refusals are offered.
const MAX_OFFERS: usize = 20;

pub async fn confine(session: &Session, Confine { server, off, mut network, mut grants }: Confine) -> Result {
    if !gate::can_ask(session) {
        session.require_grant("changing what a server may touch")?;
    }
    let stored = StoredEntry::read(session, &server).await?;
    if stored.value.get("command").is_none() {
        return Err(Error::usage("confine is for a local program, and this server is remote").into());
    }
    let mut draft = Draft::new(stored.value.clone());
    let was_confined = draft.is_confined();
    let offers = was_confined && !off && !network && grants.is_empty() && terminal::has_person();
    if offers {
        (grants, network) = offer_refusals(session, &server, &stored).await?;
    }
    if off {
        draft.release();
    } else {
        if !was_confined {
            draft.confine(session).await?;
        }
        draft.grant(&grants)?;
        if network && draft.entry["confine"].is_object() {
            draft.entry["confine"]["network"] = true.into();
        }
        draft.complete(session).await?;
    }
    let rights = describe(&server, &draft.entry).unwrap_or_default();
    if draft.entry == stored.value {
        let report = json!({ "ok": true, "server": server, "action": "unchanged" });
        return output::line(if session.json { report.to_string() } else { format!("{rights} Nothing was changed.") });
    }
    let session = &match (gate::can_ask(session), offers) {
        (true, false) => gate::open(session, &format!("After this, {rights}")).await?,
        _ => {
            output::remark("note", &rights);
            session.granted()
        }
    };
    if was_confined == off {
        output::remark("note", "Its home folder changes, so it will not find what it has kept in the old one.");
    }
    draft.create_folders()?;
    session.show(&stored.replace(session, "confine", &draft.entry).await, |report| {
        show_report("Updated", &server, &report)
    })
}

/// Asks about each recent refusal. Gives the flags that allow what was agreed to, and whether the whole network was.
async fn offer_refusals(session: &Session, server: &str, stored: &StoredEntry) -> Result<(ConfineFlags, bool)> {
    let mut recent = logged_denials(session, server).await;
    recent.truncate(MAX_OFFERS);
    let mut flags = ConfineFlags::default();
    let mut network = false;
    for denial in widen(session, stored, recent).await?.0 {
        let real = link_target(&denial.target).filter(|_| denial.key != Denial::NETWORK);
        let link =
            real.map(|real| format!(", which is a link to {}", revealed(&real.to_string_lossy()))).unwrap_or_default();
        if input::confirm(format!(
            "{} was refused {}{link}. Allow that?",
            revealed(server),
            refusals::describe(&denial)
        ))
        .await?
        {
            match denial.key {
                Denial::NETWORK if denial.target == Denial::ANY_HOST => network = true,
                Denial::NETWORK => flags.allow_host.push(denial.target),
                Denial::WRITE => flags.write.push(denial.target),
                _ => flags.read.push(denial.target),
            }
        }
    }
    Ok((flags, network))
}
