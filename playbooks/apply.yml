- name: Patch the nodes, one first, and stop at a failure
  hosts: "{{ patchkit_hosts | default('compute') }}"
  become: true
  gather_facts: false
  vars_files: [defaults.yml]
  serial: [1, "10%"]
  max_fail_percentage: 0
  tasks:
    - ansible.builtin.import_tasks: tasks/bootstrap.yml
    - ansible.builtin.import_tasks: tasks/status.yml
    - name: Note whether the series is for this node's version
      ansible.builtin.set_fact:
        patchkit_is_other_version: "{{ patchkit_report.state == 'other-version' }}"
    - name: Apply
      ansible.builtin.include_tasks: tasks/change.yml
      vars: {patchkit_command: apply}
      when: not patchkit_is_other_version | bool

# These fail last, so that they do not keep the fix from the nodes after them.
- name: Name the nodes that were left alone
  hosts: "{{ patchkit_hosts | default('compute') }}"
  gather_facts: false
  tasks:
    - name: Fail where the series is for another version, and the fix is not proved
      ansible.builtin.fail:
        msg: "{{ patchkit_report.detail }}"
      when: patchkit_is_other_version | default(false) | bool
