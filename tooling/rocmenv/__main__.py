from rocmenv.cli.main import main

main()
