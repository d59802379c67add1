"""The names that both processes use: of the referee's requests, and of the files in the folder that they share."""

CODE, SCRATCH, STACK_DUMP, SPOOL = "code", "scratch", "stack.txt", "spool"
