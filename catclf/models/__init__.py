"""What scores a picture, its verdict, its file, and the ready-trained ones."""
