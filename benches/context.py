"""Measures the size of listings and searches, and the quality of ranking. Fails on a regression.

Usage: context.py BINARY CORPUS_FOLDER RETRIEVAL_FOLDER
"""

import contextlib
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Json, Serve, canned_gateway, environment, tools_of
from tokenizers import Tokenizer

BINARY, CORPUS, RETRIEVAL = map(Path, sys.argv[1:4])
EVERYDAY = Path(__file__).with_name("everyday.jsonl")
TOKENIZER = "openai-community/gpt2"


@contextlib.contextmanager
def serving(specs: dict[str, bytes]) -> Iterator[Serve]:
    replies = {f"/{name}/openapi.json": spec for name, spec in specs.items()}
    with tempfile.TemporaryDirectory() as home, canned_gateway(replies) as url:
        config = Path(home, "config.json")
        config.write_text(json.dumps({"mcpServers": {name: {} for name in specs}}))
        settings = environment(MCPO_TOOLS_HOME=home, MCPO_BASE_URL=url, MCPO_CONFIG_PATH=config)
        with contextlib.closing(Serve(BINARY, settings | {"MCPO_MAX_RESULT_CHARS": "500000"})) as serve:
            yield serve


def corpus() -> dict[str, bytes]:
    return {path.name.removesuffix(".openapi.json"): path.read_bytes() for path in CORPUS.glob("*.openapi.json")}


def sizes() -> None:
    specs = corpus()
    with serving(specs) as serve:
        listings = {name: serve.call("mcpo_list_tools", server_name=name) for name in specs}
        tools = [tool for listing in listings.values() for tool in json.loads(listing)["tools"]]
        assert tools == [tool for spec in specs.values() for tool in tools_of(json.loads(spec))], "something was lost"
        for tool in tools:
            assert json.loads(serve.call("mcpo_search_tools", query=tool["name"]))["results"][0]["tool"] == tool["name"]
        searches = [serve.call("mcpo_search_tools", query=tool["summary"]) for tool in tools]

    tokenizer = Tokenizer.from_pretrained(TOKENIZER)
    print(f"| | characters | tokens ({TOKENIZER}) | of the raw specs |\n|---|---|---|---|")
    raw = "".join(spec.decode() for spec in specs.values())
    for label, texts, most in [
        (f"raw specs of {len(specs)} servers, {len(tools)} tools", [raw], len(raw)),
        ("`mcpo_list_tools` for all of them", ["".join(listings.values())], 0.6 * len(raw)),
        ("one search, averaged over each tool's summary as the query", searches, 2500),
    ]:
        characters = statistics.mean(len(text) for text in texts)
        tokens = statistics.mean(len(tokenizer.encode(text)) for text in texts)
        print(f"| {label} | {characters:,.0f} | {tokens:,.0f} | {characters / len(raw):.1%} |")
        assert characters <= most, label


def searched(specs: dict[str, bytes], file: Path) -> list[Json]:
    """The queries of a file, each with `hits`: whether each of its first five results is a right tool."""
    queries = [json.loads(line) for line in file.read_text().splitlines()]
    with serving(specs) as serve:
        for query in queries:
            found = json.loads(serve.call("mcpo_search_tools", query=query["query"], limit=5))
            assert not found["unavailable"]
            query["hits"] = [
                {key: hit[key] for key in ("server", "tool")} in query["tools"] for hit in found["results"]
            ]
    return queries


def hit_rates(label: str, queries: list[Json]) -> tuple[float, float]:
    first, top_five = (statistics.mean(any(query["hits"][:depth]) for query in queries) for depth in (1, 5))
    print(f"| {label} ({len(queries)}) | {first:.1%} | {top_five:.1%} |")
    return first, top_five


def ranking() -> None:
    paths: dict[str, Json] = {}
    for tool in json.loads((RETRIEVAL / "tools.json").read_text()):
        body = {"content": {"application/json": {"schema": tool["input_schema"]}}}
        post = {"description": tool["description"], "requestBody": body}
        paths.setdefault(tool["server"], {})[f"/{tool['name']}"] = {"post": post}
    specs = {name: json.dumps({"paths": tools}).encode() for name, tools in paths.items()}
    queries = searched(specs, RETRIEVAL / "queries.jsonl")

    print("\n| queries | hit@1 | hit@5 |\n|---|---|---|")
    for kind in ["step", "agent"]:
        hit_rates(kind, [query for query in queries if query["kind"] == kind])
    first, top_five = hit_rates("all", queries)
    assert first >= 0.514 and top_five >= 0.686, "ranking is worse on the retrieval set"
    first, top_five = hit_rates("everyday", searched(corpus(), EVERYDAY))
    assert first >= 0.21 and top_five >= 0.53, "ranking is worse on everyday phrasing"


sizes()
ranking()
