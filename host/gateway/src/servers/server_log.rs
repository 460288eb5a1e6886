//! Where a server's stderr goes: its log, and the tail that a failure shows.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use mcpo_tools_os::{child::Tail, confinement::Denial};
use mcpo_tools_runtime::internal::SecretValues;
use mcpo_tools_shared::mask::{MIN_BYTES_IN_REPLIES, Masker};
use mcpo_tools_store::{Log, MAX_LOG_BYTES};
use tokio::{task::spawn_blocking, time::timeout};
use tokio_util::task::TaskTracker;

use crate::upstream::ReplyMasks;

/// Older access tokens than these have expired.
const KEPT_TOKENS: usize = 4;
const KEPT_OLD_SECRETS: usize = 32;
/// Lines that come during the pause after a write are written together.
const WRITE_PAUSE: Duration = Duration::from_millis(10);
const KEPT_DENIALS: usize = 500;
/// How npm and uv start their lines while they install. Those would push a server's own last words out of the tail.
const DOWNLOAD_CHATTER: [&str; 9] = [
    "npm warn deprecated",
    "npm http",
    "npm notice",
    "Downloading ",
    " Downloading ",
    " Downloaded ",
    "Installed ",
    "   Building ",
    "      Built ",
];
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// Writes a log on another thread, so that a slow disk holds up no call.
pub struct LogWriter {
    log: Log,
    /// `None` while no thread is writing.
    unwritten: Mutex<Option<String>>,
    threads: TaskTracker,
    /// The denials that the server's keepers have reported, the latest first.
    denials: Mutex<VecDeque<(Instant, Denial)>>,
}

impl LogWriter {
    pub fn new(log: Log) -> Arc<Self> {
        let threads = TaskTracker::new();
        threads.close();
        Arc::new(Self { log, unwritten: Mutex::default(), threads, denials: Mutex::default() })
    }

    fn unwritten(&self) -> MutexGuard<'_, Option<String>> {
        self.unwritten.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `lines` have their own line breaks.
    pub fn write(self: &Arc<Self>, lines: &str) {
        let mut unwritten = self.unwritten();
        match &mut *unwritten {
            // The file would not keep them either.
            Some(waiting) if (waiting.len() + lines.len()) as u64 > MAX_LOG_BYTES => {
                *waiting = format!("[lines that came too quickly are left out]\n{lines}");
            }
            Some(waiting) => waiting.push_str(lines),
            None => {
                *unwritten = Some(lines.into());
                let writer = self.clone();
                let token = self.threads.token();
                spawn_blocking(move || {
                    writer.drain();
                    drop(token);
                });
            }
        }
    }

    fn denials(&self) -> MutexGuard<'_, VecDeque<(Instant, Denial)>> {
        self.denials.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The latest first, and each once.
    pub fn denials_within(&self, age: Duration) -> Vec<Denial> {
        let now = Instant::now();
        self.denials().iter().take_while(|(time, _)| now - *time <= age).map(|(_, denial)| denial.clone()).collect()
    }

    /// Says whether the denial is new.
    fn note_denial(&self, denial: Denial) -> bool {
        let mut denials = self.denials();
        let earlier = denials.iter().position(|(_, known)| *known == denial).and_then(|place| denials.remove(place));
        denials.truncate(KEPT_DENIALS - 1);
        denials.push_front((Instant::now(), denial));
        earlier.is_none()
    }

    fn drain(&self) {
        while let Some(lines) = self.take() {
            // A log that cannot be written does not stop its server.
            let _ = self.log.append(&lines);
            thread::sleep(WRITE_PAUSE);
        }
    }

    fn take(&self) -> Option<String> {
        let mut unwritten = self.unwritten();
        unwritten.take_if(|lines| lines.is_empty());
        unwritten.as_mut().map(mem::take)
    }

    pub async fn flush(&self) {
        let _ = timeout(FLUSH_TIME, self.threads.wait()).await;
    }
}

/// The log of one connection, which masks its secrets. Clones share it.
#[derive(Clone)]
pub struct ServerLog {
    pub tail: Tail,
    secrets: Arc<Mutex<Secrets>>,
    writer: Arc<LogWriter>,
    /// Goes before each line in the file.
    prefix: String,
}

/// What one connection keeps out of its log and its replies.
struct Secrets {
    of_entry: SecretValues,
    /// The latest first.
    tokens: Vec<String>,
    log_masker: Masker,
    reply_masks: Arc<ReplyMasks>,
}

impl Secrets {
    fn new(of_entry: SecretValues, tokens: Vec<String>) -> Self {
        let log_masker = Masker::for_logs(of_entry.in_log.iter().chain(&tokens));
        let reply_masks = ReplyMasks::new(&of_entry, &tokens);
        Self { of_entry, tokens, log_masker, reply_masks }
    }
}

impl ServerLog {
    pub fn new(writer: Arc<LogWriter>, prefix: String, secrets: &SecretValues) -> Self {
        let secrets = Arc::new(Mutex::new(Secrets::new(secrets.clone(), Vec::new())));
        Self { tail: Tail::default(), secrets, writer, prefix }
    }

    /// For a server's stderr. `lines` have their own line breaks.
    pub fn write(&self, lines: &str) {
        let noted = self.note(lines);
        let is_chatter = |line: &&str| DOWNLOAD_CHATTER.iter().any(|start| line.starts_with(start));
        self.tail.push(&String::from_iter(noted.split_inclusive('\n').filter(|line| !is_chatter(line))));
    }

    /// Writes to the file, and not to the tail. Gives the lines masked, and without the reports of refusals.
    pub fn note(&self, lines: &str) -> String {
        let lines = self.secrets().log_masker.mask_text(lines);
        let mut logged = String::new();
        let mut rest = String::new();
        for line in lines.split_inclusive('\n') {
            let is_logged = match Denial::all_in(line).next() {
                Some(denial) => self.writer.note_denial(denial),
                None => {
                    rest += line;
                    true
                }
            };
            logged.extend(is_logged.then_some([&self.prefix, line]).into_iter().flatten());
        }
        if !logged.is_empty() {
            self.writer.write(&logged);
        }
        rest
    }

    /// For the reason of a failure, which goes both to the log and to a caller.
    pub fn mask(&self, text: &str) -> String {
        let secrets = self.secrets();
        secrets.log_masker.mask_text(&secrets.reply_masks.mask_text(text)).into_owned()
    }

    fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes an access token that the server is about to be sent.
    pub fn add_token(&self, token: &String) {
        let mut secrets = self.secrets();
        if token.len() >= MIN_BYTES_IN_REPLIES && !secrets.tokens.contains(token) {
            let tokens = [token].into_iter().chain(&secrets.tokens).take(KEPT_TOKENS).cloned().collect();
            *secrets = Secrets::new(secrets.of_entry.clone(), tokens);
        }
    }

    /// Notes the secrets of renewed credentials. The latest of the old ones stay masked.
    pub fn add_secrets(&self, mut new: SecretValues) {
        let mut secrets = self.secrets();
        let old = &secrets.of_entry;
        let named =
            Vec::from_iter(old.named.iter().filter(|old| !new.named.contains(old)).take(KEPT_OLD_SECRETS).cloned());
        let in_log =
            Vec::from_iter(old.in_log.iter().filter(|old| !new.in_log.contains(old)).take(KEPT_OLD_SECRETS).cloned());
        new.named.extend(named);
        new.in_log.extend(in_log);
        *secrets = Secrets::new(new, secrets.tokens.clone());
    }

    pub fn reply_masks(&self) -> Arc<ReplyMasks> {
        self.secrets().reply_masks.clone()
    }
}
