//! `login` and `logout`.

use std::{io, thread};

use mcpo_tools_gateway::control;
use mcpo_tools_oauth::{Account, Callback, DeviceLogin, PendingLogin};
use mcpo_tools_os::{
    desktop::open_in_browser,
    project::{personal_name, scoped_name},
};
use mcpo_tools_runtime::tool::request::GetServer;
use mcpo_tools_shared::{Code, text};
use mcpo_tools_store::{ConfigCopy, TokenFile};

use super::{
    args::Login,
    control::{own_gateway, restart, restart_command},
    exit::Result,
    output, people,
    session::Session,
    up::context,
};

const PASTE: &str =
    "If the browser is on another machine, it ends on a page that does not load. Paste that page's address here.";

pub async fn login(session: &Session, Login { server: name, no_browser, device, application, whose }: Login) -> Result {
    let person = people::store_name(session, whose.user.as_deref()).await?;
    let account = account(session, &name, person.as_deref()).await?;
    let warning = match (application, device) {
        (true, _) => account.become_application().await.map(|()| None)?,
        (_, true) => with_device(account).await?,
        _ => with_browser(account, &name, no_browser).await?,
    };
    warning.into_iter().for_each(|warning| output::remark("warning", warning));
    output::line(format!("Signed in to {}", text::line(&name)))?;
    // A person's own instance notices its tokens by itself.
    if own_gateway(session).is_some() && whose.user.is_none() { restart(session, &name).await } else { Ok(()) }
}

async fn with_device(account: Account) -> Result<Option<&'static str>> {
    let login = DeviceLogin::begin(account).await?;
    output::remark("note", "Open this address in a browser on any machine, and enter the code below it:");
    output::line(format!("{}\n{}", text::revealed(&login.address), text::revealed(&login.user_code)))?;
    Ok(login.finish().await?)
}

async fn with_browser(account: Account, name: &str, no_browser: bool) -> Result<Option<&'static str>> {
    let (pending, callback) = PendingLogin::begin(account, None).await?;
    if let Some(error) = &pending.warning {
        output::remark("warning", &error.message);
    }
    output::remark("note", &format!("To sign in to {name}, open this address in a browser:"));
    output::line(&callback.address)?;
    if !no_browser && let Err(error) = open_in_browser(callback.address.as_str()) {
        output::remark("note", &format!("No browser could be opened: {error}."));
    }
    output::remark("note", PASTE);
    thread::spawn(move || take_pasted(&callback));
    if no_browser && pending.offers_device_grant() {
        output::hint("This provider also offers --device, which needs no pasting.");
    }
    Ok(pending.finish().await?)
}

pub async fn logout(session: &Session, name: &str, user: Option<&str>) -> Result {
    let person = people::store_name(session, user).await?;
    let person = person.as_deref();
    let file = TokenFile::new(&session.invoker.home, &personal_name(&session.store_name(name).await, person));
    if let Ok(account) = account(session, name, person).await
        && let Err(cause) = account.revoke().await
    {
        output::remark("warning", &format!("the provider has not revoked the tokens: {}", text::clip(&cause.message)));
    }
    if !file.sign_out().await? {
        return output::line(format!("There are no tokens for {}", text::line(name)));
    }
    if let Some(gateway) = own_gateway(session) {
        control::send(&gateway, restart_command(session, name)).await?;
    }
    output::line(format!("Signed out of {}", text::line(name)))
}

pub async fn account(session: &Session, name: &str, person: Option<&str>) -> Result<Account> {
    // `get_server` is called only for its error, which explains a wrong name.
    session.call(GetServer { server_name: name.into(), wait_seconds: None }).await.read::<serde::de::IgnoredAny>()?;
    let cannot = |reason: &str| Code::LoginFailed.because(format!("cannot sign in to {name}: {reason}"));
    let runs_mcpo =
        own_gateway(session).map_or(session.invoker.settings.base_url.is_some(), |gateway| !gateway.builtin);
    if runs_mcpo {
        return Err(cannot("only the built-in gateway of this home folder uses these tokens")
            .hint("mcpo signs in by itself.")
            .into());
    }
    let context = context(session).await?;
    let config = ConfigCopy::read(&context.config)
        .map_err(|error| cannot(&error.message))?
        .map(|file| file.bytes)
        .unwrap_or_default();
    let launches = context.plan(&config).await.map_err(|error| cannot(&error.message))?.launches;
    let store_name = session.store_name(name).await;
    let launch = launches
        .iter()
        .find(|launch| scoped_name(&launch.name, launch.project_path().as_deref()) == store_name)
        .ok_or_else(|| cannot("it is disabled"))?;
    Ok(context.account(launch, person).await?)
}

fn take_pasted(callback: &Callback) {
    for line in io::stdin().lines().map_while(io::Result::ok) {
        if !line.trim().is_empty() && !callback.offer(&line) {
            output::remark("warning", Callback::MISMATCH);
        }
    }
}
