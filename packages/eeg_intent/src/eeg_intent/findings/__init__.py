"""Where and when the classes differ."""
