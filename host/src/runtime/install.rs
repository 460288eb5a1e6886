//! `mcpo_install_runtime`.

use std::{io, time::Duration};

use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    Launch, Process,
    python::{Output, Python, TAIL_CHARS, not_found, version_numbers},
    tail,
};
use crate::{Outcome, Privilege, files, handle::Host, outcome::Fault};

const DEFAULT_SPEC: &str = "mcpo>=0.0.20";
const PIP_TIME: Duration = Duration::from_secs(600);
const START_TIME: Duration = Duration::from_secs(60);
/// mcpo up to this version declares no upper bounds, and cannot start on newer releases of these.
const LAST_UNBOUNDED: [u32; 3] = [0, 0, 20];
const BOUNDS: [&str; 2] = ["mcp<2", "fastapi>=0.137,<0.145"];

#[derive(Serialize)]
struct Installed {
    ok: bool,
    mcpo_version: String,
    python: String,
    #[serde(flatten)]
    output: Output,
}

pub async fn install(host: &Host, spec: Option<&str>, privilege: Privilege) -> Result<Outcome, Fault> {
    if !privilege.opens_gate() {
        return Err(Fault::new(
            "forbidden",
            "installing needs the UNSANDBOXED_EXEC privilege, since pip runs a package's code",
        )
        .hint("The operator can grant it with --grant unsandboxed-exec or MCPO_PRIVILEGES=UNSANDBOXED_EXEC."));
    }
    let spec = spec.unwrap_or(DEFAULT_SPEC).trim();
    if spec.is_empty() || spec.starts_with('-') || spec.contains(char::is_control) || spec.len() > 4096 {
        return Err(Fault::new("invalid_package_spec", "package_spec must be one pip requirement, and not an option")
            .hint(format!("For example {DEFAULT_SPEC}.")));
    }
    let lock = host.home.venv.with_extension("lock");
    let _lock = async { files::lock(files::append(&lock)?).await }.await.map_err(Fault::io("lock", &lock))?;
    install_within(host, spec, PIP_TIME).await
}

async fn install_within(host: &Host, spec: &str, pip_time: Duration) -> Result<Outcome, Fault> {
    let python = interpreter(host).await?;
    let deadline = Instant::now() + pip_time;
    let mut output = pip(host, &python, &[spec], deadline).await?;
    let Some(mcpo_version) = python.mcpo_version().await else {
        return Err(failure("runtime_wont_start", "pip succeeded, but mcpo is not installed", output)
            .hint(format!("Install {DEFAULT_SPEC} too.")));
    };
    let mut proof = prove(host, &python).await;
    if proof.is_err() && version_numbers(&mcpo_version).as_slice() <= LAST_UNBOUNDED.as_slice() {
        output = pip(host, &python, &[&[spec][..], &BOUNDS].concat(), deadline).await?;
        proof = prove(host, &python).await;
    }
    if let Err(log) = proof {
        output.stderr_tail = tail(&log, TAIL_CHARS).into();
        let message = format!("mcpo {mcpo_version} is installed, but does not start");
        return Err(failure("runtime_wont_start", &message, output).hint("stderr_tail has its own words."));
    }
    Ok(Outcome::of(&Installed { ok: true, mcpo_version, python: python.path.to_string_lossy().into(), output }))
}

fn failure(code: &str, message: &str, output: Output) -> Fault {
    let fault = Fault::new(code, message).with("exit_code", output.exit_code);
    fault.with("stdout_tail", output.stdout_tail).with("stderr_tail", output.stderr_tail)
}

/// Makes the private environment if that is the one to use and it is missing or half made.
async fn interpreter(host: &Host) -> Result<Python, Fault> {
    let (python, venv) = (Python::chosen(host), &host.home.venv);
    match python.version().await {
        usable if host.settings.python.is_some() => return usable.map(|_| python),
        Ok(_) if venv.join("bin/pip").exists() => return Ok(python),
        _ => host.progress.send_replace("Creating a virtual environment".into()),
    };
    let arguments = ["-m", "venv", "--clear", &venv.to_string_lossy()];
    let made = Python::system(host).await?.run(&arguments, |_| {}).await.map_err(Fault::io("create", venv))?;
    if made.exit_code != Some(0) {
        let words = format!("{}{}", made.stdout_tail, made.stderr_tail);
        return Err(not_found(&format!("Python cannot create a virtual environment: {}", words.trim()))
            .hint("On Debian and Ubuntu, install python3-venv."));
    }
    Ok(python)
}

async fn pip(host: &Host, python: &Python, specs: &[&str], deadline: Instant) -> Result<Output, Fault> {
    let arguments = [&["-m", "pip", "install"], specs].concat();
    let run = python.run(&arguments, |line| drop(host.progress.send_replace(line.trim().into())));
    let output = timeout_at(deadline, run).await.map_err(|_| {
        Fault::new("pip_timeout", "pip ran out of time and was killed").hint("Check the network and pip's index.")
    })?;
    let output = output.map_err(Fault::io("run", &python.path))?;
    match output.exit_code {
        Some(0) => Ok(output),
        _ => {
            Err(failure("pip_failed", "pip could not install the package", output)
                .hint("stderr_tail has pip's own words."))
        }
    }
}

/// Starts mcpo with a server of one tool. The error is mcpo's log.
pub async fn prove(host: &Host, python: &Python) -> Result<(), String> {
    host.progress.send_replace("Starting mcpo to check it".into());
    let entry =
        json!({ "command": python.path.to_string_lossy(), "args": ["-P", "-c", include_str!("probe_server.py")] });
    let launch = Launch { name: "probe".into(), entry, ..Launch::default() };
    let started: io::Result<_> = Process::start(host, python, &launch, |_| {}).await;
    let mut process = started.map_err(|error| error.to_string())?;
    let ready = timeout(START_TIME, process.ready(host)).await.unwrap_or(false);
    let log = process.stop().await;
    if ready { Ok(()) } else { Err(log) }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;
    use crate::{Settings, handle::Options};

    #[tokio::test]
    async fn a_pip_that_hangs_is_killed_with_its_children() {
        let home = tempfile::tempdir().unwrap();
        let (python, pipe) = (home.path().join("python"), home.path().join("pipe"));
        rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, 0o600.into()).unwrap();
        let script =
            format!("#!/bin/sh\n[ $1 = --version ] && exec echo Python 3.12.0\nsleep 600 >{} & wait\n", pipe.display());
        fs::write(&python, script).unwrap();
        fs::set_permissions(&python, fs::Permissions::from_mode(0o700)).unwrap();
        let settings = Settings { python: Some(python), home: Some(home.path().into()), ..Settings::default() };
        let host = Host::new(settings, Options::default()).unwrap();

        // The pipe ends only when `sleep` does.
        let child_ended = std::thread::spawn(move || fs::read(pipe));
        let fault = install_within(&host, "mcpo", Duration::from_secs(2)).await.unwrap_err();
        assert_eq!(&*fault.error, "pip_timeout");
        assert!(child_ended.join().unwrap().unwrap().is_empty());
    }
}
