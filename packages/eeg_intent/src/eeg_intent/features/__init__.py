"""The features of each subject, their files and their report."""
