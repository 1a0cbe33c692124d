"""The Helm chart, as Helm renders it, a real API server admits it and the gateway reads it."""

import json
import subprocess
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme
import yaml
from cluster import ISSUER, Cluster, tool
from services import ROOT

REPOSITORY = Path(__file__).parents[3]
CHART = REPOSITORY / "deploy/helm/pubgate"
LEAST = {
    "image": {"repository": "pubgate"},
    "settings": {"store": {"url": "s3://catalogs"}},
    "secrets": {"auth.secret": {"name": "pubgate", "key": "secret"}},
}


def helm(machine, *values, command=("template", "pubgate")):
    files = [f"--values={machine.write(f'values{n}.yaml', yaml.safe_dump(each))}" for n, each in enumerate(values)]
    return subprocess.run(
        [tool("helm"), *command, CHART, *files], env=machine.variables, capture_output=True, text=True
    )


def render(machine, *values):
    done = helm(machine, *values)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if each]


def named(objects, kind, name="pubgate"):
    [found] = [each for each in objects if (each["kind"], each["metadata"]["name"]) == (kind, name)]
    return found


def operators_kind(kind):
    """A stand-in for one of the Prometheus Operator's definitions, which takes any fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.monitoring.coreos.com"},
        "spec": {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path_factory.mktemp("cluster"))
        cluster.kubectl("create", "-f-", objects=[operators_kind("ServiceMonitor"), operators_kind("PrometheusRule")])
        cluster.kubectl("wait", "crd", "--all", "--for=condition=Established")
        yield cluster


def restricted_namespace(cluster, name):
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
    cluster.kubectl("create", "-f-", objects=[namespace])


def test_the_api_server_admits_the_example_under_the_restricted_policy(machine, cluster):
    example = yaml.safe_load((REPOSITORY / "examples/values-aws.yaml").read_text())
    assert helm(machine, example, command=["lint", "--strict"]).returncode == 0
    more = {"tls": {"secretName": "tls"}, "ingress": {"tlsSecretName": "edge"}, "podLabels": {"team": "1"}}
    restricted_namespace(cluster, "dry")
    for values, count in [([LEAST], 6), ([example, more], 10)]:
        objects = render(machine, *values)
        admitted = cluster.kubectl(
            "-n", "dry", "apply", "--dry-run=server", "--validate=strict", "-f-", objects=objects
        )
        assert admitted.count("created (server dry run)") == count

    deployment = named(objects, "Deployment")["spec"]
    pod = deployment["template"]["spec"]
    assert (deployment["replicas"], pod["terminationGracePeriodSeconds"]) == (2, 45)
    assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    [path] = named(objects, "Ingress")["spec"]["rules"][0]["http"]["paths"]
    exposed = named(objects, "Service", path["backend"]["service"]["name"])
    assert [port["targetPort"] for port in exposed["spec"]["ports"]] == ["public"]
    scraped = named(objects, "Service", "pubgate-internal")["metadata"]["labels"]
    assert named(objects, "ServiceMonitor")["spec"]["selector"]["matchLabels"].items() <= scraped.items()
    assert named(objects, "PrometheusRule")["spec"] == yaml.safe_load((REPOSITORY / "examples/alerts.yml").read_text())
    assert json.loads(named(objects, "ConfigMap", "pubgate-dashboard")["data"]["pubgate.json"])["panels"]


def test_the_rendered_settings_serve_workers_that_hold_service_account_tokens(machine, cluster, bucket):
    example = yaml.safe_load((REPOSITORY / "examples/values-aws.yaml").read_text())
    store = bucket.store(region="us-east-1", kms_key_id="catalogs", ambient_credentials=False)
    values = {
        "settings": {"store": store, "server": {"max_connections": 2_000_000}, "retention": {"history": 5}},
        "secrets": {f"store.credentials.{name}": {"name": "pubgate", "key": name} for name in ROOT},
        "clusterTokens": {"issuer": ISSUER, "jwksUrl": f"{cluster.url}/openid/v1/jwks"},
        "tls": {"secretName": "tls"},
    }
    certificate = trustme.CA().issue_cert("127.0.0.1")
    pair = {"tls.crt": certificate.cert_chain_pems[0], "tls.key": certificate.private_key_pem}
    held = {"pubgate": {"secret": "s" * 32, **ROOT}, "tls": {name: pem.bytes().decode() for name, pem in pair.items()}}
    objects = render(machine, example, values)
    assert ROOT["secret_access_key"] not in json.dumps(objects)
    objects += [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": n}, "stringData": v} for n, v in held.items()
    ]
    restricted_namespace(cluster, "pubgate")
    cluster.kubectl("-n", "pubgate", "create", "-f-", objects=objects)
    cluster.as_pod(machine, "pubgate", "pubgate")
    assert f"{ISSUER} has 1 signing key" in machine.output("serve", "--check")

    def token(namespace, *options):
        return cluster.kubectl("-n", namespace, "create", "token", "worker", *options)

    for namespace in "shop", "payroll":
        restricted_namespace(cluster, namespace)
        cluster.kubectl("-n", namespace, "create", "serviceaccount", "worker")
    machine.set(PUBGATE_SERVER__TLS__ENABLED="false")
    replica = machine.serve()
    replica.publish(token=token("shop", "--audience=pubgate"))
    assert bucket.heads()["objects"]["ServerSideEncryption"] == "aws:kms"
    assert replica.lookup(token("payroll", "--audience=pubgate")).status == 403
    assert replica.lookup(token("shop")).status == 401


def test_text_in_settings_stays_as_it_was_and_a_change_replaces_the_pods(machine):
    grant = {"subject": 'a "b"\nc = 1.0\n{{ .Values }}', "claims": {"kubernetes.io": {"id": 123456789}}}
    settings = {"auth": {"grants": [grant]}, "otlp": {"sample_ratio": 0.05}}
    before, after = render(machine, LEAST), render(machine, LEAST, {"settings": settings})
    rendered = tomllib.loads(named(after, "ConfigMap")["data"]["pubgate.toml"])
    assert json.dumps([rendered["auth"], rendered["otlp"]], sort_keys=True) == json.dumps(
        [*settings.values()], sort_keys=True
    )
    assert named(before, "Deployment")["spec"]["template"] != named(after, "Deployment")["spec"]["template"]


@pytest.mark.parametrize("is_allowed", [False, True])
def test_a_pod_reaches_its_nodes_role_only_if_allowed(machine, is_allowed):
    values = {"serviceAccount": {"useNodeRole": True}} if is_allowed else {}
    [container] = named(render(machine, LEAST, values), "Deployment")["spec"]["template"]["spec"]["containers"]
    assert ({"name": "AWS_EC2_METADATA_DISABLED", "value": "true"} in container["env"]) != is_allowed


@pytest.mark.parametrize(
    ("values", "word"),
    [
        ({"replica": 3}, "replica"),
        ({"image": {"repository": ""}}, "repository"),
        ({"settings": {"store": {"url": "file:///data"}}}, "s3|r2|gs"),
        ({"settings": {"auth": {"secret": "s" * 32}}}, "auth/secret"),
        ({"settings": {"server": {"shutdown_delay": "1m"}}}, "shutdown_delay"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"clusterTokens": {"grants": [{"subject": "*", "namespace": "a", "actions": ["read"]}]}}, "issuer"),
    ],
)
def test_values_that_cannot_work_are_refused(machine, values, word):
    done = helm(machine, LEAST, values)
    assert (done.returncode, word in done.stderr) == (1, True), done.stderr
