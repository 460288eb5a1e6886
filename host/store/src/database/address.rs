//! Reads `MCPO_STORE_URL`, which is a connection URI as libpq has it.

use std::{net::IpAddr, path::PathBuf, time::Duration};

use mcpo_tools_shared::Error;
use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};

use super::verification::Check;

const DEFAULT_PORT: u16 = 5432;
const CONNECT_TIME: Duration = Duration::from_secs(3);

pub struct Address {
    pub config: Config,
    pub check: Check,
    /// The certificates to trust in place of the system's.
    pub roots: Option<PathBuf>,
}

/// No message quotes the URL, since that holds a password.
fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::usage(format!("MCPO_STORE_URL {reason}")).hint("It looks like postgres://USER:PASSWORD@HOST:5432/DATABASE.")
}

impl Address {
    pub fn parse(url: &str) -> Result<Self, Error> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(invalid("is no PostgreSQL URL"));
        }
        // The client knows neither `sslrootcert` nor the modes that verify.
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let mut mode = None;
        let mut roots = None;
        let mut others = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => roots = Some(percent_decode_str(value).decode_utf8_lossy()),
                _ => others.push(parameter),
            }
        }
        let mut config: Config = format!("{place}?{}", others.join("&"))
            .parse()
            .map_err(|error| invalid(format!("cannot be read: {}", super::connections::explain(&error))))?;
        if config.get_hosts().is_empty() {
            return Err(invalid("names no host"));
        }
        let usual = if config.get_hosts().iter().all(is_local) { "prefer" } else { "verify-full" };
        let (ssl_mode, check) = match mode.unwrap_or(usual) {
            "disable" => (SslMode::Disable, Check::Nothing),
            "allow" | "prefer" => (SslMode::Prefer, Check::Nothing),
            "require" if roots.is_none() => (SslMode::Require, Check::Nothing),
            "require" | "verify-ca" => (SslMode::Require, Check::Issuer),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            _ => return Err(invalid("has an unknown sslmode")),
        };
        config.ssl_mode(ssl_mode).connect_timeout(CONNECT_TIME);
        if config.get_application_name().is_none() {
            config.application_name("mcpo-tools");
        }
        let roots = roots.filter(|path| path != "system").map(|path| path.into_owned().into());
        Ok(Self { config, check, roots })
    }

    pub fn name(&self) -> String {
        let host = self.config.get_hosts().first().map_or("", name_of);
        let port = self.config.get_ports().first().unwrap_or(&DEFAULT_PORT);
        format!("{host}:{port}/{}", self.config.get_dbname().or(self.config.get_user()).unwrap_or_default())
    }
}

/// A socket's folder counts as `localhost`.
#[allow(irrefutable_let_patterns, reason = "on Windows the client has no other kind of host")]
fn name_of(host: &Host) -> &str {
    if let Host::Tcp(name) = host { name } else { "localhost" }
}

fn is_local(host: &Host) -> bool {
    name_of(host) == "localhost" || name_of(host).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_on_another_machine_is_verified_unless_the_url_says_otherwise() {
        for (url, mode, check) in [
            ("postgres://u:p@db.example/d", SslMode::Require, Check::IssuerAndName),
            ("postgres://u:p@127.0.0.1/d?host=db.example", SslMode::Require, Check::IssuerAndName),
            ("postgresql://u:p@[::1]:1/d", SslMode::Prefer, Check::Nothing),
            ("postgres://u:p@db.example/d?sslmode=require", SslMode::Require, Check::Nothing),
            ("postgres://u:p@db.example/d?sslmode=require&sslrootcert=/ca.pem", SslMode::Require, Check::Issuer),
            ("postgres://u:p@db.example/d?sslmode=disable", SslMode::Disable, Check::Nothing),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!((address.config.get_ssl_mode(), address.check), (mode, check), "{url}");
        }
    }

    #[test]
    fn a_refusal_never_quotes_the_password() {
        for url in ["mysql://u:hunter2@h/d", "postgres://u:hunter2@h:x/d", "postgres://u:hunter2@h/d?sslmode=yes"] {
            let message = Address::parse(url).err().unwrap().message;
            assert!(message.starts_with("MCPO_STORE_URL") && !message.contains("hunter2"), "{message}");
        }
    }
}
