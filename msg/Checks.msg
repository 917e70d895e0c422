# Whether each stage's end state is true now, wherever the plan stands. Published with each Progress.

string YES="yes"
string NO="no"
# The monitor cannot tell. Take it for neither of the others.
string UNKNOWN="unknown"

std_msgs/Header header  # The stamp is that of the newest frame used, or zero before any.
float32 data_age_s      # Steady time since that frame was taken up. Infinite before any.
string[] stages
string[] answers        # For each stage, one of the constants above.
string[] reasons        # For each stage, why its answer is unknown.
