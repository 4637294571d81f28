from bitflow_host.cli import main

main()
