"""Rankings as people read them: tables, exported files and pages."""
