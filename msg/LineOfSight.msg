# Where the target lies from the camera. Sent for every frame while there is a target, before that frame's status.

uint8 NONE=0       # nothing may steer, and `problem` says why. Only unseen_seconds holds, and x, y are the box's.
uint8 SEEN=1       # the target is in this frame
uint8 PREDICTED=2  # it is not, and this is where it should be

uint8 UNSTABILISED=0  # the camera's turning is unknown, as over water with no pose; the rate is an old one, fading
uint8 BY_PICTURE=1    # against the scenery, which also drifts when the aircraft moves
uint8 BY_POSE=2       # against the fixed frame of the camera's pose

std_msgs/Header header  # the frame's own
string id
uint8 source            # NONE, SEEN or PREDICTED
string problem
float64 unseen_seconds  # since the target was last seen; 0 while it is

# In the camera's optical frame: x right, y down, z along the lens.
geometry_msgs/Vector3 direction         # a unit vector
geometry_msgs/Vector3 angular_velocity  # of that line, in rad/s, with the camera's own turning taken out
uint8 stabilisation                     # UNSTABILISED, BY_PICTURE or BY_POSE

float64 angular_width   # of the target when last seen, radians
float64 angular_height
float64 horizontal_fov  # of the picture, radians
float64 vertical_fov
float64 x               # the direction as a pixel, which may lie outside the image; NaN if far outside
float64 y

# With a pose, these are in its frame. With none, fixed_frame_id is empty, camera_pose is unset, and the direction
# is in the optical frame as it was when the target was chosen or dead input ended.
string fixed_frame_id
geometry_msgs/Vector3 stabilised_direction
geometry_msgs/Pose camera_pose  # of the optical frame, at this frame's stamp

float64 range          # metres to the target's place on the ground, seen or predicted; NaN if unknown
string ground_problem  # why there is no ground position, if there is none
