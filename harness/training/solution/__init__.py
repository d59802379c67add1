"""What runs in the solution's process. The referee imports none of it."""
