//! A privileged edit: lock, run the guest on a copy, commit, and see what the gateway makes of it.

use std::{fs::File, path::Path, time::Duration};

use mcpo_tools_os::{commit, files, locks};
use mcpo_tools_shared::{Code, Error, defaults};
use mcpo_tools_store::{Backups, ConfigCopy, ConfinedStore, Home, connecting};

use crate::{
    grant::Grant,
    internal::{Amendment, Commit, Gateway, Identity, Survey, Written},
    sandbox::{CallScope, Component},
    target::{Target, gateway_reading},
    tool::{Call, CallOptions, Outcome},
};

const MAX_WAIT: Duration = Duration::from_hours(1);
/// Each edit ahead in the queue may wait for a server.
const LOCK_TIME: Duration = Duration::from_mins(15);
const MAX_TRIES: u32 = 5;

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Tool(&'a Call),
    /// A change to an entry's `disabled`.
    Switch {
        server: &'a str,
        on: bool,
    },
    Amend(&'a Amendment),
}

impl Change<'_> {
    /// Runs the guest.
    pub async fn make(self, component: &Component, grant: &Grant, scope: CallScope<'_>) -> Result<Outcome, Error> {
        match self {
            Self::Tool(call) => Ok(component.run(call, grant, scope).await?.outcome),
            Self::Switch { server, on } => component.switch(grant, scope, server, on).await,
            Self::Amend(amendment) => component.amend(grant, scope, amendment).await,
        }
    }
}

pub struct Edit<'a> {
    pub component: &'a Component,
    pub home: &'a Home,
    pub change: Change<'a>,
    pub grant: &'a Grant,
    pub options: CallOptions,
    pub target: Target,
    pub config: &'a Path,
    /// How long to wait for a new server, if not the default.
    pub wait: Option<Duration>,
}

/// The edit as the guest made it, on a copy.
struct Draft {
    copy: ConfigCopy,
    report: Outcome,
    /// The new content, unless it equals the old.
    content: Option<Vec<u8>>,
    before: Survey,
}

impl Edit<'_> {
    pub async fn run(mut self) -> Result<Outcome, Error> {
        if self.target.gateway.is_none() {
            self.target.gateway = Some(self.identify().await?);
        }
        self.target.note_own_gateway(self.home);
        if self.options.dry_run {
            let Draft { copy, report, before, .. } = self.draft().await?;
            let scope = self.scope(&copy);
            let followed = self.component.follow(scope, &report, &before, &Commit::DryRun, Duration::ZERO).await?;
            return Ok(Outcome::parse(followed.report));
        }
        let real = commit::resolve(self.config).map_err(Error::io("follow", self.config))?;
        let lock = self.lock(files::folder_of(&real)).await?;
        let interrupted = self.await_turn().await?;
        let draft = self.current_draft().await?;
        let commit = match &draft.content {
            None => Commit::Unchanged,
            Some(content) => {
                self.follow_private_folders(draft.copy.original().unwrap_or_default()).await;
                let backups = Backups::new(self.home);
                let commit::Committed { backup_failure, bind_mount } =
                    commit::commit(&real, draft.copy.original(), content, |old| backups.keep(&real, old))
                        .map_err(Error::io("write", &real))?;
                self.follow_private_folders(content).await;
                let backup_warning = backups.warning_of_stray(&real);
                Commit::Written(Written { bind_mount, backup_failure, backup_warning, interrupted })
            }
        };
        // Under `up`, the next edit need not wait for this one's server.
        let _lock = self.target.plain_url().map(|_| lock);

        let copy = self.component.snapshot(self.config);
        let scope = self.scope(&copy);
        let followed = self.component.follow(scope, &draft.report, &draft.before, &commit, self.wait()).await?;
        self.note_connecting(&followed.connecting);
        Ok(Outcome::parse(followed.report))
    }

    /// A gateway does this too, but none may be running.
    async fn follow_private_folders(&self, content: &[u8]) {
        let store = ConfinedStore::new(self.home, self.config);
        if store.folder.exists()
            && let Ok(plan) = self.component.plan(content, &[]).await
        {
            store.follow_config(&plan.local_servers());
        }
    }

    fn wait(&self) -> Duration {
        self.wait.unwrap_or(defaults::START_WAIT).min(MAX_WAIT)
    }

    fn scope<'a>(&'a self, copy: &'a ConfigCopy) -> CallScope<'a> {
        CallScope { target: &self.target, config: Some(copy), options: self.options }
    }

    async fn identify(&self) -> Result<Gateway, Error> {
        Ok(match self.component.identify(&self.target).await? {
            Identity::Plain => Gateway::Plain,
            Identity::Managed(None) => Gateway::Managed,
            Identity::Managed(Some(its_config)) => gateway_reading(its_config.as_ref(), self.config),
        })
    }

    /// Locks the folder, because the file is replaced.
    async fn lock(&self, folder: &Path) -> Result<File, Error> {
        if !folder.exists() {
            // A refused edit leaves no folders behind.
            self.draft().await?;
            files::create_folder(folder).map_err(Error::io("create", folder))?;
        }
        let file = locks::folder_lock_file(folder).map_err(Error::io("open", folder))?;
        locks::lock(file, LOCK_TIME).await.map_err(Error::io("lock", folder))
    }

    /// Returns the servers of earlier edits that are still connecting after the wait.
    async fn await_turn(&self) -> Result<Vec<String>, Error> {
        if self.target.plain_url().is_none() {
            return Ok(Vec::new());
        }
        let copy = self.component.snapshot(self.config);
        self.component.await_turn(self.scope(&copy), self.wait()).await
    }

    /// The error is also the guest's refusal.
    async fn draft(&self) -> Result<Draft, Error> {
        let copy = ConfigCopy::new(self.config, ConfigCopy::read(self.config), &self.home.cache)?;
        let report = self.change.make(self.component, self.grant, self.scope(&copy)).await?;
        report.read::<serde::de::IgnoredAny>()?;
        let content = copy.changed()?;
        Ok(Draft { copy, report, content, before: Survey { states: Vec::new(), arriving: Vec::new() } })
    }

    /// A draft of the file as it still is. An editor takes no lock, and the survey can take seconds.
    async fn current_draft(&self) -> Result<Draft, Error> {
        for _ in 0..MAX_TRIES {
            let mut draft = self.draft().await?;
            if draft.content.is_some() && self.target.plain_url().is_some() {
                draft.before = self.component.take_survey(self.scope(&draft.copy), &draft.report).await?;
                self.note_connecting(&draft.before.arriving);
            }
            if draft.copy.holds(self.config, &ConfigCopy::read(self.config)) {
                return Ok(draft);
            }
        }
        Err(Code::IoError.because("another program keeps writing the config, so it was left alone"))
    }

    fn note_connecting(&self, servers: &[String]) {
        if let Some(url) = self.target.plain_url() {
            connecting::write(self.home, url, servers);
        }
    }
}
