"""A real Kubernetes API server on loopback. It has no nodes, so `as_pod` does a kubelet's part."""

import base64
import json
import subprocess
from pathlib import Path

import trustme
import urllib3
import yaml
from replicas import eventually

from servers import free_addresses, running, setting

ISSUER = "https://kubernetes.default.svc.cluster.local"
OWN_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def tool(name):
    return Path(setting("KUBERNETES")) / name


class Cluster:
    def __init__(self, stack, folder):
        client, peer, address = free_addresses(3)
        self.url, self.folder, authority = f"https://{address}", folder, trustme.CA()
        self.ca = authority.cert_pem.bytes().decode()
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.write_to_path(folder / "accounts.pem")
        (folder / "ca.pem").write_text(self.ca)
        (folder / "tokens.csv").write_text("admin-token,admin,1,system:masters\n")

        etcd = {
            "listen-client-urls": f"http://{client}",
            "advertise-client-urls": f"http://{client}",
            "listen-peer-urls": f"http://{peer}",
            "unsafe-no-fsync": "true",
        }
        server = {
            "etcd-servers": f"http://{client}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": address.split(":")[1],
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "10.0.0.0/24",
            "tls-cert-file": "server.pem",
            "tls-private-key-file": "server.pem",
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": ISSUER,
            "service-account-key-file": "accounts.pem",
            "service-account-signing-key-file": "accounts.pem",
        }
        for name, flags, ready in [("etcd", etcd, f"http://{client}/health"), ("kube-apiserver", server, self.url)]:
            command = [tool(name), *(f"--{flag}={value}" for flag, value in flags.items())]
            stack.enter_context(running(command, folder, {}, ready, folder / "ca.pem"))
        http = urllib3.PoolManager(ca_certs=folder / "ca.pem", headers={"Authorization": "Bearer admin-token"})
        eventually(lambda: http.request("GET", f"{self.url}/readyz").status == 200, 120)

    def kubectl(self, *arguments, objects=()):
        access = ["--server", self.url, "--certificate-authority", self.folder / "ca.pem", "--token", "admin-token"]
        done = subprocess.run(
            [tool("kubectl"), *access, "--warnings-as-errors", *arguments],
            input=yaml.safe_dump_all(objects),
            env={"HOME": str(self.folder)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def as_pod(self, machine, namespace, name):
        """Gives `machine` the variables and files of a Deployment's pod, with its home as the root."""

        def read(kind, name):
            return json.loads(self.kubectl("-n", namespace, "get", kind, name, "-o", "json"))

        def rooted(text):
            for folder in "/etc/pubgate", OWN_ACCOUNT:
                text = text.replace(folder, f"{machine.home}{folder}")
            return text

        def secret(name):
            return {key: base64.b64decode(value).decode() for key, value in read("secret", name)["data"].items()}

        def files(volume):
            if "configMap" in volume:
                return read("configmap", volume["configMap"]["name"])["data"]
            if "secret" in volume:
                return secret(volume["secret"]["secretName"])
            sources = [source["secret"] for source in volume["projected"]["sources"]]
            return {item["path"]: secret(source["name"])[item["key"]] for source in sources for item in source["items"]}

        pod = read("deployment", name)["spec"]["template"]["spec"]
        [container], volumes = pod["containers"], {volume["name"]: volume for volume in pod["volumes"]}
        mounts = {mount["mountPath"]: files(volumes[mount["name"]]) for mount in container["volumeMounts"]}
        if pod["automountServiceAccountToken"]:
            token = self.kubectl("-n", namespace, "create", "token", pod["serviceAccountName"])
            mounts[OWN_ACCOUNT] = {"ca.crt": self.ca, "token": token}
        for folder, contents in mounts.items():
            for file, text in contents.items():
                machine.write(f"{folder[1:]}/{file}", rooted(text))
        del machine.variables["PUBGATE_AUTH__SECRET"]
        machine.set(**{variable["name"]: rooted(variable["value"]) for variable in container["env"]})
