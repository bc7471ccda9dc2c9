from lastgood.cli import main

main(prog_name="lastgood")
