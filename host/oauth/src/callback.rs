//! Waits for the redirect with which a person's sign-in ends.

use mcpo_tools_store::Home;
use std::{net::SocketAddr, time::Duration};

use axum::Router;
use http::Uri;
use mcpo_tools_http::server;
use mcpo_tools_shared::{Code, Error};
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet, time::timeout};
use url::Url;

use crate::{
    account::Account,
    login::{Login, answers},
};

pub const LOGIN_TIME: Duration = Duration::from_mins(10);
const DONE_PAGE: &str = "You can close this page. mcpo-tools says how the sign-in went.";

pub struct PendingLogin {
    /// Why the redirect can only be pasted.
    pub warning: Option<Error>,
    pub login: Login,
    home: Home,
    redirects: mpsc::Receiver<Url>,
    _listening: JoinSet<std::convert::Infallible>,
}

/// Takes the redirect, from the browser or as it is pasted.
#[derive(Clone)]
pub struct Callback {
    /// Where the person has to go.
    pub address: Url,
    redirects: mpsc::Sender<Url>,
}

impl Callback {
    pub const MISMATCH: &str = "That is not the address that this sign-in ends on. It has code= and state= in it.";

    /// An address as a person pastes it.
    pub fn parse(text: &str) -> Option<Url> {
        text.trim().trim_matches(['"', '\'']).parse().ok()
    }

    /// False if `text` is not the address that answers this sign-in.
    pub fn offer(&self, text: &str) -> bool {
        Self::parse(text)
            .filter(|redirect| answers(redirect, &self.address))
            .map(|url| self.redirects.try_send(url))
            .is_some()
    }
}

impl PendingLogin {
    /// `landing` is an address at which the caller takes redirects itself.
    pub async fn begin(account: Account, landing: Option<String>) -> Result<(Self, Callback), Error> {
        let account = account.returning_to(landing.clone());
        let is_taken = landing.is_some() && account.fixed_redirect() == landing.as_deref();
        let (listener, warning) = match if is_taken { Ok(None) } else { listen(&account).await } {
            Ok(listener) => (listener, None),
            Err(error) => (None, Some(error)),
        };
        // A pasted redirect needs no port.
        let landing = listener.as_ref().map_or(SocketAddr::from(([127, 0, 0, 1], 0)), |(_, address)| *address);
        let home = account.home.clone();
        let login = Login::begin(account, landing).await?;
        let (sender, redirects) = mpsc::channel(1);
        let callback = Callback { address: login.address.clone(), redirects: sender };
        let mut listening = JoinSet::new();
        if let Some((listener, _)) = listener {
            let callback = callback.clone();
            let router = Router::new().fallback(async move |uri: Uri| {
                callback.offer(&format!("http://localhost{uri}"));
                DONE_PAGE
            });
            listening.spawn(server::serve(listener, router));
        }
        Ok((Self { warning, login, home, redirects, _listening: listening }, callback))
    }

    pub fn offers_device_grant(&self) -> bool {
        self.login.offers_device_grant
    }

    /// Gives up once no [`Callback`] is left.
    pub async fn redirect(&mut self) -> Option<Url> {
        timeout(LOGIN_TIME, self.redirects.recv()).await.ok().flatten()
    }

    /// Waits for the redirect, and stores the tokens.
    pub async fn finish(mut self) -> Result<Option<&'static str>, Error> {
        let redirect =
            self.redirect().await.ok_or_else(|| Code::LoginFailed.because("the sign-in was not finished"))?;
        self.login.finish(&redirect, &self.home).await
    }
}

/// `None` if the account's own redirect names no port.
async fn listen(account: &Account) -> Result<Option<(TcpListener, SocketAddr)>, Error> {
    let port = account.fixed_redirect().map_or(Some(0), |redirect| redirect.parse::<Url>().ok()?.port());
    let Some(port) = port else { return Ok(None) };
    server::listen("127.0.0.1", port).await.map(Some)
}
