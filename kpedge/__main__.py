from kpedge.cli import main

main()
