"""What training makes: a map from observations to actions."""
