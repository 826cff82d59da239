- name: Check that the controller has uv and patchkit's wheel
  ansible.builtin.assert:
    that: [patchkit_uv is file, patchkit_wheel is file]
    fail_msg: Run `pip install uv && uv build --wheel` first, or set patchkit_uv and patchkit_wheel.
    quiet: true

# The node's Python may be too old for Ansible's modules. `script` needs none: it copies uv over, and runs it.
- name: Give the node a Python for Ansible and patchkit
  ansible.builtin.script:
    cmd: >-
      {{ patchkit_uv | quote }} venv --no-config --no-project --allow-existing
      --python {{ patchkit_own_python | string | quote }} {{ (patchkit_home ~ '/venv') | quote }}
    creates: "{{ patchkit_home }}/venv/bin/python"
  environment: "{{ patchkit_environment | combine({'UV_PYTHON_INSTALL_DIR': patchkit_home ~ '/pythons'}) }}"
  check_mode: false

- name: Copy uv, patchkit, the settings and the series
  ansible.builtin.copy:
    src: "{{ item.from }}"
    dest: "{{ patchkit_home }}/{{ item.to | default('') }}"
    mode: "{{ item.mode | default('0644') }}"
    directory_mode: "0755"
  loop:
    - {from: "{{ patchkit_uv }}", to: uv, mode: "0755"}
    - {from: "{{ patchkit_wheel }}"}
    - {from: "{{ patchkit_project }}/pyproject.toml"}
    - {from: "{{ patchkit_project }}/patches"}
  vars: {ansible_python_interpreter: "{{ patchkit_home }}/venv/bin/python"}
  check_mode: false
