"""From clips, pipes and cameras to timed frames, and from those to evidence of a cat."""
