//! A gateway that runs in the background, apart from whoever started it.

use std::{
    convert::Infallible,
    ffi::OsString,
    fs,
    io::{self, Write},
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use mcpo_tools_os::{files, process::own_program};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Home, Record};
use serde::Serialize;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    time::sleep,
};

const POLL: Duration = Duration::from_millis(5);
/// How long a gateway has to start, which may include installing mcpo.
const START_TIME: Duration = Duration::from_mins(20);
const MAX_LOG_BYTES: u64 = 512 << 10;

/// Where a detached gateway's stderr goes.
fn log_path(home: &Home) -> PathBuf {
    home.state.join("gateway.log")
}

/// Runs this program with `arguments`, and waits until the home folder has a gateway that `is_wanted`. `show` gets each
/// note of [`report_progress`]. If `interrupted` comes first, the new process is ended, and the result is `None`.
pub async fn start(
    home: &Home,
    arguments: Vec<OsString>,
    is_wanted: impl Fn(&Record) -> bool,
    show: impl Fn(&str),
    interrupted: impl Future<Output = ()>,
) -> Result<Option<Record>, Error> {
    let path = log_path(home);
    let log = files::append(&path).map_err(Error::io("open", &path))?;
    let cannot = |error| Code::IoError.because(format!("cannot start the gateway: {error}"));
    let mut command = own_program().map_err(cannot)?;
    let mut child =
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log).spawn().map_err(cannot)?;
    let stdout = child.stdout.take().ok_or_else(|| cannot(io::ErrorKind::BrokenPipe.into()))?;
    let published = async {
        loop {
            match Record::of_running(home)?.filter(&is_wanted) {
                Some(record) => return Ok(record),
                None => sleep(POLL).await,
            }
        }
    };
    let ended = async {
        let mut lines = BufReader::new(stdout).lines();
        let mut failure = Vec::new();
        while let Some(line) = lines.next_line().await.map_err(cannot)? {
            match serde_json::from_str::<String>(&line) {
                Ok(note) => show(&note),
                Err(_) => failure = line.into(),
            }
        }
        let status = child.wait().await.map_err(cannot)?;
        // The process also ends if another gateway has got there first.
        Record::of_running(home)?.filter(&is_wanted).ok_or_else(|| failure_of(&failure, status))
    };
    tokio::select! {
        biased;
        outcome = ended => outcome.map(Some),
        outcome = published => outcome.map(Some),
        () = interrupted => child.kill().await.map(|()| None).map_err(Error::internal),
        () = sleep(START_TIME) => {
            let problem = format!("the gateway has not started within {} minutes", START_TIME.as_secs() / 60);
            Err(Code::IoError.because(problem).hint(format!("Its log is {}.", path.display())))
        }
    }
}

/// Tells the process that started this one what it is doing.
pub fn report_progress(note: &str) {
    report(&note);
}

/// Tells the process that started this one why it has failed. The log will not do, since the disk may be full.
pub fn report_failure(error: &Error) {
    report(error);
}

/// Writes one line of JSON.
fn report(value: &impl Serialize) {
    let line = serde_json::to_string(value).unwrap_or_default();
    let _ = writeln!(io::stdout(), "{line}").and_then(|()| io::stdout().flush());
}

/// What a run of this program has reported with [`report_failure`].
pub fn failure_of(reported: &[u8], status: ExitStatus) -> Error {
    match serde_json::from_slice::<Error>(reported) {
        Ok(mut error) => {
            error.code = Code::IoError;
            error
        }
        Err(_) => Code::IoError.because(format!("the gateway ended as it started ({status})")),
    }
}

/// Keeps the log from growing for ever.
pub async fn trim_log(home: &Home) -> Infallible {
    let path = log_path(home);
    loop {
        if fs::metadata(&path).is_ok_and(|metadata| metadata.len() > MAX_LOG_BYTES) {
            let _ = fs::write(&path, "");
        }
        sleep(Duration::from_mins(10)).await;
    }
}
