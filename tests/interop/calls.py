"""The calls that are made on each real server. Each list leaves its server as it found it, so it can be run again."""

import base64
import json
from dataclasses import dataclass


@dataclass
class Call:
    tool: str
    arguments: dict
    status: int = 200
    # What the server should get, if the gateway has to convert something.
    arrives: dict | None = None
    # Set only where mcpo loses data: the right body, as JSON text.
    right: str | None = None
    # An argument that the tool lacks. We refuse it, and mcpo drops it.
    unknown: str | None = None

    @property
    def reaches_server(self):
        return self.status not in (404, 422)


def everything():
    link = {"type": "resource_link", "uri": "demo://resource/dynamic/blob/1", "name": "Blob Resource 1"}
    link |= {"description": "Resource 1: plaintext resource", "mimeType": "text/plain"}
    links = ["Here are 1 resource links to resources available in this server:", link]
    weather = {"temperature": 36, "conditions": "Light rain / drizzle", "humidity": 82}
    gzip = {"name": "a.gz", "data": "data:text/plain;base64,aGk=", "outputType": "resource"}
    blob = {"uri": "demo://resource/session/a.gz", "mimeType": "application/gzip"}
    blob["blob"] = "H4sIAAAAAAAAA8vIBACsKpPYAgAAAA=="
    return [
        Call("echo", {"message": 'hé 世界 😀 "quoted" \\ \n\t\u2028'}),
        Call("echo", {"message": ""}),
        Call("echo", {"message": "x" * 200_000}),
        Call("echo", {"message": "a", "mesage": "b"}, 422, unknown="mesage"),
        Call("echo", {}, 422),
        Call("echo", {"message": 5}, 422),
        Call("echo", {"message": None}, 422),
        Call("get-sum", {"a": 2, "b": -0.5}),
        Call("get-sum", {"a": "2", "b": "1.5"}, arrives={"a": 2, "b": 1.5}),
        Call("get-sum", {"a": "two", "b": [1]}, 422),
        Call("get-sum", {"a": 1}, 422),
        Call("get-tiny-image", {}),
        Call("get-structured-content", {"location": "Atlantis"}, 500),
        Call("get-annotated-message", {"messageType": "error"}),
        Call(
            "get-annotated-message",
            {"messageType": "debug", "includeImage": "yes"},
            arrives={"messageType": "debug", "includeImage": True},
        ),
        Call("get-annotated-message", {"messageType": "debug", "includeImage": "perhaps"}, 422),
        Call("trigger-long-running-operation", {"duration": 0.1, "steps": 2}),
        Call("get-resource-links", {"count": 99}, 500),
        Call("no-such-tool", {}, 404),
        # mcpo passes the numbers through the tool's output schema, which makes them 36.0 and 82.0.
        Call("get-structured-content", {"location": "Chicago"}, right=json.dumps(weather)),
        # mcpo drops a resource link.
        Call("get-resource-links", {"count": 1}, right=json.dumps(links)),
        # mcpo puts "Embedded resource not supported yet." in its place.
        Call("gzip-file-as-resource", gzip, right=json.dumps({"type": "resource", "resource": blob})),
    ]


