"""What the training data looked like, and the file that holds it."""
