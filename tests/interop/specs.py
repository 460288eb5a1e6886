"""Checks that a spec is valid OpenAPI and holds all that a server said of its tools."""

from gateway import ADDED_TOOLS, operations
from openapi_spec_validator import OpenAPIV31SpecValidator

MAPS_OF_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
DATA = {"const", "default", "enum", "examples"}


def spelt_out(schema):
    """Open WebUI cannot read a schema that is true or false."""
    return {} if schema is True else {"not": {}} if schema is False else schema


def relocated(root, home):
    """The schema with the only changes that its move to `home` may make."""

    def move(schema):
        if isinstance(schema, list):
            return [move(item) for item in schema]
        if not isinstance(schema, dict):
            return schema
        is_old_tuple = isinstance(schema.get("items"), list)
        renames = {"items": "prefixItems", "additionalItems": "items"} if is_old_tuple else {}
        if schema is root and "'$ref'" in repr(root):
            renames["$id"] = "x-id"
        if "'items': [" in repr(root):
            renames["$schema"] = "x-schema"
        return {renames.get(key, key): value_of(renames.get(key, key), value) for key, value in schema.items()}

    def value_of(keyword, value):
        if keyword == "$ref" and value.startswith("#"):
            return home + value[1:]
        if keyword == "properties":
            return {name: move(spelt_out(inner)) for name, inner in value.items()}
        if keyword == "items":
            return move(spelt_out(value))
        if keyword in MAPS_OF_SCHEMAS:
            return {name: move(inner) for name, inner in value.items()}
        return value if keyword in DATA else move(value)

    return move(root)


def schema_of(body):
    return body["content"]["application/json"]["schema"]


def model(spec, reference):
    return spec["components"]["schemas"][reference.removeprefix("#/components/schemas/")]


def assert_valid(test, spec):
    test.assertEqual([error.message for error in OpenAPIV31SpecValidator(spec).iter_errors()], [])


def assert_holds(test, spec, tools):
    served = operations(spec)
    test.assertEqual(set(served) - ADDED_TOOLS, {tool["name"] for tool in tools})
    for tool in tools:
        with test.subTest(tool=tool["name"]):
            operation = served[tool["name"]]
            homes = {"inputSchema": schema_of(operation["requestBody"])["$ref"]}
            if "outputSchema" in tool:
                homes["outputSchema"] = schema_of(operation["responses"]["200"])["anyOf"][0]["$ref"]
            for key, home in homes.items():
                test.assertEqual(model(spec, home), relocated(tool[key], home))
            test.assertEqual(operation.get("x-mcp-annotations"), tool.get("annotations"))
            test.assertEqual(operation.get("x-mcp-title"), tool.get("title"))
            test.assertEqual(operation.get("description"), tool.get("description"))
