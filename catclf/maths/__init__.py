"""The maths. Nothing in this package imports anything but NumPy and the standard library."""
