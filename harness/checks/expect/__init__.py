"""The check `expect`: the selected records must meet what the suite requires of them."""
