"""How Atmosphere names, deploys and admits its images."""

IMAGE_KEY = "neutron_metadata"
REPOSITORIES = ("ghcr.io/vexxhost/neutron", "registry.atmosphere.dev/library/neutron")
