from qlearn.cli import main

main()
