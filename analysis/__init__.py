"""Tables, statistics, plots and the report."""
