version: 1
cameras:
  front: {topic: camera/front/image_raw/compressed}
  wrist: {topic: camera/wrist/image_raw/compressed}
joint_topics: [joint_states]
grippers:
  panda_finger_joint1: {open: 0.04, closed: 0.0}
