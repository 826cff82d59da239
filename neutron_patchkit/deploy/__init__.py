"""What deploys an image: Ansible, values files, Atmosphere's collection, Kubernetes and Kyverno."""

IMAGE_KEY = "neutron_metadata"
REPOSITORIES = ("ghcr.io/vexxhost/neutron", "registry.atmosphere.dev/library/neutron")
