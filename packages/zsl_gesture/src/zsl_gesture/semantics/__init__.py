"""What the class words mean, as vectors."""
