"""A trained model, its verdict, its file, and the ready-trained ones."""
