"""The settings, and the decisions that only the whole project can make."""
