# Change any of these with `ansible-playbook -e NAME=VALUE`.
patchkit_package: pyroute2
# The node's Python, whose package is patched.
patchkit_target_python: /usr/bin/python3
patchkit_hold: true
patchkit_restart: true
# Seconds for which a restarted service must stay up.
patchkit_settle: 10

# On the node: patchkit's folder, and the Python for patchkit and Ansible (a version to download, or a path).
patchkit_home: /opt/patchkit
patchkit_own_python: "3.12"
# Variables for uv, such as UV_DEFAULT_INDEX and UV_PYTHON_INSTALL_MIRROR.
patchkit_environment: {}

# On the controller: the folder with pyproject.toml and patches/, patchkit's wheel, and a uv that runs on the node.
patchkit_project: "{{ playbook_dir | dirname }}"
patchkit_wheel: "{{ query('fileglob', patchkit_project ~ '/dist/neutron_patchkit-*.whl') | sort | last | default('') }}"
patchkit_uv: "{{ lookup('pipe', 'command -v uv || true') }}"
