//! What every confined program gets, whatever its entry lists.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use mcpo_tools_os::{
    child::BEHIND_GATEWAY,
    confinement::{Confinement, HostRule},
    enforce, files,
    keeper::SpawnSpec,
};
use mcpo_tools_runtime::internal::Program;
use mcpo_tools_shared::{Code, Error};

use super::{network::is_proxy_variable, program::Finder, writable::Writable};
use crate::servers::start_context::StartContext;

/// What programs need of the system, beside its settings. `resolv.conf` is often a link out of `/etc`.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc/resolv.conf /opt /nix/store /var/cache/fontconfig \
    /dev/random /dev/urandom";
/// What the kernel tells of the machine's size and load. Serial numbers and other processes are not among it.
const KERNEL: &str = "/sys/devices/system /sys/fs/cgroup /sys/kernel/mm /proc/cpuinfo /proc/meminfo /proc/stat /proc/version \
    /proc/loadavg /proc/uptime /proc/vmstat /proc/filesystems /proc/sys/fs /proc/sys/vm /proc/sys/net/core \
    /proc/sys/kernel/osrelease /proc/sys/kernel/ostype /proc/sys/kernel/pid_max /proc/sys/kernel/random/uuid";
const DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];
/// The gateway's variables that a server gets, unless they may hold a password.
const BASE: &str = "PATH LANG LANGUAGE LC_ALL LC_CTYPE TZ USER LOGNAME SHELL TERM \
    http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY npm_config_registry NPM_CONFIG_REGISTRY UV_DEFAULT_INDEX UV_INDEX_URL";
/// Variables that are passed on like those in `BASE`. The server may also read the files that they name.
const CERTIFICATES: [&str; 6] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"];

/// A spawn spec with the system, the program, a private home and the network, and nothing that the entry lists.
pub fn minimal_spec(
    start: &StartContext,
    program: &Program,
    home: &Path,
    cwd: &Path,
    writable: &Writable,
) -> Result<SpawnSpec, Error> {
    files::create_folder(home)
        .map_err(|error| Code::IoError.because(format!("cannot make its home folder: {error}")))?;
    let is_passed = |(name, value): &(String, String)| {
        BASE.split(' ').chain(CERTIFICATES).any(|passed| passed == name) && (name == "PATH" || !value.contains('@'))
    };
    let mut env: Vec<_> = start.context().variables().into_iter().filter(is_passed).collect();
    env.push(("HOME".into(), home.to_string_lossy().into()));
    env.push((BEHIND_GATEWAY.into(), "1".into()));

    let value = |name: &str| {
        program.env.iter().chain(&env).find(|(key, _)| key == name).map(|(_, value)| OsString::from(value))
    };
    let finder = Finder { search_path: &value("PATH").unwrap_or_default(), cwd, writable };
    let mut read = finder.files(&program.command, &program.args);
    read.extend(SYSTEM.split_whitespace().chain(KERNEL.split_whitespace()).map(PathBuf::from));
    read.extend(enforce::system_settings());
    read.extend(CERTIFICATES.into_iter().filter_map(value).map(PathBuf::from));
    let read = start.context().protected.leave_out_of(read.iter().filter_map(|path| writable.resolve(path).ok()));
    let write = DEVICES.into_iter().map(PathBuf::from).chain([home.into()]).collect();
    let is_diagnosed = start.context().trial.is_some();
    let confinement = Confinement { read, write, hosts: None, is_diagnosed };
    Ok(SpawnSpec {
        command: program.command.clone(),
        args: program.args.clone(),
        env,
        cwd: Some(cwd.into()),
        reads_nothing: false,
        confinement: Some(confinement),
    })
}

/// The server connects by itself, since a proxy would take it anywhere. glibc and c-ares are told to look up by TCP.
pub fn restrict_network(spec: &mut SpawnSpec, hosts: Vec<HostRule>) {
    spec.env.retain(|(name, _)| !is_proxy_variable(name));
    spec.env.push(("RES_OPTIONS".into(), "use-vc".into()));
    if let Some(confinement) = &mut spec.confinement {
        confinement.hosts = Some(hosts);
    }
}
