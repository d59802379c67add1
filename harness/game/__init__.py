"""The rules: the readable game that solutions see, and the jitted game that the referee plays."""
