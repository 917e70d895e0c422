version: 1
name: slide
instruction: slide
stages:
- name: halfway
  instruction: slide the block halfway
- name: across
  instruction: slide the <b>block</b> | across
