# Runs `patchkit_command` with `patchkit_options`, and leaves its JSON in `patchkit_report`.
- name: Run patchkit {{ patchkit_command }}
  ansible.builtin.command:
    chdir: "{{ patchkit_home }}"
    argv: "{{ launcher + arguments + patchkit_options | default([]) }}"
    expand_argument_vars: false
  vars:
    ansible_python_interpreter: "{{ patchkit_home }}/venv/bin/python"
    launcher: [./uv, tool, run, --no-config, --python, venv/bin/python, --from, "./{{ patchkit_wheel | basename }}"]
    arguments:
      - patchkit
      - "{{ patchkit_command }}"
      - python:{{ patchkit_target_python }}
      - --package={{ patchkit_package }}
      - --json
  environment: "{{ patchkit_environment }}"
  check_mode: false
  register: patchkit_run
  changed_when: patchkit_run.rc == 0 and (patchkit_run.stdout | from_json).changed | default(false)
  # `status` exits 1 for a node that lacks the fix, which is an answer.
  failed_when: >-
    patchkit_run.rc != 0
    and not (patchkit_command == 'status' and patchkit_run.rc == 1 and '"state":' in patchkit_run.stdout)

- name: Keep the report
  ansible.builtin.set_fact:
    patchkit_report: "{{ patchkit_run.stdout | from_json }}"
