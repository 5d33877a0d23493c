"""Learners whose every tensor has an axis of independent runs."""
