//! The Landlock rules.

use std::{
    fs, io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    process,
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fstat, open};

use crate::{confinement::Confinement, files::is_open_at};

#[derive(Clone, Copy)]
pub struct Kernel {
    /// Whether Landlock can stop signals, which it can from Linux 6.12 on.
    pub scopes_signals: bool,
}

impl Kernel {
    pub fn detect() -> io::Result<Self> {
        let known = [true, false].map(|scopes_signals| Self { scopes_signals });
        let supported = known.into_iter().find(|kernel| kernel.empty_ruleset(true).is_ok());
        supported.ok_or_else(|| io::Error::other("this kernel lacks Landlock 4, which came with Linux 6.7"))
    }

    fn abi(self) -> ABI {
        if self.scopes_signals { ABI::V6 } else { ABI::V4 }
    }

    /// A ruleset that denies everything. Fails if the kernel would enforce any less.
    fn empty_ruleset(self, denies_tcp: bool) -> Result<RulesetCreated, RulesetError> {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let mut ruleset = strict.handle_access(AccessFs::from_all(self.abi()))?;
        if denies_tcp {
            ruleset = ruleset.handle_access(AccessNet::from_all(self.abi()))?;
        }
        if self.scopes_signals {
            ruleset = ruleset.scope(Scope::from_all(self.abi()))?;
        }
        ruleset.create()
    }
}

/// With a list of hosts, only the supervisor can connect, so a process that has lost it has no network.
pub fn restrict(confinement: &Confinement, kernel: Kernel) -> io::Result<()> {
    let reading = AccessFs::from_read(kernel.abi());
    let writing = AccessFs::from_all(kernel.abi()) & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    // The files of /proc would show every process's command line, so the supervisor opens those of the other confined
    // processes. Chromium counts its threads in the folders.
    let own_process = PathBuf::from(format!("/proc/{}", process::id()));
    let processes = PathBuf::from("/proc");
    let read = confinement.read.iter().chain([&own_process]).map(|path| (path, reading));
    // Each use of this device makes a new terminal.
    let terminals = fs::canonicalize("/dev/ptmx").unwrap_or_default();
    let grants = read.chain([(&processes, AccessFs::ReadDir.into()), (&terminals, AccessFs::from_file(kernel.abi()))]);
    let grants = grants.chain(confinement.write.iter().map(|path| (path, writing)));
    let rules = grants.filter_map(|(path, access)| rule(path, access, kernel)).map(Ok::<_, RulesetError>);
    let restricted =
        kernel.empty_ruleset(confinement.hosts.is_some()).and_then(|ruleset| ruleset.add_rules(rules)?.restrict_self());
    restricted.map(drop).map_err(io::Error::other)
}

/// The kernel gets the very object that is at the path which was checked, and nothing that a link leads to by now.
fn rule(path: &Path, access: BitFlags<AccessFs>, kernel: Kernel) -> Option<PathBeneath<OwnedFd>> {
    let object = open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let is_folder = FileType::from_raw_mode(fstat(&object).ok()?.st_mode).is_dir();
    let access = if is_folder { access } else { access & AccessFs::from_file(kernel.abi()) };
    is_open_at(&object, path).then(|| PathBeneath::new(object, access))
}
