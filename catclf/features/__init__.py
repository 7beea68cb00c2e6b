"""From a picture to the vector x."""
