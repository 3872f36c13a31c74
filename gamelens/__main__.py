from gamelens.cli import main

main()
