"""From any input to an upright sRGB picture, and views of it."""
