# Something that happened to the plan. It is journalled first, then published at least once.

# The stage was completed.
string ADVANCE="advance"
# The stage, completed earlier, came undone.
string REGRESS="regress"
# The robot is not getting on.
string STALL="stall"
# It is getting on again.
string RESUME="resume"
# The stage's timeout_s has passed.
string TIMEOUT="timeout"
# The monitor cannot tell, and holds.
string BLIND="blind"
# It can tell again.
string SIGHTED="sighted"

# Causes. Treat one that you do not know as CANNOT_SAY.
string NEVER_GRASPED="never_grasped"
string DROPPED="dropped"
string WRONG_OBJECT="wrong_object"
string WRONG_PLACE="wrong_place"
string UNDONE_BY_SOMETHING_ELSE="undone_by_something_else"
string NO_PROGRESS="no_progress"
string CANNOT_SAY="cannot_say"

std_msgs/Header header  # The stamp is on the first camera's clock.
string id               # Unique, and the same each time the event is published. It is
                        # "<episode_id>:<sequence>", with a token between the two after a crash.
string episode_id
uint64 sequence         # Rises by one with each event, across episodes and restarts.
uint64 attempt          # The attempt in which it happened, as returned by ~/arm_stage.
string kind             # One of the kinds above.
string stage
string active_stage     # Where the plan stands afterwards. Empty once it is finished.
float64 time_s          # Since the episode's start.
float32 probability     # For advance and regress: that the stage is done.
string reason           # For stall, timeout and blind. For regress: empty, or "never seen done".
                        # For advance: empty, or why a pick was passed.
string cause            # For regress, stall and timeout: one of the causes above. Otherwise empty.
uint32 repetition       # Which time of a repeated stage it is about, from 1. 0 if it is not repeated.
