//! A gateway that runs in the background, apart from whoever started it.

use std::{
    convert::Infallible,
    ffi::OsString,
    fs,
    io::{self, Write},
    path::PathBuf,
    process::{Output, Stdio},
    time::Duration,
};

use mcpo_tools_os::{files, process::own_program};
use mcpo_tools_shared::{Code, Error};
use mcpo_tools_store::{Home, Record};
use tokio::time::{sleep, timeout};

const POLL: Duration = Duration::from_millis(5);
/// How long a gateway has to start, which may include installing mcpo.
const START_TIME: Duration = Duration::from_mins(20);
const MAX_LOG_BYTES: u64 = 512 << 10;

/// Where a detached gateway's stderr goes.
fn log_path(home: &Home) -> PathBuf {
    home.state.join("gateway.log")
}

/// Runs this program with `arguments`, and waits until the home folder has a gateway that `is_wanted`.
pub async fn start(
    home: &Home,
    arguments: Vec<OsString>,
    is_wanted: impl Fn(&Record) -> bool,
) -> Result<Record, Error> {
    let path = log_path(home);
    let log = files::append(&path).map_err(Error::io("open", &path))?;
    let cannot = |error| Code::IoError.because(format!("cannot start the gateway: {error}"));
    let mut command = own_program().map_err(cannot)?;
    let mut child =
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log).spawn().map_err(cannot)?;
    let started = async {
        loop {
            let has_ended = !matches!(child.try_wait(), Ok(None));
            match Record::of_running(home)?.filter(&is_wanted) {
                Some(record) => return Ok(record),
                None if has_ended => {
                    return Err(child.wait_with_output().await.map_or_else(cannot, |ran| failure_of(&ran)));
                }
                None => sleep(POLL).await,
            }
        }
    };
    timeout(START_TIME, started).await.unwrap_or_else(|_| {
        let problem = format!("the gateway has not started within {} minutes", START_TIME.as_secs() / 60);
        Err(Code::IoError.because(problem).hint(format!("Its log is {}.", path.display())))
    })
}

/// Tells the process that started this one why it has failed. The log will not do, since the disk may be full.
pub fn report_failure(error: &Error) {
    let _ = io::stdout().write_all(&serde_json::to_vec(error).unwrap_or_default()).and_then(|()| io::stdout().flush());
}

/// What a run of this program has reported with [`report_failure`].
pub fn failure_of(ran: &Output) -> Error {
    match serde_json::from_slice::<Error>(&ran.stdout) {
        Ok(mut error) => {
            error.code = Code::IoError;
            error
        }
        Err(_) => Code::IoError.because(format!("the gateway ended as it started ({})", ran.status)),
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
