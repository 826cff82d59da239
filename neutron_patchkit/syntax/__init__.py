"""Python source as statements, scopes and names."""
