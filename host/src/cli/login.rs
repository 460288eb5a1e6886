//! `login` and `logout`.

use std::{io, net::SocketAddr, thread, time::Duration};

use http::{Request, StatusCode};
use tokio::{net::TcpListener, sync::mpsc, time::timeout};
use url::Url;

use super::{daemons::launcher, exit::Result, orders, output, session::Session};
use crate::{
    daemon::control::{self, Order},
    error::Fault,
    http::server,
    oauth::{Account, Login},
    os::desktop::open_in_browser,
    seam::Runner,
    store::{Stage, TokenFile},
    text,
    tool::request::GetServer,
};

const LOGIN_TIME: Duration = Duration::from_mins(10);
const PASTE: &str =
    "If the browser is on another machine, it ends on a page that does not load. Paste that page's address here.";

pub async fn login(session: &Session, name: &str, no_browser: bool) -> Result {
    let account = account(session, name).await?;
    let listener = listen(&account).await;
    // A pasted redirect needs no port.
    let listening = listener.as_ref().map_or(SocketAddr::from(([127, 0, 0, 1], 0)), |(_, address)| *address);
    let login = Login::begin(account, listening).await?;

    output::remark("note", &format!("To sign in to {name}, open this address in a browser:"));
    output::line(&login.address)?;
    if !no_browser && let Err(error) = open_in_browser(login.address.as_str()) {
        output::remark("note", &format!("No browser could be opened: {error}."));
    }
    output::remark("note", PASTE);
    let redirect = timeout(LOGIN_TIME, redirect(&login, listener.map(|(listener, _)| listener))).await;
    let redirect = redirect.ok().flatten().ok_or_else(|| Fault::new("login_failed", "the sign-in was not finished"))?;
    login.finish(&redirect).await?;

    output::line(format!("Signed in to {}", text::line(name)))?;
    if orders::own_gateway(session).is_some() { orders::restart(session, name).await } else { Ok(()) }
}

pub async fn logout(session: &Session, name: &str) -> Result {
    let file = TokenFile::new(&session.invoker.home, name);
    let deleting = async {
        let _lock = file.lock().await?;
        file.delete()
    };
    if !deleting.await.map_err(|error| Fault::new("io_error", format!("cannot delete the tokens: {error}")))? {
        return output::line(format!("There are no tokens for {}", text::line(name)));
    }
    if let Some(gateway) = orders::own_gateway(session) {
        control::send(&gateway, Order::Restart(name)).await?;
    }
    output::line(format!("Signed out of {}", text::line(name)))
}

async fn account(session: &Session, name: &str) -> Result<Account> {
    // This says why a name is wrong.
    session.call(GetServer { server_name: name.into(), wait_seconds: None }).await.read::<serde::de::IgnoredAny>()?;
    let cannot = |reason: &str| Fault::new("login_failed", format!("cannot sign in to {name}: {reason}"));
    let runs_mcpo =
        orders::own_gateway(session).map_or(session.invoker.settings.base_url.is_some(), |gateway| !gateway.builtin);
    if runs_mcpo {
        return Err(cannot("only the built-in gateway of this home folder uses these tokens")
            .hint("mcpo signs in by itself.")
            .into());
    }
    let mut launcher = launcher(&session.invoker)?;
    launcher.config = session.invoker.target().config.unwrap_or(launcher.config);
    let config =
        Stage::read(&launcher.config).map_err(|reason| cannot(&reason))?.map(|file| file.bytes).unwrap_or_default();
    let launches = launcher.plan(&config).await.map_err(|reason| cannot(&reason))?;
    let launch = launches.iter().find(|launch| launch.name == name).ok_or_else(|| cannot("it is disabled"))?;
    match launcher.prepare(launch).await.map_err(|reason| cannot(&reason))?.runner {
        Runner::Remote(remote) => Ok(Account::new(&session.invoker.home, name, &remote)),
        Runner::Program(_) => {
            Err(cannot("it is a local program").hint("Give it its credentials in env or envFile.").into())
        }
        Runner::Mcpo(_) => Err(cannot("the engine is mcpo, which signs in by itself").into()),
    }
}

async fn listen(account: &Account) -> Option<(TcpListener, SocketAddr)> {
    let port = match account.fixed_redirect() {
        Some(redirect) => redirect.parse::<Url>().ok()?.port()?,
        None => 0,
    };
    server::listen("127.0.0.1", port).await.inspect_err(|fault| output::remark("warning", &fault.message)).ok()
}

/// The redirect that answers the sign-in, from the browser or as it is pasted. `None` once neither can come.
async fn redirect(login: &Login, listener: Option<TcpListener>) -> Option<Url> {
    let (pasted, mut arrivals) = mpsc::unbounded_channel();
    if let Some(listener) = listener {
        let visited = pasted.clone();
        tokio::spawn(server::serve(listener, move |request: Request<_>| {
            let _ = visited.send((format!("http://localhost{}", request.uri()), false));
            async {
                server::response(
                    StatusCode::OK,
                    "text/plain",
                    "You can close this page. The terminal says how the sign-in went.",
                )
            }
        }));
    }
    thread::spawn(move || io::stdin().lines().map_while(io::Result::ok).try_for_each(|line| pasted.send((line, true))));
    loop {
        let (text, is_pasted) = arrivals.recv().await?;
        match text.trim().trim_matches(['"', '\'']).parse() {
            Ok(redirect) if login.is_answered_by(&redirect) => return Some(redirect),
            _ if is_pasted && !text.trim().is_empty() => {
                output::remark(
                    "warning",
                    "That is not the address that this sign-in ends on. It has code= and state= in it.",
                );
            }
            _ => {}
        }
    }
}
