"""What in a history would make a model wrong, and what is done about it."""
