"""snake-ai's checkpoints. They are only ever read: nothing here changes or moves them."""
