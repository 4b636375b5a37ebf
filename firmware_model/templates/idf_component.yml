# {{ stamp }}
version: "{{ version }}"
description: A speaker verifier in integers
