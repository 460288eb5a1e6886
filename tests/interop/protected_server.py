"""A protected MCP server and its authorization server, both from the official Python SDK, in a thread of the test."""

import contextlib
import secrets
import socket
import threading
import time

import uvicorn
from mcp.server.auth.handlers.metadata import MetadataHandler
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizeError,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.routes import build_metadata
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.fastmcp import Context, FastMCP
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.responses import JSONResponse
from starlette.routing import Route

SCOPE = "read"


class Provider:
    """Keeps clients and tokens for the SDK's handlers. A code or a refresh token is good for one use."""

    def __init__(self, url):
        self.url = url
        self.consents, self.lifetime = True, 3600
        self.clients, self.codes, self.access_tokens, self.refresh_tokens = {}, {}, {}, {}
        # The grant of each token request that succeeded, every token given out, and every used one that came back.
        self.grants, self.issued, self.reused = [], [], []
        # The target and the Authorization header of each request.
        self.requests = []

    def add_client(self, client_id, secret=None, redirect="http://127.0.0.1/unused"):
        self.clients[client_id] = OAuthClientInformationFull(
            client_id=client_id,
            client_secret=secret,
            redirect_uris=[redirect],
            scope=SCOPE,
            token_endpoint_auth_method="client_secret_post" if secret else "none",
        )

    def issue(self, grant, client, scopes, resource):
        access, refresh = secrets.token_hex(16), None if grant == "client_credentials" else secrets.token_hex(16)
        owner = {"client_id": client.client_id, "scopes": scopes, "resource": resource}
        self.access_tokens[access] = AccessToken(token=access, **owner), time.time() + self.lifetime
        if refresh:
            self.refresh_tokens[refresh] = RefreshToken(token=refresh, **owner)
        self.issued += filter(None, [access, refresh])
        self.grants.append(grant)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime, scope=" ".join(scopes))

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        if not self.consents:
            raise AuthorizeError("access_denied", "The user said no")
        code, asked = secrets.token_hex(16), params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []}
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 300, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, _client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self.issue("authorization_code", client, code.scopes, code.resource)

    async def load_refresh_token(self, _client, token):
        if token not in self.refresh_tokens:
            self.reused.append(token)
        return self.refresh_tokens.pop(token, None)

    async def exchange_refresh_token(self, client, token, scopes):
        return self.issue("refresh_token", client, scopes, token.resource)

    async def load_access_token(self, token):
        access, end = self.access_tokens.get(token, (None, 0))
        return access if time.time() < end else None


def add_tools(server):
    @server.tool()
    def whoami() -> str:
        return get_access_token().client_id

    @server.tool()
    async def repeat_token(context: Context, fail: bool = False) -> str:
        words = f"you sent {get_access_token().token}"
        await context.warning(words)
        if fail:
            raise ValueError(words)
        return words


def client_credentials_routes(provider, settings):
    """The SDK lacks this grant. These take the place of its token endpoint and its metadata."""

    async def token(request):
        form = await request.form()
        try:
            client = await ClientAuthenticator(provider).authenticate_request(request)
        except AuthenticationError as error:
            return JSONResponse({"error": "invalid_client", "error_description": error.message}, 401)
        if form["grant_type"] != "client_credentials":
            return JSONResponse({"error": "unsupported_grant_type"}, 400)
        tokens = provider.issue("client_credentials", client, form.get("scope", "").split(), form.get("resource"))
        return JSONResponse(tokens.model_dump(exclude_none=True))

    metadata = build_metadata(settings.issuer_url, None, settings.client_registration_options, RevocationOptions())
    metadata.grant_types_supported = ["client_credentials"]
    return [
        Route("/token", token, methods=["POST"]),
        Route("/.well-known/oauth-authorization-server", MetadataHandler(metadata).handle),
    ]


def application(provider, registers, client_credentials):
    settings = AuthSettings(
        issuer_url=provider.url.removesuffix("/mcp"),
        resource_server_url=provider.url,
        validate_token_resource=True,
        required_scopes=[SCOPE],
        client_registration_options=ClientRegistrationOptions(enabled=registers, valid_scopes=[SCOPE]),
        revocation_options=RevocationOptions(enabled=True),
    )
    server = FastMCP("protected", auth_server_provider=provider, auth=settings, log_level="CRITICAL")
    add_tools(server)
    app = server.streamable_http_app()
    if client_credentials:
        app.router.routes[:0] = client_credentials_routes(provider, settings)

    async def recording(scope, receive, send):
        if scope["type"] == "http":
            target = scope["path"] + (f"?{scope['query_string'].decode()}" if scope["query_string"] else "")
            provider.requests.append((target, dict(scope["headers"]).get(b"authorization")))
        await app(scope, receive, send)

    return recording


@contextlib.contextmanager
def protected_server(registers=True, client_credentials=False):
    """Gives the provider, which has the server's URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        provider = Provider(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
        app = application(provider, registers, client_credentials)
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield provider
        finally:
            server.should_exit = True
            thread.join()
