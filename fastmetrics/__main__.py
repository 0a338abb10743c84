from fastmetrics.cli.app import main

main()
