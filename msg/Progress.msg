# Where the plan stands. Published with each decision, and as a heartbeat when there is none.

# The monitor cannot tell. Do not act on the numbers below.
string UNKNOWN="unknown"
# Commanded mode, and no stage is armed.
string IDLE="idle"
string TRACKING="tracking"
string STALLED="stalled"
string FINISHED="finished"

std_msgs/Header header  # The stamp is that of the newest frame used, or zero before any.
bool decided            # True if this message comes from a new frame, false for a heartbeat.
string state            # One of the constants above.
string reason           # Why the state is unknown, or what a stage that looks done waits for.
string episode_id
uint64 attempt
string task
string stage            # Empty once the plan is finished.
uint32 stage_index
uint32 stage_count
float32 stage_progress  # From 0 to 1.
float32 task_progress   # From 0 to 1.
float32 probability     # That the stage is done.
float64 time_s          # Since the episode's start.
float32 data_age_s      # Steady time since that frame was taken up. Infinite before any.

# Empty in a heartbeat, and unless the student has learned them from process questions.
string phase            # "moving freely", "grasping", "transporting" or "releasing"
string contact          # "yes" or "no"
string motion           # "moving" or "still"
string primitive        # "reach", "grasp", "carry", "release" or "wait"
