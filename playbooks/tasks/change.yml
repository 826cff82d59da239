# Runs `apply` or `rollback`, as `patchkit_command` says.
- name: Change the node
  ansible.builtin.include_tasks: patchkit.yml
  vars:
    patchkit_options: >-
      {{ ['--settle=' ~ patchkit_settle]
      + (['--hold'] if patchkit_command == 'apply' and patchkit_hold | bool else [])
      + (['--restart'] if patchkit_restart | bool else [])
      + (['--dry-run'] if ansible_check_mode else []) }}

- name: Show what was done
  ansible.builtin.debug:
    msg:
      files: "{{ patchkit_report.files }}"
      done: "{{ patchkit_report.done }}"
      notes: "{{ patchkit_report.notes }}"
      next_steps: "{{ patchkit_report.next_steps }}"
