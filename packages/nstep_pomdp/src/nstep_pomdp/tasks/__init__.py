"""Gymnasium tasks, their partially observable variants, and episodes on them."""
