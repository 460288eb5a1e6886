//! Finds the account with which a person signs in to a remote server.

use mcpo_tools_oauth::{Account, OauthSettings, RemoteServer, Resource};
use mcpo_tools_os::project::scoped_name;
use mcpo_tools_runtime::internal::{self, Launch, Remote};
use mcpo_tools_store::Home;

/// The owner's account if `person` is `None`.
pub fn account_at(home: &Home, launch: &Launch, remote: &Remote, person: Option<&str>) -> Account {
    let Remote { url, headers, oauth, .. } = remote.clone();
    let oauth = OauthSettings {
        client_id: oauth.client_id,
        client_secret: oauth.client_secret,
        scope: oauth.scope,
        redirect_uri: oauth.redirect_uri,
        issuer: oauth.issuer,
        resource: match oauth.resource {
            internal::Resource::Discovered => Resource::Discovered,
            internal::Resource::Given(resource) => Resource::Given(resource),
            internal::Resource::Omitted => Resource::Omitted,
        },
        authorize_params: oauth.authorize_params,
    };
    let store_name = scoped_name(&launch.name, launch.project_path().as_deref());
    Account::new(home, RemoteServer { name: launch.name.clone(), store_name, url, headers, oauth }, person)
}
