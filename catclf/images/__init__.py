"""From files and folders to upright sRGB pictures."""
