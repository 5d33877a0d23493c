"""Skeletons, motion files and what is computed from joint positions."""
