//! Tells an MCP client how a call is going. Many give up on one that is silent for a minute.

use std::{pin::pin, time::Duration};

use rmcp::{
    Peer, RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
};
use tokio::time::{Instant, sleep};

use crate::event::{Event, EventReceiver, Progress};

/// How long the server may be silent before a report is made up for it.
const HEARTBEAT: Duration = Duration::from_secs(5);
/// MCP wants each value to be above the last. This is too little to move a bar.
const STEP: f64 = 1e-3;

/// Passes on the reports of `call` until it is done.
pub async fn relay<T>(
    call: impl Future<Output = T>,
    mut events: EventReceiver,
    client: &Peer<RoleServer>,
    token: ProgressToken,
) -> T {
    let (mut call, started, mut last) = (pin!(call), Instant::now(), None::<Progress>);
    loop {
        let mut report = tokio::select! {
            biased;
            Some(Event::Progress(report)) = events.recv() => report,
            outcome = &mut call => {
                while let Ok(Event::Progress(report)) = events.try_recv() {
                    last = Some(send(client, &token, report, last).await);
                }
                return outcome;
            }
            () = sleep(HEARTBEAT) => {
                let message = Some(format!("Still running after {} s", started.elapsed().as_secs()));
                Progress { progress: 0.0, total: None, message }
            }
        };
        report.total = report.total.or(last.as_ref().and_then(|last| last.total));
        last = Some(send(client, &token, report, last).await);
    }
}

/// Returns the report as it was sent.
async fn send(
    client: &Peer<RoleServer>,
    token: &ProgressToken,
    mut report: Progress,
    last: Option<Progress>,
) -> Progress {
    if let Some(last) = last.filter(|last| report.progress <= last.progress) {
        report.progress = (last.progress + STEP).max(last.progress.next_up());
    }
    let mut notification = ProgressNotificationParam::new(token.clone(), report.progress);
    (notification.total, notification.message) = (report.total, report.message.clone());
    let _ = client.notify_progress(notification).await;
    report
}
