"""What the hidden-state tools share. Import the modules one by one: this file stays empty for start-up speed."""
