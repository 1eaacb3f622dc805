from hiclear.cli.main import main

main()
