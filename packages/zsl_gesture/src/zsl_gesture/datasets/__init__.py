"""Collections of labelled clips, and how they are split."""
