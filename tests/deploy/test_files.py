"""The deployment files against their tools' own schemas, and against each other."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from copy import deepcopy
from importlib.metadata import distributions

import jsonschema
import pytest
import yaml

from tests.deploy.files import COMPOSE, CRON_POD, DASK_JOB, DEPLOY, PODS, SERVICE, load
from tests.helpers import ROOT

CRD = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds/daskjob.yaml"


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def compose():
    for command in (["docker-compose"], ["docker", "compose"]):
        found = shutil.which(command[0])
        if found and not subprocess.run([*command, "version"], capture_output=True).returncode:
            return command
    pytest.skip("neither docker-compose nor docker compose is on PATH")


def test_compose_accepts_its_file_and_publishes_no_port(compose):
    options = ["--file", DEPLOY / "compose.yaml", "--profile", "job"]
    services = json.loads(output(*compose, *options, "config", "--format", "json"))["services"]
    assert services.keys() == {"scheduler", "worker", "job"}
    for service in services.values():
        assert not service.keys() & {"ports", "network_mode", "user", "privileged"}
        assert int(service["mem_limit"]) > 0


def test_kubernetes_accepts_its_own_kinds():
    paths = [path for path in DEPLOY.glob("kubernetes/*.yaml") if path.name != "daskjob.yaml"]
    validate = shutil.which("kubernetes-validate", path=sysconfig.get_path("scripts"))
    assert output(validate, "--strict", *paths).count(" passed for ") == len(paths) == 3


def closed(schema):
    """The schema, with no keys allowed but those that it names."""
    if "items" in schema:
        return schema | {"items": closed(schema["items"])}
    if "properties" in schema:
        inner = {key: closed(each) for key, each in schema["properties"].items()}
        return schema | {"properties": inner, "additionalProperties": False}
    return schema


def test_the_operator_s_definition_accepts_the_dask_job():
    folders = [os.environ.get("DMLC_DASK_KUBERNETES_DIR", ""), *sys.path]
    package = next(iter(distributions(name="dask-kubernetes", path=folders)), None)
    if package is None:
        pytest.skip("pip install --no-deps --target $DMLC_DASK_KUBERNETES_DIR dask-kubernetes")
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    definition = yaml.load(package.locate_file(CRD).read_text(), loader)["spec"]
    (version,) = definition["versions"]
    assert DASK_JOB["apiVersion"] == f"{definition['group']}/{version['name']}"
    assert DASK_JOB["kind"] == definition["names"]["kind"]
    schema = closed(version["schema"]["openAPIV3Schema"]["properties"]["spec"])
    validator = jsonschema.Draft4Validator(schema)
    validator.validate(DASK_JOB["spec"])
    misspelt = deepcopy(DASK_JOB["spec"])
    misspelt["job"]["spec"]["containers"][0]["resources"]["limit"] = {}
    assert not validator.is_valid(misspelt)


@pytest.mark.parametrize("role", PODS)
def test_each_pod_is_bounded_and_not_root(role):
    (container,) = PODS[role]["containers"]
    assert PODS[role]["securityContext"]["runAsNonRoot"]
    assert container["resources"]["limits"]["memory"]
    assert not re.search("hostNetwork|hostPort", json.dumps(PODS[role]))


def test_only_dmlc_s_own_pods_reach_the_scheduler():
    policy = load("kubernetes/networkpolicy.yaml")["spec"]
    ours = {"matchLabels": DASK_JOB["metadata"]["labels"]}
    assert policy["podSelector"] == ours == {"matchLabels": CRON_POD["metadata"]["labels"]}
    assert policy["ingress"] == [{"from": [{"podSelector": ours}]}]
    assert (SERVICE["type"], [port["port"] for port in SERVICE["ports"]]) == ("ClusterIP", [8786])
    assert SERVICE["selector"]["dask.org/cluster-name"] == DASK_JOB["metadata"]["name"]


def test_the_certificates_are_mounted_where_dask_looks():
    wanted = set(re.findall(r"/run/\S+", (DEPLOY / "dask-tls.yaml").read_text()))
    for role, service in COMPOSE["services"].items():
        assert {secret["target"] for secret in service["secrets"]} == wanted
        mounts = {m["name"]: m["mountPath"] for m in PODS[role]["containers"][0]["volumeMounts"]}
        assert {os.path.dirname(path) for path in wanted} == {mounts["tls"]}


def test_the_image_is_not_root_and_copies_only_what_its_context_holds():
    recipe = (DEPLOY / "Dockerfile").read_text()
    assert int(re.findall(r"^USER (\d+)", recipe, re.M)[-1]) > 0
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", recipe, re.M)
    sources = {source for line in copies for source in line.split()}
    assert sources == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert [source for source in sources if not (ROOT / source).exists()] == []
