# Sent for every processed frame, after its detection, and repeatedly while the camera is stalled.

uint8 IDLE=0      # no target has been chosen
uint8 TRACKING=1  # the box is on the target
uint8 COASTING=2  # the target is not seen; its position is predicted
uint8 LOST=3      # the frame is being searched

std_msgs/Header header  # the frame's own; while stalled, stamped by the node's clock
uint8 state
bool stalled            # no usable frames arrive; the state is then LOST or IDLE
string id
string label
float64 score           # 0 to 1

# The box in pixels, from the top left. Only a guess unless TRACKING.
float64 x
float64 y
float64 width
float64 height

float64 offset_x    # of the box's centre from the image's centre, pixels, positive to the right
float64 offset_y    # positive downwards
float64 velocity_x  # in the image, pixels per second
float64 velocity_y
uint32 image_width
uint32 image_height

float64 tracking_time    # seconds in the tracker
float64 processing_time  # seconds from taking the frame to publishing its detection
float64 frame_rate       # frames processed per second
uint64 frames_dropped    # since activation: skipped for a newer one, lost in transport, or malformed
