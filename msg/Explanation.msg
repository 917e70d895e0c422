# Why a transition happened, for people to read. It follows the transition, and nothing waits for it.

# The student wrote part of the text, and its words bear the transition out.
string STUDENT="student"
# A rule worded the tracker's evidence.
string RULE="rule"

std_msgs/Header header  # That of the transition.
string id               # That of the transition.
string kind
string stage
string text
string source           # One of the constants above.

# For regress, stall and timeout. Otherwise empty or zero.
string cause            # That of the transition.
string cause_text       # The cause in words that name the objects. `text` begins with them.
float64 cause_time_s    # The moment that shows it, since the episode's start.

# The box that decided it at that moment, in shares of the image's size from the top left.
string region_camera    # Empty if there is none.
float32 region_left
float32 region_top
float32 region_right
float32 region_bottom
