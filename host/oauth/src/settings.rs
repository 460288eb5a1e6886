//! What a server's entry says about signing in.

/// A remote server, as far as signing in to it is concerned.
pub struct RemoteServer {
    pub name: String,
    /// The name under which the server's tokens are stored, which includes its project.
    pub store_name: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub oauth: OauthSettings,
}

/// An entry's `oauth` key.
pub struct OauthSettings {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scope: Option<String>,
    pub redirect_uri: Option<String>,
    pub issuer: Option<String>,
    pub resource: Resource,
    pub authorize_params: Vec<(String, String)>,
}

/// What is sent as the `resource` parameter of RFC 8707.
pub enum Resource {
    Discovered,
    Given(String),
    Omitted,
}
