"""What deploys an image: Ansible, values files, Atmosphere's collection, Kubernetes and Kyverno."""
