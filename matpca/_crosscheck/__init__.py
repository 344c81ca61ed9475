"""Say whether stored results reproduce, and if not, why."""
