//! `mcpo_install_runtime`.

use std::time::Duration;

use mcpo_tools_os::{child::Tail, files, locks, process::venv_program};
use mcpo_tools_shared::{Code, Error};
use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    interpreter::{Output, Python, not_found, version_numbers},
    process::Process,
    runtime::Runtime,
};
use crate::{
    grant::Grant,
    internal::{Load, McpoSetup},
    sandbox::Component,
    tool::Outcome,
};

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

pub async fn install(
    runtime: &Runtime,
    component: &Component,
    spec: Option<&str>,
    grant: &Grant,
) -> Result<Outcome, Error> {
    if !grant.install {
        return Err(Code::Forbidden
            .because("installing needs the UNSANDBOXED_EXEC privilege, since pip runs a package's code")
            .hint("The operator can grant it with --grant unsandboxed-exec or MCPO_PRIVILEGES=UNSANDBOXED_EXEC."));
    }
    let spec = spec.unwrap_or(DEFAULT_SPEC).trim();
    if spec.is_empty() || spec.starts_with('-') || spec.contains(char::is_control) || spec.len() > 4096 {
        return Err(Code::InvalidPackageSpec
            .because("package_spec must be one pip requirement, and not an option")
            .hint(format!("For example {DEFAULT_SPEC}.")));
    }
    let path = runtime.venv.with_extension("lock");
    let file = files::append(&path).map_err(Error::io("lock", &path))?;
    let _lock = locks::lock(file, PIP_TIME).await.map_err(Error::io("lock", &path))?;
    install_within(runtime, component, spec, PIP_TIME).await
}

async fn install_within(
    runtime: &Runtime,
    component: &Component,
    spec: &str,
    pip_time: Duration,
) -> Result<Outcome, Error> {
    let python = interpreter(runtime).await?;
    let deadline = Instant::now() + pip_time;
    let mut output = pip(runtime, &python, &[spec], deadline).await?;
    let Some(mcpo_version) = python.mcpo_version().await else {
        return Err(failure(Code::RuntimeWontStart, "pip succeeded, but mcpo is not installed", output)
            .hint(format!("Install {DEFAULT_SPEC} too.")));
    };
    let mut proof = prove(runtime, component).await;
    if proof.is_err() && version_numbers(&mcpo_version).as_slice() <= LAST_UNBOUNDED.as_slice() {
        output = pip(runtime, &python, &[&[spec][..], &BOUNDS].concat(), deadline).await?;
        proof = prove(runtime, component).await;
    }
    if let Err(error) = proof {
        output.stderr_tail = error.message;
        let message = format!("mcpo {mcpo_version} is installed, but does not start");
        return Err(failure(Code::RuntimeWontStart, &message, output).hint("stderr_tail has its own words."));
    }
    Ok(Outcome::of(&Installed { ok: true, mcpo_version, python: python.path.to_string_lossy().into(), output }))
}

fn failure(code: Code, message: &str, output: Output) -> Error {
    let error = code.because(message).with("exit_code", output.exit_code);
    error.with("stdout_tail", output.stdout_tail).with("stderr_tail", output.stderr_tail)
}

/// Makes the private environment if that is the one to use and it is missing or half made.
async fn interpreter(runtime: &Runtime) -> Result<Python, Error> {
    let python = runtime.python();
    let venv = &runtime.venv;
    let version = python.version().await;
    if runtime.configured.is_some() {
        return version.map(|_| python);
    }
    if version.is_ok() && venv_program(venv, "pip").exists() {
        return Ok(python);
    }
    runtime.report("Creating a virtual environment");
    let arguments = ["-m", "venv", "--clear", &venv.to_string_lossy()];
    let made = runtime.system_python().await?.run(&arguments, |_| {}).await.map_err(Error::io("create", venv))?;
    if made.exit_code != Some(0) {
        let words = format!("{}{}", made.stdout_tail, made.stderr_tail);
        return Err(not_found(&format!("Python cannot create a virtual environment: {}", words.trim()))
            .hint("On Debian and Ubuntu, install python3-venv."));
    }
    Ok(python)
}

async fn pip(runtime: &Runtime, python: &Python, specs: &[&str], deadline: Instant) -> Result<Output, Error> {
    let arguments = [&["-m", "pip", "install"], specs].concat();
    let run = async { python.for_pip().await.run(&arguments, |line| runtime.report(line)).await };
    let output = timeout_at(deadline, run).await.map_err(|_| {
        Code::PipTimeout.because("pip ran out of time and was killed").hint("Check the network and pip's index.")
    })?;
    let output = output.map_err(Error::io("run", &python.path))?;
    match output.exit_code {
        Some(0) => Ok(output),
        _ => Err(failure(Code::PipFailed, "pip could not install the package", output)
            .hint("stderr_tail has pip's own words.")),
    }
}

/// Starts mcpo with a server of one tool. The error's message is mcpo's log.
pub async fn prove(runtime: &Runtime, component: &Component) -> Result<(), Error> {
    runtime.report("Starting mcpo to check it");
    let python = runtime.python().path;
    let entry = json!({ "command": python.to_string_lossy(), "args": ["-P", "-c", include_str!("probe_server.py")] });
    let setup = McpoSetup { config: json!({ "mcpServers": { "probe": entry } }).to_string(), local: true };
    let log = Tail::default();
    let tail = log.clone();
    let started = Process::start(runtime, "probe", &setup, None, None, move |line| tail.push(line)).await;
    let mut process = started.map_err(|error| Code::RuntimeWontStart.because(error))?;
    let load = timeout(START_TIME, process.loaded(component)).await;
    process.stop().await;
    if load == Ok(Load::HasTools) { Ok(()) } else { Err(Code::RuntimeWontStart.because(log.text())) }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;
    use crate::settings::Settings;
    use mcpo_tools_store::Home;

    #[tokio::test]
    async fn a_pip_that_hangs_is_killed_with_its_children() {
        let home = tempfile::tempdir().unwrap();
        let python = home.path().join("python");
        let pipe = home.path().join("pipe");
        rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, 0o600.into()).unwrap();
        let script =
            format!("#!/bin/sh\n[ $1 = --version ] && exec echo Python 3.12.0\nsleep 600 >{} & wait\n", pipe.display());
        fs::write(&python, script).unwrap();
        fs::set_permissions(&python, fs::Permissions::from_mode(0o700)).unwrap();
        let settings = Settings { python: Some(python), ..Settings::default() };
        let home = Home::new(Some(home.path())).unwrap();
        let runtime = Runtime::new(&settings, &home);
        let component = Component::load(&settings, &home, false).unwrap();

        // The pipe ends only when `sleep` does.
        let child_ended = std::thread::spawn(move || fs::read(pipe));
        let error = install_within(&runtime, &component, "mcpo", Duration::from_secs(2)).await.unwrap_err();
        assert_eq!(error.code, Code::PipTimeout);
        assert!(child_ended.join().unwrap().unwrap().is_empty());
    }
}
