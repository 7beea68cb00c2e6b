"""From a picture to a logit and a box."""
