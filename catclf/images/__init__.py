"""From an image file to an upright sRGB picture, and views of it."""
