"""How good a model is: its scores from training, and the verdict on them."""
