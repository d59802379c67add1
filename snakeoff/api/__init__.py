"""The application logic, a file a job. The public functions and the commands both call it."""
