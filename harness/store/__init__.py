"""The stored formats, and the only code that knows them. docs/formats.md describes them."""
