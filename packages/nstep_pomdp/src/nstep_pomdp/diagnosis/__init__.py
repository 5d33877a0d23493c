"""Whether trajectories show hidden state."""
