- name: Put the original files back, one node first
  hosts: "{{ patchkit_hosts | default('compute') }}"
  become: true
  gather_facts: false
  vars_files: [defaults.yml]
  serial: [1, "10%"]
  max_fail_percentage: 0
  tasks:
    - ansible.builtin.import_tasks: tasks/bootstrap.yml
    - name: Roll back
      ansible.builtin.include_tasks: tasks/change.yml
      vars: {patchkit_command: rollback}
