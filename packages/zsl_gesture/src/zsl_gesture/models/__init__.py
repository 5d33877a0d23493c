"""The networks, their training and the decision between words."""
