//! Follows an edit through plain mcpo's hot reload. That applies only a never-used name, kills a
//! server that is connecting, and is undone as a whole if one new entry fails.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    gateway::{
        effect::Effect,
        report::Report,
        status::Status,
        watch::{MOUNT_TIME, Seen, Watch},
    },
    internal::{State, Survey, Written},
};

/// Waits for the servers that an earlier edit left `connecting`, and returns those that still are.
pub fn await_turn(watch: &Watch, connecting: &[String], wait: Duration) -> Vec<String> {
    let now = watch.platform.now();
    let mut still_connecting = Vec::new();
    for name in connecting {
        let seen = watch.settled(name, now + MOUNT_TIME / 4, now.saturating_add(wait));
        if seen.is_some_and(|seen| seen.status.state == State::Starting) {
            still_connecting.push(name.clone());
        }
    }
    still_connecting
}

/// `states` are those of the edited config's servers. A reload starts each one that is not mounted.
pub fn survey(mut states: Vec<(String, State)>, removed: Option<(String, State)>) -> Survey {
    let unmounted = states.iter().filter(|(_, state)| *state == State::NotMounted);
    let arriving = unmounted.map(|(name, _)| name.clone()).collect();
    states.extend(removed);
    Survey { states, arriving }
}

/// What the write itself has cost, or will not achieve.
pub fn write_warnings(written: &Written) -> Vec<String> {
    let mut warnings = Vec::new();
    if written.bind_mount {
        warnings.push("The config is a single-file bind mount, which mcpo will not reload: mount its folder.".into());
    }
    for name in &written.interrupted {
        warnings.push(format!("{name} was still starting, and this write leaves it dead until mcpo restarts."));
    }
    warnings
}

/// One write, and what mcpo had before it.
pub struct Reload {
    /// Empty if nothing was written.
    before: BTreeMap<String, State>,
    /// False if mcpo cannot have noticed the write.
    noticed: bool,
    wait: Duration,
}

impl Reload {
    pub fn new(before: Survey, written: Option<&Written>, wait: Duration) -> Self {
        match written {
            Some(written) => Self { before: before.states.into_iter().collect(), noticed: !written.bind_mount, wait },
            None => Self { before: BTreeMap::new(), noticed: true, wait },
        }
    }

    /// Corrects the report, and returns the servers that may still be connecting. There is no `watch`
    /// without a gateway to ask.
    pub fn follow(mut self, watch: Option<&Watch>, report: &mut Report) -> Vec<String> {
        if !self.noticed {
            report.effect = Effect::after_restart("Restart mcpo: it does not reload this file.");
        }
        let Some(watch) = watch else { return Vec::new() };
        if let Some(removed) = report.removed()
            && self.before.remove(removed) == Some(State::NotMounted)
        {
            report.effect = Effect::without_restart("mcpo had not mounted it.");
        }

        let written = report.written();
        let seen = self.watch_all(watch, &written);
        let connecting = seen.iter().filter(|server| self.may_be_connecting(server));
        let connecting = connecting.map(|server| server.name.clone()).collect();
        let (ours, others): (Vec<_>, Vec<_>) = seen.into_iter().partition(|server| written.contains(&server.name));
        report.warnings.extend(others.iter().filter_map(blocker_warning));
        self.judge_restart(&ours, &mut report.effect);
        let ours = ours.into_iter().map(|server| self.trusted_part(server, &report.effect)).collect();
        report.record(ours);
        connecting
    }

    /// Whether the name was free, so that a reload will start its entry.
    fn lacked(&self, name: &str) -> bool {
        self.before.get(name) == Some(&State::NotMounted)
    }

    /// Whether the name was taken, so that whatever answers under it is not the entry just written.
    fn had(&self, name: &str) -> bool {
        matches!(self.before.get(name), Some(State::Ready | State::Failed | State::Starting))
    }

    fn had_time_to_mount(&self) -> bool {
        self.wait >= MOUNT_TIME
    }

    /// The same reload starts every entry that is not mounted, so those are watched too.
    fn watch_all(&self, watch: &Watch, written: &[String]) -> Vec<Seen> {
        let now = watch.platform.now();
        let deadline = if self.noticed { now.saturating_add(self.wait) } else { now };
        let others = self.before.keys().filter(|name| self.lacked(name) && !written.contains(name));
        let mut seen = Vec::new();
        for name in others.chain(written) {
            let mounted_by = if self.lacked(name) { now + MOUNT_TIME } else { now };
            seen.extend(watch.settled(name, mounted_by, deadline));
        }
        // A server that fails rolls back the servers that were ready before it.
        if seen.iter().any(|server| server.status.state != State::Ready) {
            for server in seen.iter_mut().filter(|server| server.status.state == State::Ready) {
                if let Some(again) = watch.until(&server.name, now) {
                    *server = again;
                }
            }
        }
        seen
    }

    fn may_be_connecting(&self, server: &Seen) -> bool {
        match server.status.state {
            State::Starting => true,
            State::NotMounted => !self.had_time_to_mount(),
            _ => false,
        }
    }

    /// Replaces what was foreseen, if the survey has told of every written name.
    fn judge_restart(&self, ours: &[Seen], effect: &mut Effect) {
        let all_surveyed = ours.iter().all(|server| self.had(&server.name) || self.lacked(&server.name));
        if !self.noticed || ours.is_empty() || !all_surveyed {
            return;
        }
        let hidden = ours.iter().any(|server| self.had(&server.name));
        if hidden && !effect.restart_required {
            effect.hint =
                "Restart mcpo: it still has an earlier server of this name mounted, which hides the new one.".into();
        }
        let ignored = self.had_time_to_mount() && ours.iter().any(|server| server.status.state == State::NotMounted);
        effect.restart_required = hidden || ignored;
    }

    /// Drops what was seen of an older entry, and a hint that would hide the need for a restart.
    fn trusted_part(&self, server: Seen, effect: &Effect) -> Seen {
        if self.had(&server.name) {
            return Seen { name: server.name, status: Status::bare(State::Unknown), hint: None };
        }
        if self.noticed && (self.lacked(&server.name) || !effect.restart_required) {
            return server;
        }
        Seen { hint: None, ..server }
    }
}

fn blocker_warning(server: &Seen) -> Option<String> {
    let name = &server.name;
    matches!(server.status.state, State::Failed | State::NotMounted)
        .then(|| format!("mcpo has not mounted {name:?}. If that entry fails, it blocks later adds: fix or remove it."))
}
