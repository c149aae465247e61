from adrwatch.cli import main

main()