def files(folder):
    def path(name, **more):
        return {"path": f"{folder}/{name}", **more}

    edit = {"oldText": "one", "newText": "two"}
    return [
        Call("list_allowed_directories", {}),
        Call("read_text_file", path("plain.txt")),
        Call("read_text_file", path("plain.txt", head="1"), arrives=path("plain.txt", head=1)),
        Call("read_text_file", path("empty.txt")),
        Call("read_text_file", path("list.json")),
        Call("read_text_file", path("missing.txt"), 500),
        Call("read_text_file", path("../repository/plain.txt"), 500),
        Call("read_media_file", path("dot.png")),
        Call("read_multiple_files", {"paths": [f"{folder}/plain.txt", f"{folder}/missing.txt"]}),
        Call("read_multiple_files", {"paths": "plain.txt"}, 422),
        Call("read_multiple_files", {"paths": ["plain.txt", 2]}, 422),
        Call("write_file", path("new.txt", content="one\n")),
        Call("edit_file", path("new.txt", edits=[edit | {"why": 1}], dryRun=True), 422, unknown="why"),
        Call("edit_file", path("new.txt", edits=[edit])),
        Call("edit_file", path("new.txt", edits=[edit]), 500),
        Call("edit_file", path("new.txt", edits=[{"oldText": "two"}]), 422),
        Call("list_directory", path("")),
        Call("directory_tree", path("")),
        Call("search_files", path("", pattern="*.json")),
        # mcpo filters the file's JSON through the tool's output schema, which leaves only `content`.
        Call("read_text_file", path("keys.json"), right='{"content":"hi","other":1}'),
        # mcpo reads these as floats: 3.1, and a NaN that JSON cannot hold.
        Call("read_text_file", path("version.txt"), right="3.10"),
        Call("read_text_file", path("nan.txt"), right='"NaN"'),
        # mcpo drops audio.
        Call(
            "read_media_file", path("beep.wav"), right=f'"data:audio/wav;base64,{base64.b64encode(b"beep").decode()}"'
        ),
    ]


def memory():
    people = [{"name": name, "entityType": "person", "observations": ["likes 茶"]} for name in ("Ada", "Bo")]
    return [
        Call("read_graph", {}),
        Call("create_entities", {"entities": people}),
        Call("create_entities", {"entities": [{"name": "Cy"}]}, 422),
        Call("create_entities", {"entities": ["Cy"]}, 422),
        Call("create_relations", {"relations": [{"from": "Ada", "to": "Bo", "relationType": "knows"}]}),
        Call("add_observations", {"observations": [{"entityName": "Ada", "contents": ["counts"]}]}),
        Call("add_observations", {"observations": [{"entityName": "Nobody's", "contents": []}]}, 500),
        Call("search_nodes", {"query": "茶"}),
        Call("open_nodes", {"names": []}),
        Call("read_graph", {"depth": 1}, 422, unknown="depth"),
        Call("delete_entities", {"entityNames": ["Ada", "Bo"]}),
    ]


def git(folder):
    def repo(**more):
        return {"repo_path": str(folder), **more}

    return [
        Call("git_status", repo()),
        Call("git_status", {}, 422),
        Call("git_log", repo(max_count="1"), arrives=repo(max_count=1)),
        Call("git_log", repo(max_count=1.0), arrives=repo(max_count=1)),
        Call("git_log", repo(max_count=1.5), 422),
        Call("git_log", repo(max_count="many"), 422),
        Call("git_log", repo(start_timestamp=None)),
        Call("git_diff_unstaged", repo(context_lines=0)),
        Call("git_add", repo(files=["plain.txt"])),
        Call("git_diff_staged", repo()),
        Call("git_reset", repo()),
        Call("git_branch", repo(branch_type="local")),
        Call("git_show", repo(revision="HEAD")),
        Call("git_checkout", repo(branch_name="nowhere"), 500),
    ]


def time():
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Kathmandu"}
    return [
        Call("convert_time", zones | {"time": "12:00"}),
        Call("convert_time", zones | {"time": "noon"}, 500),
        Call("convert_time", {"time": 12}, 422),
        Call("get_current_time", {"timezone": "Mars/Olympus"}, 500),
        Call("get_current_time", {"time_zone": "UTC"}, 422, unknown="time_zone"),
        Call("Get_Current_Time", {"timezone": "UTC"}, 404),
    ]


def by_server(folder):
    return dict.fromkeys(["everything", "streamable", "sse"], everything()) | {
        "files": files(folder / "files"),
        "memory": memory(),
        "git": git(folder / "repository"),
        "time": time(),
    }
