apiVersion: v2
name: pubgate
description: An HTTP gateway that validates VGI catalog snapshots and publishes each once to an object store
type: application
version: 0.1.1
appVersion: 0.1.1
kubeVersion: ">=1.27.0-0"
