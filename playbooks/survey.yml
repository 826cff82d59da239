- name: Say which nodes have the fix, and which are owed a restart
  hosts: "{{ patchkit_hosts | default('compute') }}"
  become: true
  gather_facts: false
  vars_files: [defaults.yml]
  tasks:
    - ansible.builtin.import_tasks: tasks/bootstrap.yml
    - ansible.builtin.import_tasks: tasks/status.yml
