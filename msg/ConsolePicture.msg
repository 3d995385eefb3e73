# A frame with nothing drawn on it, for a console.

float64 clock         # ConsoleState's clock when the frame was processed; it names the picture
TrackerStatus status  # of this frame
float64 expected_x    # where the target is or should be, in the frame's pixels; may be outside it, or NaN if unknown
float64 expected_y
uint8[] jpeg          # may be smaller than the frame
