"""The check `sql`: a query or a rule file must hold for each database."""
