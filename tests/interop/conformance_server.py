"""A server on the official Python SDK with what the conformance suite's server scenarios call for.

Usage: conformance_server.py PORT
"""

import asyncio
import sys

from mcp import types
from mcp.server.fastmcp import Context, FastMCP
from mcp.server.fastmcp.prompts.base import UserMessage
from pydantic import BaseModel

server = FastMCP("conformance", port=int(sys.argv[1]))
IMAGE = types.ImageContent(type="image", data="aW1hZ2U=", mimeType="image/png")


class Person(BaseModel):
    username: str
    email: str


def returning(content):
    return lambda: content


def embedded(uri):
    resource = types.TextResourceContents(uri=uri, mimeType="text/plain", text="embedded")
    return types.EmbeddedResource(type="resource", resource=resource)


for name, content in {
    "test_simple_text": "text",
    "test_image_content": IMAGE,
    "test_audio_content": types.AudioContent(type="audio", data="d2F2", mimeType="audio/wav"),
    "test_embedded_resource": embedded("test://embedded"),
    "test_multiple_content_types": ["text", IMAGE, embedded("test://mixed")],
}.items():
    server.add_tool(returning(content), name, description=name)


@server.tool(description="Logs")
async def test_tool_with_logging(context: Context):
    for step in range(3):
        await context.info(f"step {step}")
        await asyncio.sleep(0.05)
    return "done"


@server.tool(description="Reports progress")
async def test_tool_with_progress(context: Context):
    for done in [0, 50, 100]:
        await context.report_progress(done, 100)
        await asyncio.sleep(0.05)
    return "done"


@server.tool(description="Fails")
def test_error_handling():
    raise RuntimeError("as asked")


@server.tool(description="Samples")
async def test_sampling(prompt: str, context: Context):
    message = types.SamplingMessage(role="user", content=types.TextContent(type="text", text=prompt))
    return str(await context.session.create_message([message], max_tokens=100, related_request_id=context.request_id))


@server.tool(description="Asks")
async def test_elicitation(message: str, context: Context):
    return str(await context.elicit(message, Person))


server.resource("test://static-text", name="text", description="Text")(lambda: "text")
server.resource("test://watched-resource", name="watched", description="Watched")(lambda: "watched")
server.resource("test://static-binary", name="binary", description="Bytes", mime_type="image/png")(lambda: b"png")
server.resource("test://template/{id}/data", name="template", description="By id")(lambda id: f"data for {id}")
server.prompt("test_simple_prompt", description="Plain")(lambda: "plain")
server.prompt("test_prompt_with_arguments", description="Filled in")(lambda arg1, arg2: f"{arg1} {arg2}")
server.prompt("test_prompt_with_image", description="An image")(lambda: [UserMessage(IMAGE)])
server.prompt("test_prompt_with_embedded_resource", description="A resource")(
    lambda resourceUri: [UserMessage(embedded(resourceUri))]
)


async def accept(*_):
    pass


server.completion()(accept)
for register in ["subscribe_resource", "unsubscribe_resource", "set_logging_level"]:
    getattr(server._mcp_server, register)()(accept)
server.run("streamable-http")
