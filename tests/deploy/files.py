"""What the files in deploy/ say."""

import yaml

from tests.helpers import ROOT

DEPLOY = ROOT / "deploy"


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


COMPOSE = load("compose.yaml")
DASK_JOB = load("kubernetes/daskjob.yaml")
_CLUSTER = DASK_JOB["spec"]["cluster"]["spec"]
CRON_POD = load("kubernetes/cronjob.yaml")["spec"]["jobTemplate"]["spec"]["template"]
SERVICE = _CLUSTER["scheduler"]["service"]
PODS = {
    "scheduler": _CLUSTER["scheduler"]["spec"],
    "worker": _CLUSTER["worker"]["spec"],
    "job": DASK_JOB["spec"]["job"]["spec"],
    "cron": CRON_POD["spec"],
}


def in_compose(role):
    """A service's command, and the variables that the file gives a value."""
    service = COMPOSE["services"][role]
    env = {name: value for name, value in service["environment"].items() if value}
    return service.get("entrypoint", []) + service.get("command", []), env


def in_kubernetes(role):
    (container,) = PODS[role]["containers"]
    return container["command"], {each["name"]: each["value"] for each in container.get("env", [])}
