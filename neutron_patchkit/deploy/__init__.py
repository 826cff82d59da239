"""What deploys an image: Ansible, values files, Atmosphere's collection, Kubernetes and Kyverno."""

REPOSITORIES = ("ghcr.io/vexxhost/neutron", "registry.atmosphere.dev/library/neutron")
