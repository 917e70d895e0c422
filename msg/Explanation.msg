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
