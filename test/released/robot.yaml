version: 1
cameras:
  front:
    topic: camera/front/image_raw/compressed
    column: agentview_rgb
  wrist:
    topic: camera/wrist/image_raw/compressed
    column: eye_in_hand_rgb
joints: {}
grippers:
  panda_finger_joint1:
    open: 0.04
    closed: 0.0
joint_topics:
- joint_states
joint_columns: []
arms: {}
