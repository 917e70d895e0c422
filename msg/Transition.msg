# Something that happened to the plan. It is journalled first, then published at least once.

string ADVANCE=advance  # The stage was completed.
string REGRESS=regress  # The stage, completed earlier, came undone.
string STALL=stall      # The robot is not getting on.
string RESUME=resume    # It is getting on again.
string TIMEOUT=timeout  # The stage's timeout_s has passed.
string BLIND=blind      # The monitor cannot tell, and holds.
string SIGHTED=sighted  # It can tell again.

std_msgs/Header header  # The stamp is on the first camera's clock.
string id               # "<episode_id>:<sequence>", the same each time the event is published.
string episode_id
uint64 sequence         # Rises by one with each event, across episodes and restarts.
uint64 attempt          # The attempt in which it happened, as returned by ~/arm_stage.
string kind             # One of the constants above.
string stage
string active_stage     # Where the plan stands afterwards. Empty once it is finished.
float64 time_s          # Since the episode's start.
float32 probability     # For advance and regress: that the stage is done.
string reason           # For stall, timeout and blind.
