"""docs/openapi.yaml against the real daemon. Here a member that it does not describe is an error."""

import json
import re

import pytest

from harness import SOURCE, WORKLOADS

jsonschema = pytest.importorskip("jsonschema")
yaml = pytest.importorskip("yaml")


def closed(node):
    if isinstance(node, list):
        return [closed(each) for each in node]
    if not isinstance(node, dict):
        return node
    extra = {"additionalProperties": False} if "properties" in node and "type" in node else {}
    return extra | {key: closed(value) for key, value in node.items()}


SPEC = closed(yaml.safe_load((SOURCE / "docs/openapi.yaml").read_text()))
SCHEMAS = SPEC["components"]["schemas"]
OPERATIONS = {(method.upper(), path): operation for path, item in SPEC["paths"].items()
              for method, operation in item.items() if method != "parameters"}


def resolve(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return SPEC["components"][kind][name]


def validate(value, schema):
    jsonschema.Draft202012Validator(schema | {"components": SPEC["components"]}).validate(value)


def check(method, path, status, headers, text):
    [responses] = [operation["responses"] for (verb, pattern), operation in OPERATIONS.items()
                   if verb == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), path)]
    response = resolve(responses["default" if status >= 400 else str(status)])
    if "content" not in response:
        assert text == ""
        return
    kind = headers.get_content_type()
    for piece in text.splitlines() if kind.endswith("ndjson") else [text]:
        validate(json.loads(piece) if kind.endswith("json") else piece, response["content"][kind]["schema"])


def ask(pmusysd, method, path, status=200, body=None, **parameters):
    if body is not None:
        validate(body, SCHEMAS["NewProfile"])
    reply = pmusysd.request(method, path, body, **parameters).check(status)
    check(method, path, reply.status, reply.headers, reply.text)
    return reply


def names_in(file, table):
    source = (SOURCE / "daemon/api/input" / file).read_text()
    source = source.replace("    SELECTION_FIELDS,", source.partition("SELECTION_FIELDS")[2].partition("\n\n")[0])
    return set(re.findall(r'{"(\w+)"', re.search(rf"\b{table}\[\] = {{(.*?)\n}};", source, re.S)[1]))


def test_describes_every_route_parameter_and_member():
    routes = re.findall(r'{"([A-Z]+)", "(/[^"]*)", \w+, (.*)}', (SOURCE / "daemon/api/routes.c").read_text())
    assert {(method, re.sub("[A-Z]+", "*", path), "ROUTE_TCP" in flags) for method, path, flags in routes} == {
        (method, re.sub(r"{\w+}", "*", path), "tags" in operation)
        for (method, path), operation in OPERATIONS.items()}

    for path, table in (("/v1/syscalls", "report_fields"), ("/v1/profiles/{profile}/trace", "trace_fields"),
                        ("/v1/events", "events_fields"), ("/v1/profiles/{profile}/stacks", "stacks_fields"),
                        ("/v1/profiles/{profile}/series", "series_fields")):
        described = {resolve(each)["name"] for each in OPERATIONS["GET", path]["parameters"]}
        assert described == names_in("parameters.c", table)
    assert set(SCHEMAS["NewProfile"]["properties"]) == names_in("body.c", "fields")
    for schema in SCHEMAS.values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_replies_fit(calls, daemon):
    work = calls("open", 200, 20, "write", 50, 100, "threads", 3, 500, "fork", 2, 5, "syscall", 3, 999, "hold")
    pmusysd = daemon(work, Measure="all", By="thread,cpu,result,op,fdtype")
    body = {"pids": [work.pid], "measure": 4, "max_rows": 4, "by": ["thread"], "idle_seconds": 60}
    own = "/v1/profiles/" + ask(pmusysd, "POST", "/v1/profiles", 201, body).json()["name"]
    ask(pmusysd, "PUT", "/v1/profiles/default/marks/start")
    work.go()

    for path in ("/v1/status", "/v1/events", "/v1/profiles", own, "/v1/syscalls/fsync", "/metrics", "/",
                 "/static/app.js", "/static/style.css", "/static/icon.svg", own + "/stacks",
                 "/v1/profiles/default/series"):
        ask(pmusysd, "GET", path)
    for parameters in ({"hist": "true", "stacks": 1}, {"since": "start", "limit": 2}, {"since": "1m"},
                       {"since": "start", "versus": "previous"}, {"by": "cgroup,cpu"},
                       {"by": "thread", "thread_totals": 1}, {"by": "process,syscall,result,op,fdtype"}):
        assert ask(pmusysd, "GET", "/v1/syscalls", **parameters).json()["rows"]
    small = ask(pmusysd, "GET", own + "/report", by="thread,syscall", thread_totals=1).json()
    assert any(each.get("other") for each in small["rows"])

    ask(pmusysd, "GET", "/v1/syscalls/opneat", 400)
    ask(pmusysd, "DELETE", "/v1/profiles/default/marks/start", 204)
    ask(pmusysd, "DELETE", own, 204)
    ask(pmusysd, "DELETE", own, 404)

    with pytest.raises(jsonschema.ValidationError):
        validate(small | {"undescribed": 1}, SCHEMAS["Report"])


def test_replies_fit_with_only_the_sampler(calls, daemon):
    work = calls("getppid", 2_000_000, "hold")
    pmusysd = daemon(work, Measure="none")
    own = "/v1/profiles/" + pmusysd.create_profile(pids=[work.pid], measure="none", frequency=1000)
    work.go()

    ask(pmusysd, "GET", "/v1/status")
    assert ask(pmusysd, "GET", own + "/report", stacks=1).json()["rows"]


@pytest.mark.parametrize("quanta, kind", [("false", "call"), ("true", "quantum")])
def test_trace_lines_fit(calls, daemon, quanta, kind):
    work = calls("open", 4, 2, "sleep", 3, 100)
    pmusysd = daemon()
    own = "/v1/profiles/" + pmusysd.create_profile(pids=[work.pid], measure="all")

    with pmusysd.open("GET", own + "/trace", quanta=quanta) as stream:
        text = stream.readline()
        work.go()
        ask(pmusysd, "DELETE", own, 204)
        text += stream.read()
    check("GET", own + "/trace", stream.status, stream.headers, text.decode())
    assert {json.loads(line)["type"] for line in text.splitlines()} == {"start", kind, "end"}


@pytest.mark.needs("uprobes")
def test_the_report_of_repeated_runs_fits(daemon):
    program = WORKLOADS / "calls"
    report = daemon().pmusys("stat", "-r", 2, "-j", "-o", "-", "--hist", "--by", "comm,syscall", "--region",
                             f"opens={program}:step_open", "--", program, "open", 5, 1).json()

    assert report["regions"] and report["runs"] == 2
    validate(report, SCHEMAS["Report"])
