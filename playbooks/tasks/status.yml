- name: Ask for the node's state
  ansible.builtin.include_tasks: patchkit.yml
  vars: {patchkit_command: status}

- name: Show the node's state
  ansible.builtin.debug:
    msg: >-
      {{ patchkit_report.state }}: {{ patchkit_report.detail
      }}{{ '; restart owed: ' ~ patchkit_report.restart_owed | join(', ') if patchkit_report.restart_owed else '' }}
