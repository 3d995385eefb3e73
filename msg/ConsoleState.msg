# What a console needs beside TrackerStatus. Sent ten times a second while one listens, with or without frames.

float64 clock    # the tracker's steady clock in seconds, by which pictures are named and commands expire
bool active      # the lifecycle state
bool dead_input  # frames arrive, but are frozen or late

string id
string label
uint8 state             # as TrackerStatus's
uint8[] first_view      # JPEG: the target in the frame that it was picked on
LineOfSight sight       # the latest; just after a change of target, its id is still the former one's
bool catching_up        # a pick is being followed from its frame to the present

# The target that a console last replaced or cleared, while it can be brought back.
string previous_id
string previous_label
uint8[] previous_view
uint8 previous_state
float64 previous_seconds_left
