"""A client of the HTTP API that holds each call and each answer to the OpenAPI file."""
import http.client
import json
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode, urlsplit

import jsonschema
import yaml

from programs import PATIENCE_S, ROOT, run

DESCRIPTION = ROOT / "snschedd/http/openapi.yaml"
SPEC = yaml.load(DESCRIPTION.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def resolved(node):
    while "$ref" in node:
        names, node = node["$ref"].split("/")[1:], SPEC
        for name in names:
            node = node[name]
    return node


def check(value, schema):
    newest = jsonschema.validators.validator_for({})
    newest({**schema, "components": SPEC["components"]}).validate(value)


def keys_of(schema):
    schema = resolved(schema)
    return set(schema.get("properties", {})).union(*map(keys_of, schema.get("allOf", [])))


@dataclass
class Route:
    method: str
    name: str
    operation: dict

    @property
    def body(self):
        return resolved(self.operation["requestBody"])["content"]["application/json"]

    @property
    def parameters(self):
        return [resolved(p) for p in self.operation.get("parameters", [])]

    @property
    def keys(self):
        return keys_of(self.body["schema"]) if self.method == "POST" else {p["name"] for p in self.parameters}

    @property
    def example(self):
        if self.method == "POST":
            return self.body["example"]
        return {p["name"]: p["example"] for p in self.parameters if "example" in p}

    @property
    def role(self):
        return self.operation.get("security", [{"token": ["viewer"]}])[0]["token"][0]


ROUTES = [Route(method.upper(), path[len("/v1/"):], operation)
          for path, operations in SPEC["paths"].items() for method, operation in operations.items()]


def events(response):
    """Yields the name and the data of each server-sent event."""
    name = None
    for line in response:
        field, _, value = line.decode().rstrip("\n").partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)
            name = None


@dataclass
class Api:
    address: str
    token: str

    @staticmethod
    def of(cluster):
        url = urlsplit((cluster.dir / "dashboard.url").read_text().strip())
        return Api(url.netloc, parse_qs(url.query)["token"][0])

    def issue(self, cluster, user, role, *args):
        token = run("ogive", "token", "issue", user, "--role", role, "--dir", cluster.dir, *args).stdout
        return Api(self.address, token.strip())

    def open(self, method, path, body=None, headers=None):
        link = http.client.HTTPConnection(self.address, timeout=PATIENCE_S)
        bearer = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        link.request(method, path, body, {"Connection": "close", **bearer})
        return link.getresponse()

    def send(self, method, name, keys, **options):
        if method == "POST":
            return self.open(method, f"/v1/{name}", json.dumps(keys), **options)
        return self.open(method, f"/v1/{name}?{urlencode(keys)}", **options)

    def call(self, method, name, keys, status, **options):
        with self.send(method, name, keys, **options) as response:
            text = response.read().decode()
        assert response.status == status, text
        assert response.headers["Content-Type"] == "application/json"
        route = next(r for r in ROUTES if (r.method, r.name) == (method, name))
        answers = route.operation["responses"]
        described = resolved(answers.get(str(status), answers["default"]))
        check(json.loads(text), described["content"]["application/json"]["schema"])
        if method == "POST" and status == 200:
            check(keys, route.body["schema"])
        return json.loads(text)

    def get(self, name, status=200, /, **parameters):
        return self.call("GET", name, parameters, status)

    def post(self, name, body, status=200):
        return self.call("POST", name, body, status)

    def upload(self, body, status=200, **parameters):
        return self.call("PUT", "upload", parameters, status, body=body)

    def text(self, name, **parameters):
        with self.send("GET", name, parameters) as response:
            body = response.read()
        assert response.status == 200, body
        return body
