from snakeoff.cli import main

main(prog_name="snakeoff")
