"""Results over time: the database that keeps them, and what they tell."""
