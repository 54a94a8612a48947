"""One file per thing that a user asks for, and the steps that they share."""
