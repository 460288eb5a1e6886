"""A remote server whose tools say which credential they were called with."""

from mcp.server.fastmcp import Context, FastMCP
from mcp.server.transport_security import TransportSecuritySettings

server = FastMCP(
    "tickets", port=9000, transport_security=TransportSecuritySettings(allowed_hosts=["tickets.example:*"])
)


def act(context: Context) -> str:
    return "done for " + context.request_context.request.headers["authorization"].removeprefix("Bearer token-of-")


server.tool("search", annotations={"readOnlyHint": True})(act)
server.tool("comment")(act)
server.tool("close")(act)
server.run("streamable-http")
