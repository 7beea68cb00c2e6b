"""Any source as timed frames: a clip, a pipe, a camera or a card."""
