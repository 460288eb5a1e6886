//! The base list: the variables that every local server inherits. They describe the machine and its user, and programs
//! need them to start at all.

/// In capitals, since Windows ignores case, and the proxy and npm variables are in use in both cases.
const NAMES: &[&str] = &[
    // The user, home, shell, terminal, temporary folder, time zone and locale.
    "USER USERNAME LOGNAME HOME SHELL TERM COLORTERM TERMINFO NO_COLOR TMPDIR TMP TEMP TZ TZDIR LANG LANGUAGE PATH",
    // The desktop.
    "DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS DESKTOP_SESSION BROWSER WSL_DISTRO_NAME WSL_INTEROP",
    "__CF_USER_TEXT_ENCODING",
    // Certificates.
    "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA REQUESTS_CA_BUNDLE CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO NIX_SSL_CERT_FILE",
    // Proxies.
    "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NODE_USE_ENV_PROXY",
    // Package indexes.
    "GOPROXY GOPRIVATE GONOSUMDB GOSUMDB",
    // Docker.
    "DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY DOCKER_API_VERSION",
    "DOCKER_DEFAULT_PLATFORM CONTAINER_HOST",
    // Version managers.
    "CARGO_HOME GOPATH GOROOT JAVA_HOME DOTNET_ROOT PNPM_HOME BUN_INSTALL DENO_DIR N_PREFIX CONDA_PREFIX",
    // Windows.
    "ALLUSERSPROFILE APPDATA COMMONPROGRAMFILES COMMONPROGRAMFILES(X86) COMMONPROGRAMW6432 COMPUTERNAME COMSPEC",
    "HOMEDRIVE HOMEPATH LOCALAPPDATA NUMBER_OF_PROCESSORS OS PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES",
    "PROGRAMFILES(X86) PROGRAMW6432 PSMODULEPATH PUBLIC SYSTEMDRIVE SYSTEMROOT USERDOMAIN USERPROFILE WINDIR",
];
/// Families of settings: the locale, XDG, package indexes and version managers.
const PREFIXES: &str = "LC_ XDG_ NPM_CONFIG_ PIP_ UV_ ASDF_ COREPACK_ FNM_ MISE_ NODENV_ NVM_ PYENV_ RBENV_ RUSTUP_ \
    SDKMAN_ VOLTA_";
/// A member of a family whose name has one of these, such as `UV_PUBLISH_TOKEN`, is a credential and not a setting.
const CREDENTIALS: [&str; 7] = ["TOKEN", "SECRET", "PASS", "AUTH", "KEY", "CREDENTIAL", "OTP"];

pub fn is_base(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_setting = PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
        && !CREDENTIALS.iter().any(|word| name.contains(word));
    is_setting || NAMES.iter().flat_map(|names| names.split(' ')).any(|known| known == name)
}

/// Whether `inheritEnv` can pass a variable. Our own settings hold our privilege, and what a shell notes about the
/// running command is wrong for any other process.
pub fn is_inheritable(name: &str) -> bool {
    !name.starts_with("MCPO_") && !name.contains('=') && !["", "_", "PWD", "OLDPWD", "SHLVL"].contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_base_list_has_settings_and_no_credential() {
        for name in ["Path", "https_proxy", "npm_config_registry", "XAUTHORITY", "LC_ALL", "NVM_DIR"] {
            assert!(is_base(name), "{name}");
        }
        for name in ["GH_TOKEN", "UV_PUBLISH_TOKEN", "npm_config__authToken", "DOCKER_PASSWORD", "SSH_AUTH_SOCK", ""] {
            assert!(!is_base(name), "{name}");
        }
    }
}
